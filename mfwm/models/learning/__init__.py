"""Learning rules, fitted to all participants together."""

from mfwm.models.learning.model import Learning

__all__ = ["Learning"]
