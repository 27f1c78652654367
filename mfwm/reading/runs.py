"""Runs: the stretches of one visit, such as scanner runs or blocks in files of their own."""

import numpy as np
import pandas as pd

from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells
from mfwm.reading.files import natural_order
from mfwm.reading.layout import Meaning
from mfwm.reading.rows import Account
from mfwm.trials.table import SEQUENCE, VISIT, changes

SHORTEST_RUN = 5  # trials, on average; a column that changes more often would leave hardly any pairs


def numbers_repeat(frame: pd.DataFrame) -> bool:
    """Whether someone has a trial number twice in one visit and condition."""
    return "trial" in frame and bool(frame[~frame["missed"]].duplicated([*SEQUENCE, "trial"]).any())


def columns(frame: pd.DataFrame, cells: Cells, meaning: Meaning, account: Account) -> pd.DataFrame:
    """Each trial's `run`, and its `run_order`, which rises from each run of a visit to the next."""
    cells = cells if meaning.labels else cells.unescaped().one_spelling()
    cells.reject(cells.blank, "names no run. Fill it in, or leave such rows out.")
    labels = sorted(cells.counts().index, key=natural_order)
    frame = frame.assign(run=cells.categorical(labels))
    if not numbers_repeat(frame):
        _check_lengths(frame, cells)
    if meaning.labels or all(any(map(str.isdecimal, label)) for label in labels):
        order = cells.categorical(meaning.labels.values() or labels)
        return frame[["run"]].assign(run_order=order.codes.astype(np.int64))
    account.notes.append(
        f"The runs ({listed(labels)}) have no numbers. Unless the trial numbers show their order, it is "
        "that of the rows and of the files' names."
    )
    return frame[["run"]].assign(run_order=frame.groupby([*VISIT, "run"], sort=False).ngroup())


def _check_lengths(frame: pd.DataFrame, cells: Cells) -> None:
    in_order = frame.sort_values([*SEQUENCE, "trial"] if "trial" in frame else SEQUENCE, kind="stable")
    new_runs = changes(in_order, ["run"]) & ~changes(in_order, SEQUENCE)
    if np.count_nonzero(new_runs) > len(frame) / SHORTEST_RUN:
        raise InputError(
            f"{cells.origin.files[cells.origin.file[0]]}, {cells.source}: it changes every few trials, but a "
            "run is a long stretch of a visit, such as a scanner run."
        )
