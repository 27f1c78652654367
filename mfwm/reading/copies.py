"""Finds stretches of trials that are in the files twice."""

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.errors import listed
from mfwm.reading.cells import Origin
from mfwm.reading.questions import NeedsDecision, Option, Question
from mfwm.reading.rows import Account
from mfwm.trials.table import SEQUENCE, codes

IDENTICAL_TRIALS = 40  # two people don't match on this many choices, states and rewards by chance
IDENTICAL_NUMBERED = 10  # fewer will do where the id and the trial numbers match too


def refusal(copies: list[str]) -> NeedsDecision:
    return NeedsDecision(
        Question(
            "copies",
            f"These trials would count twice: {'; '.join(copies[:50])}.",
            [
                Option("Drop the copies, and keep the first of each", changes={"rows": {"copies": "drop"}}),
                Option("They are different people or visits: keep all", changes={"rows": {"copies": "keep"}}),
            ],
        ),
        'Remove the copies, or set copies = "drop" under [rows] in a layout.',
    )


def find(frame: pd.DataFrame, origin: Origin, account: Account) -> tuple[Bools, list[str]]:
    """Which rows are copies, and a phrase for each copy. `frame` is in the order of the files."""
    reward = (frame["reward"] > frame["reward"].mean()).to_numpy(int)  # high or low will do for amounts
    events = np.where(
        frame["missed"], -1, codes(frame["choice"]) + 2 * codes(frame["final_state"]) + 4 * reward
    )
    is_copy, phrases = np.zeros(len(frame), bool), []
    runs = sorted(
        map(np.asarray, frame.groupby(_compared_by(frame)).indices.values()), key=lambda rows: rows[0]
    )
    names = [repr(name) for name in frame["participant"].iloc[[rows[0] for rows in runs]]]
    trial = frame["trial"].to_numpy() if "trial" in frame else None
    seen: dict[bytes, tuple[str, int]] = {}
    resampled = []
    for name, rows in zip(names, runs, strict=True):
        again = _starts_over(events[rows])
        if trial is not None and not again.any():
            again = _numbered_again(events[rows], trial[rows])
        if again.any():
            is_copy[rows[again]] = True
            phrases.append(
                f"participant {name}'s trials start over, the same ({origin.place(rows[again][0])})"
            )
            rows = rows[~again]
        played = events[rows][events[rows] >= 0]
        if not _is_distinctive(played):
            continue
        first_name, first = seen.setdefault(played.tobytes(), (name, rows[0]))
        if first != rows[0]:
            phrase = (
                f"participant {name} ({origin.place(rows[0])}) has the very same trials as {first_name} "
                f"({origin.place(first)})"
            )
            if origin.file[first] != origin.file[rows[0]] or name == first_name:
                is_copy[rows] = True
                phrases.append(phrase)
            else:
                resampled.append(phrase)
    if resampled:
        account.notes.append(
            f"Within one file, {listed(resampled, 5)}. Their ids differ, so each counts, as in a resampled "
            "data set."
        )
    return is_copy, phrases


def _compared_by(frame: pd.DataFrame) -> list[str]:
    """One run may be a copy of another, but only long runs can show it."""
    if "run" in frame:
        completed = frame[~frame["missed"]].groupby([*SEQUENCE, "run"]).size()
        if completed.median() >= IDENTICAL_TRIALS:
            return [*SEQUENCE, "run"]
    return SEQUENCE


def _is_distinctive(played: Ints) -> bool:
    return len(played) >= IDENTICAL_TRIALS and len(np.unique(played)) >= 4


def _starts_over(events: Ints) -> Bools:
    """The rows in which a run of trials plays its own beginning again."""
    again, text = np.zeros(len(events), bool), events.astype(np.int8).tobytes()
    opening = events[:IDENTICAL_TRIALS]
    start = text.find(text[:IDENTICAL_TRIALS], IDENTICAL_TRIALS)
    if start < 0 or np.count_nonzero(np.bincount(opening[opening >= 0])) < 4:
        return again
    same = events[start:] == events[:-start]
    # If the second playing goes on for longer, the first was a partial save, and is the one to go.
    if same.all():
        again[start:] = True
    elif same[:start].all():
        again[:start] = True
    return again


def _numbered_again(events: Ints, trial: Ints) -> Bools:
    """The rows that repeat an earlier trial number, provided that each of them repeats its events too."""
    if (np.diff(trial) > 0).all():
        return np.zeros(len(events), bool)
    done = events >= 0
    same_events = pd.Index(trial * 16 + events).duplicated()
    same_number = pd.Index(trial[done]).duplicated()
    is_copy = same_number.sum() >= IDENTICAL_NUMBERED and same_events[done][same_number].all()
    return same_events & is_copy
