"""Two-stage reinforcement-learning experiments: data, agents, Stan fits and charts."""

__version__ = "2.0.0"
