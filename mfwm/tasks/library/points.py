"""The task of Kool, Cushman & Gershman (2016, PLoS Comput Biol 12: e1005090), whose transitions are certain.

Only planning carries a reward over to the other initial state, so its effect there is the sign of planning.
"""

from typing import Any

import pandas as pd

from mfwm.arrays import Bools
from mfwm.tasks.form import ALL, Events, Split, TaskForm, Term, plus_or_minus, symbols
from mfwm.tasks.task import Points, Task


class PointsTask(TaskForm):
    name = "points"
    label = "Points task"
    source = "Kool et al., 2016"
    usual = Task(
        destinations={"A": 0, "B": 0},
        common_probability=1,
        second_choice=False,
        trials=125,
        points=Points(),
        shuffled_keys=True,
    )
    meanings = {
        "same-state": "The initial state repeats. A stay is aiming for the same final state.",
        "different-state": "The initial state changes. A stay is aiming for the same final state.",
        **TaskForm.meanings,
    }
    about_subsets = (
        "Only planning carries a reward over to a different initial state. Rewards that drift slowly give "
        "model-free agents a smaller effect there too, so judge it beside such agents, and not against zero."
    )
    split = Split(
        "same_state",
        "initial_state",
        "whether its initial state repeats",
        ("same", "different"),
        ("when the initial state repeats", "when the initial state changes"),
    )
    planning_term, planning_subset = "reward", "different-state"
    first_view = ("same-state", "different-state")
    coded = "coded from −1 to 1, with same state at +1 if the pair's initial states are the same"
    letters = {"reward": "r", "same_state": "s"}

    def fits(self) -> bool:
        # Letters that both vary, as in AA, AB and BA, make it the working-memory task. S1, S2 and S3 don't.
        varied = [len(set(place)) > 1 for place in zip(*symbols(self.initial_states) or [], strict=True)]
        return self.certain and not (len(self.initial_states) > 2 and varied == [True, True])

    def is_in(self, subset: str, first: Events, second: Events) -> Bools:
        return (first.state == second.state) == (subset == "same-state")

    def predictors(self, first: Events, second: Events) -> dict[str, Any]:
        return {"reward": 2 * first.reward - 1, "same_state": plus_or_minus(first.state == second.state)}

    @property
    def subsets(self) -> list[str]:
        return super().subsets if len(self.initial_states) > 1 else [ALL]

    def cells(self, subset: str) -> pd.DataFrame:
        cells = super().cells(subset)
        if subset == ALL and len(self.initial_states) > 1:
            return cells
        return cells[cells["initial_state"] == ("different" if subset == "different-state" else "same")]

    def terms(self, subset: str) -> list[Term]:
        has_both = self.cells(subset)["initial_state"].nunique() > 1
        return super().terms(subset) if has_both else [(), ("reward",)]
