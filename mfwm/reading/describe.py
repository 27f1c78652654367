"""A layout in words."""

from mfwm.errors import listed
from mfwm.reading.layout import Layout
from mfwm.trials.table import MODERATOR

WORDS = {
    "participant": "the participant",
    "condition": "the condition",
    "visit": "the visit",
    "run": "the run",
    "trial": "the trial number",
    "initial_state": "the initial state",
    "choice": "the first-stage choice",
    "key": "the key of the first choice",
    "forced": "forced first choices",
    "final_state": "the final state",
    "common": "the transition",
    "mapping": "which way the transitions run",
    "second_choice": "the second-stage choice",
    "second_forced": "forced second choices",
    "reward": "the reward",
    "best_state": "the better final state",
    "missed": "missed trials",
    "rt1": "the first-stage time",
    "rt2": "the second-stage time",
}


def what_it_takes(layout: Layout) -> str:
    """A sentence on where each meaning comes from."""
    taken = []
    for name, meaning in layout.meanings.items():
        columns = (" or " if meaning.either else " and ").join(
            f"column {column}" if column.isdecimal() else column for column in meaning.column
        )
        place = columns or f"the {meaning.source}'s name"
        if meaning.stage is not None:
            place += f" in the row {meaning.stage}"
        if name == "reward" and meaning.yes:
            place += f" ({listed(meaning.yes)} is a win)"
        if meaning.range:
            place += f" (amounts from {meaning.range[0]:g} to {meaning.range[1]:g})"
        elif meaning.amounts:
            place += " (amounts)"
        if name in WORDS:
            taken.append(f"{WORDS[name]} from {place}")
        elif name.startswith(MODERATOR):
            taken.append(f"the moderator {name.removeprefix(MODERATOR)} from {place}")
    if layout.participants:
        taken.append(f"covariates from {listed(table.file for table in layout.participants)}")
    subjects = " Results speak of subjects." if layout.design.subjects else ""
    return f"The layout was worked out from the files. It takes {'; '.join(taken)}.{subjects}"
