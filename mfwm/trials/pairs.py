"""Pairs of successive trials, their subsets, and stays."""

from functools import lru_cache
from typing import Literal, get_args

import numpy as np
import pandas as pd

from mfwm.errors import InputError, listed
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import aims, changes, codes, symbols

MissedRule = Literal["bridge", "break"]
MISSED_RULES: tuple[MissedRule, ...] = get_args(MissedRule)
# In this order a pair's position is (second symbol changed) + 2 * (first symbol changed).
LETTER_SUBSETS = ["same-letters", "same-first-letter", "same-second-letter", "different-letters"]
ALL = "all"
SUBSET_MEANINGS = {
    "same-letters": "Both symbols repeat (AB, then AB). A stay is the same choice.",
    "same-first-letter": "Only the second symbol changes (AB, then AA). A stay is the same choice.",
    "same-second-letter": "Only the first symbol changes (AB, then BB). A stay is the same choice.",
    "different-letters": "Both symbols change (AB, then BA). A stay is the same choice.",
    ALL: "Every pair of trials. A stay is aiming for the same final state.",
}


def subsets_of(initial_states: list[str]) -> list[str]:
    """The subsets that apply to a design."""
    return [*LETTER_SUBSETS, ALL] if symbols(initial_states) else [ALL]


def subsets(data: DataSet) -> list[str]:
    return subsets_of(data.initial_states)


@lru_cache(maxsize=8)
def _all_pairs(data: DataSet, missed: MissedRule) -> pd.DataFrame:
    completed, row = data.completed, np.flatnonzero(~data.trials["missed"])
    keep = (np.diff(data.run[row]) == 0) & data.is_scored[:-1]
    if missed == "break":
        number = completed["trial"].to_numpy()
        # Counting from the start again in a new block of a running task leaves no trial out.
        restarts = changes(completed, ["condition"])[1:] & (number[1:] == data.trials["trial"].min())
        keep &= (np.diff(row) == 1) & ((np.diff(number) == 1) | restarts)
    first = np.flatnonzero(keep)
    aim, choice, best = aims(completed), codes(completed["choice"]), codes(completed["best_state"])
    pairs = pd.DataFrame(
        {
            "first": first,  # where the pair's first trial stands in DataSet.completed
            "participant": completed["participant"].array[first],
            "condition": completed["condition"].array[first + 1],
            "visit": completed["visit"].array[first],
            "reward": completed["reward"].to_numpy(np.int8)[first],
            "common": completed["common"].to_numpy(np.int8)[first],
            "best_choice": np.select([best < 0, aim == best], [0, 1], -1).astype(np.int8)[first],
            "same_choice": choice[first] == choice[first + 1],
            "same_aim": aim[first] == aim[first + 1],
        }
    )
    if parts := symbols(data.initial_states):
        subset = np.array([[(a[1] != b[1]) + 2 * (a[0] != b[0]) for b in parts] for a in parts], np.int8)
        state = codes(completed["initial_state"])
        pairs["subset"] = subset[state[first], state[first + 1]]
    return pairs


def pairs(data: DataSet, subset: str, missed: MissedRule = "bridge") -> pd.DataFrame:
    """participant, condition, visit, stay, same_aim, and the first trial's reward, common and best_choice.

    Pairs are in playing order. Each belongs to the condition of its second trial, and both trials are scored.
    best_choice is ±1, and 0 where neither final state is known to be the better one.
    """
    if subset not in subsets(data):
        raise InputError(f"This data set has no subset {subset!r}. Choose from: {listed(subsets(data))}.")
    found = _all_pairs(data, missed)
    if subset != ALL:
        found = found[found["subset"] == LETTER_SUBSETS.index(subset)]
    by_aim = subset == ALL and len(data.initial_states) > 1  # not with one, even where a mapping reverses
    return found.assign(stay=found["same_aim" if by_aim else "same_choice"])


def filled_subsets(data: DataSet, missed: MissedRule) -> list[str]:
    """Those that have pairs."""
    return [subset for subset in subsets(data) if not pairs(data, subset, missed).empty]


def count_stays(found: pd.DataFrame, by: list[str], observed: bool) -> pd.DataFrame:
    """`by`, reward, transition, stays, pairs. With `observed`, only for the cells that have pairs."""
    cells = found.assign(
        reward=pd.Categorical.from_codes(found["reward"], pd.Index([0, 1])),
        transition=pd.Categorical.from_codes(1 - found["common"], pd.Index(["common", "rare"])),
    )
    counts = cells.groupby([*by, "reward", "transition"], observed=observed)["stay"].agg(
        stays="sum", pairs="size"
    )
    return counts.reset_index().astype({**dict.fromkeys([*by, "transition"], str), "reward": int})


def stay_counts(data: DataSet, missed: MissedRule = "bridge") -> pd.DataFrame:
    """condition, subset, reward, transition, stays, pairs: for every subset that applies."""
    counts = pd.concat(
        [
            count_stays(pairs(data, subset, missed), ["condition"], observed=False).assign(subset=subset)
            for subset in subsets(data)
        ],
        ignore_index=True,
    )
    return counts[["condition", "subset", "reward", "transition", "stays", "pairs"]]
