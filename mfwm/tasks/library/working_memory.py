"""The task of Feher da Silva, Yao & Hare, whose trials begin with two letters."""

import numpy as np

from mfwm.arrays import Bools
from mfwm.tasks.form import ALL, Events, TaskForm, symbols
from mfwm.tasks.task import Task

# Whether the first and the second symbol repeat.
REPEATS = {
    "same-letters": (True, True),
    "same-first-letter": (True, False),
    "same-second-letter": (False, True),
    "different-letters": (False, False),
}
LETTER_SUBSETS = list(REPEATS)


class WorkingMemory(TaskForm):
    name = "working-memory"
    label = "Working-memory task"
    source = "Feher da Silva, Yao & Hare"
    usual = Task(
        destinations={"AA": 0, "AB": 1, "BA": 1, "BB": 0},
        common_probability=0.8,
        second_choice=False,
        trials=250,
    )
    meanings = {
        "same-letters": "Both symbols repeat (AB, then AB). A stay is the same choice.",
        "same-first-letter": "Only the second symbol changes (AB, then AA). A stay is the same choice.",
        "same-second-letter": "Only the first symbol changes (AB, then BB). A stay is the same choice.",
        "different-letters": "Both symbols change (AB, then BA). A stay is the same choice.",
        **TaskForm.meanings,
    }
    planning_subset, first_view = "same-letters", ("same-letters",)
    about_subsets = (
        "Each trial begins with two letters, as in AB. A subset says which ones the next trial repeats."
    )

    def fits(self) -> bool:
        return symbols(self.initial_states) is not None

    def is_in(self, subset: str, first: Events, second: Events) -> Bools:
        states = symbols(self.initial_states) or []
        belongs = [[(a[0] == b[0], a[1] == b[1]) == REPEATS[subset] for b in states] for a in states]
        return np.array(belongs)[first.state, second.state]

    def stayed(self, subset: str, first: Events, second: Events) -> Bools:
        # In all pairs together, same-key stays would cancel each other's effects.
        return first.aim == second.aim if subset == ALL else first.choice == second.choice
