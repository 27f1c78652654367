"""A layout in words."""

from mfwm.errors import listed
from mfwm.reading.layout import Layout

WORDS = {
    "participant": "the participant",
    "condition": "the condition",
    "visit": "the visit",
    "trial": "the trial number",
    "initial_state": "the initial state",
    "choice": "the first-stage choice",
    "final_state": "the final state",
    "common": "the transition",
    "second_choice": "the second-stage choice",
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
        columns = " and ".join(
            f"column {column}" if column.isdecimal() else column for column in meaning.column
        )
        place = columns or f"the {meaning.source}'s name"
        if meaning.stage is not None:
            place += f" in the row {meaning.stage}"
        if name == "reward" and meaning.yes:
            place += f" ({listed(meaning.yes)} is a win)"
        if name in WORDS:
            taken.append(f"{WORDS[name]} from {place}")
    if layout.participants:
        taken.append(f"covariates from {layout.participants.file}")
    return f"The layout was worked out from the files. It takes {'; '.join(taken)}."
