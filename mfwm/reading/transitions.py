"""Works out which transitions were common, and catches columns that don't fit together."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, logit

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells, Origin, folded
from mfwm.reading.questions import STOP, NeedsDecision, Option, Question
from mfwm.reading.rows import Account
from mfwm.trials.table import REWARD_PROBS, SEQUENCE, codes, names

# With common transitions at 0.7, a lead of 4 trials makes one mapping 30 times as likely as the other.
RAREST = 0.01  # a smaller share of rare transitions is a slip, and would make another task of the data
DECISIVE_LEAD = 4
UNANIMOUS = 8  # this many participants with one mapping, and none with the other, rule out counterbalancing
SHORTEST_MAPPING = 10  # trials; a `common` column that changes the mapping for fewer is mistaken
SHORTEST_SHARE = 3  # of those trials in one initial state, however many states share them
WINDOW = 20  # trials, few enough that a mapping which changes now and then holds within most windows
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


def _check_not_even(done: pd.DataFrame, origin: Origin) -> float:
    """Refuses choices that don't bear on the final state. Returns the probability of a common transition."""
    group = _mappings(done)
    window = done.groupby([group, pd.Series(group).groupby(group).cumcount().to_numpy() // WINDOW]).ngroup()
    route = codes(done["choice"]) ^ codes(done["final_state"])
    estimates = []
    for by in (group, window.to_numpy()):
        lead, size = _lead(by, route)
        # E[lead² / size] = 1 + (size - 1)(2p - 1)², so this estimates (2p - 1)² whatever the mappings.
        estimates.append((np.sum(lead**2 / size) - len(size)) / max((size - 1).sum(), 1))
    spare = len(done) - group.max() - 1
    if spare >= 60 and estimates[0] < 0.03 and estimates[1] < 0.03 + 0.7 / np.sqrt(spare):
        raise InputError(
            f"{origin.files[origin.file[0]]}: each choice leads to each final state about half the time, so "
            f"no transition is the common one. {KEY_ADVICE}"
        )
    return float(np.clip(0.5 + np.sqrt(max(*estimates, 0)) / 2, 0.6, 0.9))


def check_two_states(done: pd.DataFrame, origin: Origin, cells: Cells) -> None:
    if len(done) >= 20 and done["final_state"].nunique() < 2:
        raise InputError(
            f"{origin.files[origin.file[0]]}, {cells.source}: read this way, every trial ends in the same "
            "final state. Name the column that holds the final state."
        )


def _check_no_reversal(done: pd.DataFrame, origin: Origin, is_common: Bools, probability: float) -> None:
    """Refuses a long stretch in which a participant's rare transitions outnumber the common ones.

    Common less rare is a random walk, which falls by k from a given trial with a chance of (rare/common)^k.
    """
    group = _mappings(done)
    walk = pd.Series(np.where(is_common, 1, -1)).groupby(group).cumsum()
    rates = pd.Series(is_common).groupby(codes(done["condition"])).transform("mean").to_numpy()
    # A condition may have a lower probability of its own.
    lowest = np.minimum(rates, probability) if done["condition"].nunique() > 1 else np.asarray(probability)
    per_step = logit(np.clip(lowest, 0.55, 1))
    peak = walk.groupby(group).cummax().clip(lower=0)
    fall, by_group = (peak - walk).to_numpy(), pd.Series(group)
    at_an_end = (peak == 0).to_numpy() | (~by_group.duplicated(keep="last")).to_numpy()
    chances = np.where(at_an_end, 2 * (group.max() + 1), len(done) / 5) * np.exp(-per_step * fall)
    if chances.min() > 1e-3:
        return
    end = int(chances.argmin())
    rows = np.flatnonzero((group == group[end]) & (np.arange(len(done)) <= end))
    at_peak = rows[fall[rows] == 0]
    turn = rows[rows > at_peak[-1]][0] if len(at_peak) else end
    trial = done.iloc[turn]
    number = trial["trial"] if "trial" in done else int((rows < turn).sum()) + 1
    raise InputError(
        f"{origin.place(turn)}: participant {trial['participant']!r}'s transitions seem to reverse at about "
        f"trial {number}: the choice that mostly led to one final state then mostly leads to the other. Add "
        "a column 'common' that says which transitions were common on each trial. mfwm doesn't guess where "
        "they reverse."
    )


def stated_destinations(done: pd.DataFrame, routes: list[list[str]], final_states: list[str]) -> Ints:
    """For each trial, the final state to which choice 0 commonly leads, by the layout's common_routes."""
    known = [
        list(folded(labels))
        for labels in (names(done["initial_state"]), names(done["stimulus"]), final_states)
    ]
    destination = np.full(len(known[0]), -1)
    for route in routes:
        full = [""] * (3 - len(route)) + list(folded(route))
        if any(value not in labels for value, labels in zip(full, known, strict=True)):
            raise InputError(
                f"The layout's common route {route} names a state or choice that isn't in the data."
            )
        state, stimulus, final = (labels.index(value) for value, labels in zip(full, known, strict=True))
        choices = codes(done["choice"])[codes(done["stimulus"]) == stimulus]
        destination[state] = choices[0] ^ final
    if (destination < 0).any():
        raise InputError("The layout's common_routes need one route from every initial state.")
    return destination[codes(done["initial_state"])]


def infer_common(done: pd.DataFrame, origin: Origin, account: Account) -> Bools:
    """From each participant's own counts, because labs counterbalance the mapping."""
    probability = _check_not_even(done, origin)
    group, state = _mappings(done), codes(done["initial_state"])
    route = codes(done["choice"]) ^ codes(done["final_state"])
    lead, size = _lead(group, route)
    destination = (lead > 0).astype(np.int64)
    decided = np.abs(lead) >= DECISIVE_LEAD
    first = np.unique(group, return_index=True)[1]
    _check_no_reversal(done, origin, route == destination[group], probability)
    undecided = []
    for unsure in np.flatnonzero(~decided):
        others = destination[decided & (state[first] == state[first[unsure]])]
        if len(others) < UNANIMOUS or others.min() != others.max():
            undecided.append(unsure)
        else:
            destination[unsure] = others[0]
    if undecided:
        unsure = undecided[0]
        trial, ids = done.iloc[first[unsure]], list(done["participant"].iloc[first[undecided]].unique())
        where = f" from {trial['initial_state']}" if trial["initial_state"] else ""
        text = (
            f"{origin.place(first[unsure])}: the counts can't decide which transitions{where} were common "
            f"for participant {trial['participant']!r} ({(size[unsure] + lead[unsure]) // 2} trials one way, "
            f"{(size[unsure] - lead[unsure]) // 2} the other)."
        )
        options = [Option(f"Leave out {listed(ids)}", changes={"rows": {"without": ids}})]
        if done["initial_state"].nunique() == 1:
            choice, usual = (
                names(done["choice"])[0],
                round(destination[decided].mean()) if decided.any() else 0,
            )
            finals = names(done["final_state"])[:: -1 if usual else 1]
            shared = [
                Option(
                    f"For everyone, {choice} commonly leads to {final}",
                    changes={"design": {"common_routes": [[choice, final]]}},
                )
                for final in finals
            ]
            all_agree = decided.any() and np.ptp(destination[decided]) == 0
            options = [shared[0], *options, *shared[1:]] if all_agree else [*options, *shared]
        raise NeedsDecision(
            Question("mapping", text, [*options, STOP]),
            "Add a column 'common', give common_routes under [design] in a layout, or leave them out.",
        )
    account.notes.append(
        "The files don't say which transitions were common, so each participant's own counts decided."
    )
    if not decided.all():
        unsure_ids = done["participant"].iloc[first[~decided]].unique()
        account.notes.append(
            f"The counts couldn't decide for {listed(unsure_ids)}, who got the mapping that all others share."
        )
    is_common: Bools = route == destination[group]
    if 0 < np.mean(~is_common) < RAREST:
        raise InputError(
            f"{origin.place(int(is_common.argmin()))}: the transitions are certain, but for this one and "
            f"{np.sum(~is_common) - 1} more in {len(done):,}. Correct such trials or mark them as missed. If "
            "they really are rare transitions, add a column 'common'."
        )
    return is_common


def _in_short_stretches(destination: Ints, group: Ints, initial_states: int) -> Bools:
    """The trials whose mapping differs from their group's usual one, unless it holds for a long stretch."""
    changed = pd.Series(destination).groupby(group).diff().ne(0)
    stretch = changed.groupby(group).cumsum().to_numpy()
    length = changed.groupby([group, stretch]).transform("size").to_numpy()
    usual = destination == (_lead(group, destination)[0] > 0)[group]
    between = (stretch > 1) & (stretch < pd.Series(stretch).groupby(group).transform("max").to_numpy())
    short = length < SHORTEST_MAPPING
    follows_long = pd.Series(~short).groupby(group).shift(fill_value=False).to_numpy()
    if (changed & ~short & follows_long).any():
        # This task really reverses, and a visit may begin or end at any point of a block.
        short = between & (length < max(SHORTEST_MAPPING / initial_states, SHORTEST_SHARE))
    unusual = short & ~usual
    return unusual if unusual.any() else short & between


def check_common(done: pd.DataFrame, origin: Origin, cells: Cells | None) -> None:
    """`cells` are those of the files' own column, if they have one."""
    common, group = done["common"].to_numpy(np.int64), _mappings(done)
    destination = codes(done["choice"]) ^ codes(done["final_state"]) ^ (1 - common)
    against = _in_short_stretches(destination, group, done["initial_state"].nunique())
    if cells is None or against.any():
        _check_not_even(done, origin)
    if cells is not None:
        cells.reject(
            against,
            "contradicts the choice and final state: in this participant's other trials the same route is "
            "marked the other way. Check these three columns and the initial state.",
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


def check_reward_probabilities(done: pd.DataFrame, reward: Floats) -> None:
    """Swapped columns would turn best_choice and best_state round. `reward` runs from 0 to 1."""
    options = done[REWARD_PROBS[:2]], done[REWARD_PROBS[2:]]
    by_state = np.column_stack([state.mean(axis=1) for state in options]).clip(0.01, 0.99)
    final, trial = codes(done["final_state"]), np.arange(len(done))

    def log_likelihood(p: np.ndarray) -> float:
        return float(np.nansum(reward * np.log(p) + (1 - reward) * np.log(1 - p)))

    if log_likelihood(by_state[trial, 1 - final]) - log_likelihood(by_state[trial, final]) > 20:
        raise InputError(
            "The rewards follow the other final state's probabilities, so the reward-probability columns "
            "look swapped. Swap them under [reward_probabilities] in the layout."
        )
