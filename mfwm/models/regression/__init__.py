"""The hierarchical regressions of stays and of response times."""

from mfwm.models.regression.stays import Regression

__all__ = ["Regression"]
