"""Runs other ways to fit a model beside ours, so that their ratio holds on any machine."""

from collections.abc import Collection

import pandas as pd

from mfwm.engine import benchmark_learning, benchmark_regression
from mfwm.errors import InputError
from mfwm.progress import Progress
from mfwm.trials.dataset import DataSet

PARTS = {"learning": benchmark_learning.rows, "regression": benchmark_regression.rows}


def benchmark(data: DataSet, parts: Collection[str], large: bool, progress: Progress) -> pd.DataFrame:
    if data.paired or len(set(data.common_probabilities.values())) > 1:
        raise InputError("The textbook forms take one condition a person, and one transition probability.")
    rows = [row for part in parts for row in PARTS[part](data, large, progress)]
    return pd.DataFrame(rows, columns=["measure", "textbook", "ours", "ratio"])
