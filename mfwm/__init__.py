"""Two-stage reinforcement-learning experiments: data, agents, Stan fits and charts."""

__version__ = "3.0.0"
