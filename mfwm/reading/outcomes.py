"""What happened on each trial: whether it was missed, the choices, the states and the reward."""

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells, folded
from mfwm.reading.fields import Fields
from mfwm.reading.files import natural_order
from mfwm.reading.layout import Meaning
from mfwm.reading.rows import Account
from mfwm.tasks.form import symbols
from mfwm.trials.table import MAX_INITIAL_STATES, OPTIONS

YES, NO = ["1", "true", "yes", "t", "y"], ["0", "false", "no", "f", "n"]
COMMON, RARE = ["common", "frequent", "c"], ["rare", "infrequent", "uncommon", "r"]
# What a column of flags may hold besides YES and NO.
OWN_WORDS = {
    "common": (COMMON, RARE),
    "forced": (["forced"], ["free"]),
    "second_forced": (["forced"], ["free"]),
}
# No median response takes over a minute, or under 10 ms. A handful of times can't show their unit.
LONGEST_SECONDS, SHORTEST_MS, FEWEST_TIMES = 60, 10, 5
RESPONSES = ["choice", "final_state", "second_choice", "reward"]  # a trial that lacks one of these was missed


def spellings(name: str, meaning: Meaning) -> tuple[list[str], list[str]]:
    """The values that mean yes and no in a column of flags."""
    own_yes, own_no = OWN_WORDS.get(name, ([], []))
    yes, no = YES + own_yes, NO + own_no
    given = set(folded([*meaning.yes, *meaning.no]))
    return (
        meaning.yes or [value for value in yes if value not in given] or ["yes"],
        meaning.no or [value for value in no if value not in given] or ["no"],
    )


def flags(fields: Fields, name: str, cells: Cells) -> Floats:
    yes, no = spellings(name, fields.layout.meanings[name])
    advice = f"If it has a meaning, list it as yes, no or missing under [{name}] in a layout."
    return cells.flags(yes, no, advice)


def _in_seconds(fields: Fields, name: str, cells: Cells, account: Account) -> Floats:
    """The unit is judged for each file and participant, since a task's versions may differ in it."""
    times, who = cells.numbers(), fields.raw("participant")
    by_source = (
        pd.Series(times).where(times > 0).groupby([cells.origin.file, who.code if who else cells.origin.file])
    )
    stated_ms = fields.layout.meanings[name].unit == "ms"
    usual_ms = stated_ms or np.mean(times > LONGEST_SECONDS) > 0.5
    typical = by_source.transform("median").where(by_source.transform("count") >= FEWEST_TIMES)
    in_ms = np.where(typical > LONGEST_SECONDS, True, np.where(typical < SHORTEST_MS, False, usual_ms))
    if (differs := (in_ms != stated_ms) & (times > 0)).any():
        files = [cells.origin.files[file] for file in np.unique(cells.origin.file[differs])]
        where = "" if differs[times > 0].all() else f" in {listed(files, 3)}"
        size, unit = (
            (f"below {SHORTEST_MS}", "seconds") if stated_ms else (f"above {LONGEST_SECONDS}", "milliseconds")
        )
        account.notes.append(f"Most values in {cells.source} are {size}{where}, so they were read as {unit}.")
    seconds = np.where(in_ms, times / 1000, times)
    in_microseconds = stated_ms and np.mean(seconds > LONGEST_SECONDS) > 0.5
    return seconds / 1000 if in_microseconds else seconds


def missed_trials(fields: Fields, account: Account) -> tuple[Bools, dict[str, Floats]]:
    """Which trials were missed, and the response times in seconds."""
    reasons: dict[str, Bools] = {}
    times = {}
    stages: list[int | None] = [None]
    if (
        fields.joined
        and fields.layout.missed
        and (fields.layout.format == 1 or not fields.layout.missed.stage)
    ):
        stages = [position + 1 for position in range(len(fields.joined.row))]  # a flag in any row counts
    for stage in stages:
        if (cells := fields.raw("missed", stage)) is not None:
            flagged = flags(fields, "missed", fields.decoded("missed", cells)) == 1
            reasons[f"flagged in {cells.source}"] = flagged | reasons.get(f"flagged in {cells.source}", False)
    for name in RESPONSES:
        if (cells := fields.raw(name)) is not None:
            meaning = fields.layout.meanings[name]
            codes = (
                meaning.missing if "" in meaning.no else ["", *meaning.missing]
            )  # empty may mean no reward
            reasons[f"with no {name.replace('_', ' ')}"] = cells.among(codes)
    for name in ("rt1", "rt2"):
        if (cells := fields.raw(name)) is not None:
            meaning = fields.layout.meanings[name]
            seconds = _in_seconds(fields, name, fields.decoded(name, cells), account)
            reasons[f"with a negative or missed {name}"] = (seconds < 0) | cells.among(meaning.missing)
            times[name] = np.where(seconds < 0, np.nan, seconds)
    missed, counts = np.zeros_like(reasons["with no choice"]), []
    for reason, rows in reasons.items():
        if new := (rows & ~missed).sum():
            counts.append(f"{new:,} {reason}")
        missed = missed | rows
    if missed.all():
        raise InputError(
            f"{fields.rows.origin.files[0]}: every trial counts as missed ({listed(counts)}). "
            "Check the layout."
        )
    if counts:
        account.notes.append(f"Missed trials: {listed(counts)}.")
    return missed, times


def _too_many(cells: Cells, allowed: int, name: str) -> None:
    counts = cells.counts()
    if len(counts) > allowed:
        cells.reject(
            ~cells.values.isin(counts.index[:allowed])[cells.code] & ~cells.blank,
            f"is one {name} label too many: there can be {allowed}, and the commonest are "
            f"{listed(counts.index[:allowed])}. If it marks a missed trial, empty the cell or list it as "
            f"missing under [{name}] in a layout.",
        )


def _ranks(cells: Cells, within: Ints, name: str) -> Ints:
    """0 or 1 for each cell, by the order of the labels that its group uses; -1 where empty."""
    ordered = cells.categorical(sorted(cells.counts().index, key=natural_order))
    code = pd.Series(ordered.codes).mask(cells.blank)
    rank = code.groupby(within).rank(method="dense").fillna(0).to_numpy(np.int64) - 1
    if (rank > 1).any():
        _too_many(cells.take(within == within[rank.argmax()]), 2, name)
    return rank


def two_labels(cells: Cells, name: str, meaning: Meaning, sequence: Ints) -> "pd.Categorical[str]":
    if meaning.per_participant:
        return pd.Categorical.from_codes(_ranks(cells.one_spelling(), sequence, name), pd.Index(OPTIONS))
    cells = cells.one_spelling()
    _too_many(cells, 2, name)
    return cells.categorical(sorted(cells.counts().index))


def first_choices(cells: Cells, meaning: Meaning, state: Ints, sequence: Ints) -> pd.DataFrame:
    """`choice`, with two labels in all, and `stimulus`, with those by which a common route names it.

    They differ where each initial state has stimuli of its own, which are then numbered within it.
    """
    cells = cells.one_spelling()
    whose = sequence if meaning.per_participant else np.zeros_like(sequence)
    most_labels = pd.Series(cells.code).mask(cells.blank).groupby(whose).nunique().max()
    if most_labels <= 2 or state.max() < 1:
        choice = two_labels(cells, "choice", meaning, sequence)
        return pd.DataFrame({"choice": choice, "stimulus": choice})
    ranks = _ranks(cells, whose * MAX_INITIAL_STATES + state.clip(0), "choice")
    choice = pd.Categorical.from_codes(ranks, pd.Index(OPTIONS))
    stimulus = choice if meaning.per_participant else cells.categorical()
    return pd.DataFrame({"choice": choice, "stimulus": stimulus})


def second_choices(cells: Cells, meaning: Meaning, final: Ints, sequence: Ints) -> "pd.Categorical[str]":
    """Options are numbered within each final state, whether a lab's labels run 1-2 or 1-4."""
    cells = cells.one_spelling()
    within = final if len(cells.counts()) > 2 else np.zeros_like(final)
    if meaning.per_participant:
        within = within + 2 * sequence
    return pd.Categorical.from_codes(_ranks(cells, within, "second_choice"), pd.Index(OPTIONS))


def initial_states(cells: Cells, missed: Bools) -> "pd.Categorical[str]":
    cells = cells.one_spelling()
    cells.reject(cells.blank & ~missed, "names no initial state, on a trial that wasn't missed.")
    played = cells.take(~missed)
    _too_many(played, MAX_INITIAL_STATES, "initial_state")
    counts = played.counts()
    usual = counts[counts >= counts.max() / 15]
    odd = list(counts.index.difference(usual.index))
    if symbols([state for state in counts.index if counts[state] > 1]):
        odd += [state for state in counts.index if not symbols([state, state])]
    played.reject(
        played.values.isin(odd)[played.code],
        f"is unlike the other initial states ({listed(counts.index.difference(odd))}), so it looks mistyped. "
        "Mend it, or mark the trial as missed.",
    )
    return cells.categorical(sorted(played.counts().index))


def best_states(cells: Cells, final_states: list[str]) -> "pd.Categorical[str]":
    cells = cells.one_spelling()
    if len(final_states) == 2:
        cells = cells.relabelled({state: state for state in final_states})
    _too_many(cells, 2, "best_state")
    return cells.categorical()
