"""Works out which transitions were common, and catches columns that don't fit together."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells, Origin, folded
from mfwm.reading.rows import Account
from mfwm.trials.table import REWARD_PROBS, SEQUENCE, Bools, Ints, codes, names

# With common transitions at 0.7, a lead of 4 trials makes one mapping 30 times as likely as the other.
DECISIVE_LEAD = 4
UNANIMOUS = 8  # this many participants with one mapping, and none with the other, rule out counterbalancing
KEY_ADVICE = (
    "The usual cause is a choice column that holds the key or side pressed while the stimuli swap sides: "
    "choose the column with the chosen stimulus. Otherwise an initial-state column may be missing from the "
    "layout."
)


def _mappings(done: pd.DataFrame) -> Ints:
    """Numbers the groups of trials within which a choice has one common destination."""
    return done.groupby([*SEQUENCE, "initial_state"]).ngroup().to_numpy()


def _lead(group: Ints, flag: Ints) -> tuple[Ints, Ints]:
    """Each group's number of ones less its zeros, and its size."""
    size = np.bincount(group)
    return 2 * np.bincount(group, flag).astype(np.int64) - size, size


def _check_not_even(done: pd.DataFrame, origin: Origin) -> None:
    lead, size = _lead(_mappings(done), codes(done["choice"]) ^ codes(done["final_state"]))
    # E[lead² / size] = 1 + (size - 1)(2p - 1)², so this estimates (2p - 1)² whatever the mappings.
    spare = (size - 1).sum()
    if spare >= 60 and (np.sum(lead**2 / size) - len(size)) / spare < 0.03:
        raise InputError(
            f"{origin.files[origin.file[0]]}: each choice leads to each final state about half the time, so "
            f"no transition is the common one. {KEY_ADVICE}"
        )


def stated_destinations(done: pd.DataFrame, routes: list[list[str]], final_states: list[str]) -> Ints:
    """For each trial, the final state to which choice 0 commonly leads, by the layout's common_routes."""
    known = [
        list(folded(labels)) for labels in (names(done["initial_state"]), names(done["choice"]), final_states)
    ]
    destination = np.full(len(known[0]), -1)
    for route in routes:
        full = [""] * (3 - len(route)) + list(folded(route))
        if any(value not in labels for value, labels in zip(full, known, strict=True)):
            raise InputError(
                f"The layout's common route {route} names a state or choice that isn't in the data."
            )
        state, choice, final = (labels.index(value) for value, labels in zip(full, known, strict=True))
        destination[state] = choice ^ final
    if (destination < 0).any():
        raise InputError("The layout's common_routes need one route from every initial state.")
    return destination[codes(done["initial_state"])]


def infer_common(done: pd.DataFrame, origin: Origin, account: Account) -> Bools:
    """From each participant's own counts, because labs counterbalance the mapping."""
    _check_not_even(done, origin)
    group, state = _mappings(done), codes(done["initial_state"])
    route = codes(done["choice"]) ^ codes(done["final_state"])
    lead, size = _lead(group, route)
    destination = (lead > 0).astype(np.int64)
    decided = np.abs(lead) >= DECISIVE_LEAD
    first = np.unique(group, return_index=True)[1]
    for unsure in np.flatnonzero(~decided):
        others = destination[decided & (state[first] == state[first[unsure]])]
        if len(others) < UNANIMOUS or others.min() != others.max():
            trial = done.iloc[first[unsure]]
            where = f" from {trial['initial_state']}" if trial["initial_state"] else ""
            raise InputError(
                f"{origin.place(first[unsure])}: the counts can't decide which transitions{where} were "
                f"common for participant {trial['participant']!r} ({(size[unsure] + lead[unsure]) // 2} "
                f"trials one way, {(size[unsure] - lead[unsure]) // 2} the other). Add a column 'common', "
                "give common_routes under [design] in a layout, or leave this participant out."
            )
        destination[unsure] = others[0]
    account.notes.append(
        "The files don't say which transitions were common, so each participant's own counts decided."
    )
    if not decided.all():
        unsure_ids = done["participant"].iloc[first[~decided]].unique()
        account.notes.append(
            f"The counts couldn't decide for {listed(unsure_ids)}, who got the mapping that all others share."
        )
    return route == destination[group]


def check_common(done: pd.DataFrame, origin: Origin, cells: Cells | None) -> None:
    """`cells` are those of the files' own column, if they have one."""
    common, group = done["common"].to_numpy(np.int64), _mappings(done)
    destination = codes(done["choice"]) ^ codes(done["final_state"]) ^ (1 - common)
    against = destination != (_lead(group, destination)[0] > 0)[group]
    if cells is None or against.any():
        _check_not_even(done, origin)
    if cells is not None:
        cells.reject(
            against,
            "contradicts the choice and final state: in this participant's other trials the same route is "
            "marked the other way. Check these three columns and the initial state. A mapping that changes "
            "needs a new visit.",
        )
    # Reversed for everyone, or for one participant alone.
    for by, chance in ((np.zeros_like(group), 0.01), (codes(done["participant"]), 1e-4)):
        lead, size = _lead(by, common)
        for reversed_ in np.flatnonzero((lead < 0) & (bdtr((size + lead) // 2, size, 0.5) < chance))[:1]:
            source = cells.source if cells else "common_routes"
            raise InputError(
                f"{origin.place(int((by == reversed_).argmax()))}, {source}: only "
                f"{common[by == reversed_].mean():.0%} of transitions from here on count as common, so "
                "common and rare look reversed. Swap them in the layout (yes and no under [common]) or in "
                "the file."
            )


def check_reward_probabilities(done: pd.DataFrame) -> None:
    """Swapped columns would turn best_choice and best_state round."""
    options = done[REWARD_PROBS[:2]], done[REWARD_PROBS[2:]]
    by_state = np.column_stack([state.mean(axis=1) for state in options]).clip(0.01, 0.99)
    final, rewarded, trial = codes(done["final_state"]), done["reward"].to_numpy(bool), np.arange(len(done))

    def log_likelihood(p: np.ndarray) -> float:
        return float(np.nansum(np.log(np.where(rewarded, p, 1 - p))))

    if log_likelihood(by_state[trial, 1 - final]) - log_likelihood(by_state[trial, final]) > 20:
        raise InputError(
            "The rewards follow the other final state's probabilities, so the reward-probability columns "
            "look swapped. Swap them under [reward_probabilities] in the layout."
        )
