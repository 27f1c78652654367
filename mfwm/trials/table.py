"""The trial table: one row a trial, always with every column of `COLUMNS`.

After them come those that only some tasks have: run, forced, second_forced, key, and the moderators.

A participant's rows lie together, in the order in which they were played. That order is what counts;
`trial` only shows gaps. Labels are categoricals, and their codes are what the arithmetic uses.
"""

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints

MAX_PARTICIPANTS = 5_000
MAX_ROWS = 2_000_000
MAX_INITIAL_STATES = 16
MAX_CONDITIONS = 12

NO_CONDITION = "all"
OPTIONS = ["1", "2"]  # second-stage options, numbered within each final state

# a and b are the first and the second final state in sorted order; 1 and 2 the options there.
# Without a second choice only a1 and b1 are filled. Where rewards are graded, these hold what each option
# would have paid, from 0 to 1.
REWARD_PROBS = ["reward_prob_a1", "reward_prob_a2", "reward_prob_b1", "reward_prob_b2"]
MODERATOR = "moderator:"  # before its name, so that no name can clash with the other columns
SEQUENCE = ["participant", "condition", "visit"]
VISIT = ["participant", "visit"]
COLUMNS = [
    *SEQUENCE,
    *["trial", "initial_state", "choice", "final_state", "common", "second_choice", "reward"],
    *["best_state", "missed", "rt1", "rt2", *REWARD_PROBS],
]


def trial_table(frame: pd.DataFrame) -> pd.DataFrame:
    """Put checked values in the table's form. Readers validate; this only arranges.

    Needs participant, choice, final_state, common (0/1) and reward (any amount), with text labels, and each
    participant's rows in playing order. Participants and conditions keep their order of first appearance,
    or the order of their categories if they come as categoricals. `best_state` is worked out from the
    reward probabilities where it isn't given, and is empty where the states tie or nothing is known.
    """
    frame = frame.reset_index(drop=True)
    rows = len(frame)

    def column(name: str, default: object) -> pd.Series:
        return frame[name] if name in frame else pd.Series(np.full(rows, default))

    def labels(name: str, default: str | None) -> pd.Series:
        if name not in frame:
            known = pd.Index([] if default is None else [default], dtype=str)
            return pd.Series(pd.Categorical.from_codes(np.full(rows, len(known) - 1), known))
        values = frame[name]
        if not isinstance(values.dtype, pd.CategoricalDtype):
            values = values.astype(pd.CategoricalDtype(pd.Index(values.dropna().unique(), dtype=str)))
        return values

    def ordered(values: pd.Series, also: pd.Series | None = None) -> pd.Series:
        seen = {*values.dropna().unique(), *([] if also is None else also.dropna().unique())}
        return values.cat.set_categories(pd.Index(sorted(seen), dtype=str))

    missed = column("missed", False).astype(bool)
    table = pd.DataFrame({"missed": missed})
    for name, default in zip(SEQUENCE, (None, NO_CONDITION, ""), strict=True):
        values = labels(name, default)
        used = np.bincount(codes(values), minlength=len(values.cat.categories)) > 0
        table[name] = values.cat.set_categories(values.cat.categories[used].astype(str))
    table["trial"] = (
        frame["trial"] if "trial" in frame else table.groupby("participant").cumcount() + 1
    ).astype(np.int64)
    table["initial_state"] = ordered(labels("initial_state", ""))
    # A missed trial teaches nothing, whatever its cells held.
    table["choice"] = ordered(labels("choice", None).mask(missed))
    best = labels("best_state", None)
    table["final_state"] = ordered(labels("final_state", None).mask(missed), also=best)
    table["second_choice"] = labels("second_choice", None).mask(missed).cat.set_categories(OPTIONS)
    table["common"] = frame["common"].astype("Int8").mask(missed)
    reward = frame["reward"].astype("Float64").mask(missed)
    table["reward"] = reward.astype("Int8") if reward.dropna().isin([0, 1]).all() else reward
    for name in ("rt1", "rt2", *REWARD_PROBS):
        table[name] = column(name, np.nan).astype(float)
    states = table["final_state"].cat.categories
    if "best_state" in frame or len(states) < 2:
        table["best_state"] = best.cat.set_categories(states)
    else:
        a1, a2, b1, b2 = table[REWARD_PROBS].to_numpy().T
        lead = np.fmax(a1, a2) - np.fmax(b1, b2)
        table["best_state"] = pd.Categorical.from_codes(np.select([lead > 0, lead < 0], [0, 1], -1), states)
    table = table[COLUMNS]
    if "run" in frame and labels("run", None).groupby([table[name] for name in VISIT]).nunique().max() > 1:
        table["run"] = labels("run", None).cat.remove_unused_categories()
    for name in ("forced", "second_forced"):
        if (is_forced := (column(name, 0) == 1).fillna(False).astype(bool) & ~missed).any():
            table[name] = is_forced
    if (key := labels("key", None).mask(missed)).notna().any():
        table["key"] = ordered(key)
    for name in frame.columns[frame.columns.str.startswith(MODERATOR)]:
        is_number = pd.api.types.is_numeric_dtype(frame[name])
        table[name] = frame[name].astype(float) if is_number else labels(name, None)
    order = np.argsort(codes(table["participant"]), kind="stable")
    return table.take(order).reset_index(drop=True)


def codes(labels: pd.Series) -> Ints:
    """A label column as 0, 1, ..., and -1 where it is empty."""
    return labels.cat.codes.to_numpy(np.int64)


def names(labels: pd.Series) -> list[str]:
    """The labels that `codes` numbers."""
    return list(labels.cat.categories)


def changes(trials: pd.DataFrame, columns: list[str]) -> Bools:
    """For each row, whether any of these label columns differs from the row before. The first row does."""
    return np.any([np.diff(codes(trials[name]), prepend=-1) != 0 for name in columns], axis=0)


def aims(completed: pd.DataFrame) -> Ints:
    """The code of the final state to which each completed trial's choice commonly leads."""
    return codes(completed["final_state"]) ^ (1 - completed["common"].to_numpy(np.int64))
