"""Joins the rows of files that have several rows a trial."""

import numpy as np
import pandas as pd

from mfwm.arrays import Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells, folded
from mfwm.reading.layout import Stages
from mfwm.reading.rows import Rows

MOST_ROWS = 30  # in one trial


class Joined:
    """`row[stage, trial]` is a position in the rows, or -1 where the trial has no such row."""

    def __init__(self, rows: Rows, stages: Stages, who: Ints, trial: Floats | None) -> None:
        self.stages = stages
        frame = pd.DataFrame({"file": rows.origin.file, "who": who})
        frame["trial"] = np.nan if trial is None else trial
        if stages.column:
            cells = rows.column(stages.column)
            frame["stage"] = np.select([cells.like(kind) for kind in stages.kinds], range(len(stages.kinds)))
        else:
            run = frame.ne(frame.shift()).any(axis=1).cumsum()
            frame["stage"] = frame.groupby(run).cumcount()
            if (too_many := frame["stage"] >= MOST_ROWS).any():
                place = rows.origin.place(int(too_many.argmax()))
                raise InputError(f"{place}: more than {MOST_ROWS} rows in a run have this trial number.")
        # Rows join by trial number where it is unambiguous, and as neighbours where it isn't.
        by_number = frame["trial"].notna().all() and not frame.duplicated().any()
        frame = frame.sort_values(["file", "who", *(["trial", "stage"] if by_number else [])], kind="stable")
        step = frame.astype(float).diff()
        same_trial = (step["file"] == 0) & (step["who"] == 0) & (step["trial"].fillna(0) == 0)
        follows = (same_trial & (step["stage"] > 0)).to_numpy()
        if not follows.any():
            raise InputError(
                "No row follows an earlier stage of the same trial. Check the values given for each stage. "
                "If the trial number counts rows, not trials, leave it out of the layout."
            )
        number = np.cumsum(~follows) - 1
        self.row = np.full((max(len(stages.kinds), frame["stage"].max() + 1), number[-1] + 1), -1)
        self.row[frame["stage"].to_numpy(), number] = frame.index.to_numpy()

    def position(self, stage: int | str) -> int:
        """Of a stage that is given by its number, or by its value in the column of stages."""
        for position in range(len(self.row)):
            values = folded(self.stages.kinds[position] if self.stages.kinds else [])
            if stage == position + 1 or (isinstance(stage, str) and folded([stage])[0] in values):
                return position
        known = listed(kind[0] for kind in self.stages.kinds) or f"1 to {len(self.row)}"
        raise InputError(f"The layout names the stage {stage!r}, but the stages are {known}.")

    def at(self, cells: Cells, position: int) -> Cells:
        """One cell a trial, from one stage's row."""
        row = self.row[position]
        return cells.take(np.where(row < 0, self.row.max(axis=0), row)).blanked(row < 0)

    def anywhere(self, cells: Cells, must_agree: bool = False) -> Cells:
        """One cell a trial, from the first of its rows that has a value."""
        present = self.row >= 0
        filled = present & ~cells.blank[self.row]
        stage = np.where(filled.any(axis=0), filled.argmax(axis=0), present.argmax(axis=0))
        found = cells.take(self.row[stage, np.arange(len(stage))])
        if must_agree:
            found.reject(
                (filled & (cells.code[self.row] != found.code)).any(axis=0),
                "differs from another row of the same trial. Say in the layout which stage holds it.",
            )
        return found
