"""Finds the trial number, what it means where it starts again, and practice that nothing names."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.errors import listed
from mfwm.reading.proposal import names, words
from mfwm.reading.proposal.columns import FEW, Column, Trials
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.evidence import successive
from mfwm.reading.questions import Option

SHORTEST_SITTING = 60  # trials
TREATMENTS = {"condition", "cond", "drug", "treatment", "medication", "med", "stimulation", "context"}


@dataclass(frozen=True)
class Counter:
    """A column that counts up."""

    column: Column
    restarts: Bools  # the trials at which it starts again within a unit
    merit: tuple[bool, int, bool, int]


def _busy_rows(trials: Trials) -> Bools:
    """The rows that have most of the labels, unlike instructions and breaks."""
    labelled = [
        column for column in trials.columns if 2 <= column.levels <= FEW and column.blank.mean() < 0.6
    ]
    filled = np.sum([~column.blank for column in labelled], axis=0) if labelled else np.zeros(len(trials))
    return filled >= np.quantile(filled, 0.75) * 0.8


def _counter(column: Column, trials: Trials, busy: Bools) -> Counter | None:
    named = column.suggests("trial")
    if (
        column.levels < 5
        or column.stage is not None
        or (not named and column.words & {"index", "row", "event", "score"})
    ):
        return None
    numbers = column.numbers
    known = ~np.isnan(numbers)
    before, after = successive(known, trials.unit)
    if known[busy].mean() < 0.6 or not len(before) or (numbers[known] % 1 != 0).any():
        return None
    step = numbers[after] - numbers[before]
    if np.mean(step == 1) < (0.5 if named else 0.8) or np.mean(step == 0) > (0.4 if named else 0.15):
        return None
    restarts = np.zeros(len(trials), bool)
    restarts[after[step < 0]] = True
    firsts = numbers[known][np.diff(trials.unit[known], prepend=-1) != 0]
    begins_afresh = bool(np.median(firsts) <= 12)
    return Counter(
        column, restarts, (known[busy].mean() > 0.98 or named > 0, named, begins_afresh, -int(restarts.sum()))
    )


def find_numbering(draft: Draft, trials: Trials) -> tuple[Trials, Column | None]:
    """The trials without any practice that was found, and the column that numbers them."""
    trials = _without_unmarked_practice(draft, _without_short_visit(draft, trials))
    busy = _busy_rows(trials)
    counters = [found for column in trials.columns if (found := _counter(column, trials, busy))]
    counter = max(counters, key=lambda counter: counter.merit, default=None)
    if counter is None:
        return _explain_long_parts(draft, trials), None
    name = counter.column.name
    draft.add({"trial": counter.column.entry})
    if lead_in := _lead_in(draft, counter.column, trials):
        draft.add({"rows": {"drop": {name: lead_in}}})
        trials = trials.take(~counter.column.cells.among(lead_in))
        counter = _counter(_named(trials, name), trials, _busy_rows(trials)) or counter
    if counter.restarts.any() and len(counter.restarts) == len(trials):
        trials = _explain_restarts(draft, trials, counter)
    return trials, _named(trials, name)


def _named(trials: Trials, name: str) -> Column:
    return next(column for column in trials.columns if column.name == name)


def _lead_in(draft: Draft, column: Column, trials: Trials) -> list[str]:
    """The numbers of practice trials: one number below 1 for all of them, or numbers below 0."""
    is_early = column.numbers < 1
    early = column.take(is_early)
    has_begun = pd.Series(column.numbers >= 1).groupby(trials.unit).cummax().to_numpy()
    comes_back = (is_early & has_begun).any()  # as where each block counts from 0
    if early.levels == 1 and not comes_back and is_early.sum() >= 3 * len(np.unique(trials.unit[is_early])):
        number = next(iter(early.counts))
        draft.interview.notes.append(
            f"Each participant has several trials numbered {number}. They are left out as practice."
        )
        return [number]
    negative = column.take(column.numbers < 0)
    if negative.levels:
        options = [Option("Yes, leave them out"), Option("No, read them")]
        if not draft.interview.ask(
            "practice-numbers", f"Are the trials whose {column.label} is below 0 practice?", options
        ):
            return list(negative.counts)
    return []


def _without_short_visit(draft: Draft, trials: Trials) -> Trials:
    """Asks about a first session that is far shorter than the others."""
    if "column" not in (visit := draft.values.get("visit", {})) or "starts" in visit:
        return trials
    column = _named(trials, draft.values["visit"]["column"][0])
    visits = pd.DataFrame({"value": column.cells.code, "unit": trials.unit})[~column.blank]
    lengths = visits.value_counts().groupby("value").median()
    value = column.cells.values[int(lengths.index.to_numpy()[lengths.argmin()])]
    if lengths.min() >= 0.4 * lengths.max() or value != column.cells[int(column.blank.argmin())]:
        return trials
    text = f"Visits whose {column.label} is {value} have about {lengths.min():.0f} trials. Are they practice?"
    if draft.interview.ask("practice-visit", text, [Option("Yes, leave them out"), Option("No, read them")]):
        return trials
    draft.add({"rows": {"drop": {column.name: [value]}}})
    return trials.take(~column.cells.among([value]))


def _without_unmarked_practice(draft: Draft, trials: Trials) -> Trials:
    """Asks about a value that everyone has for a short while at the start, and never again."""
    busy = _busy_rows(trials)
    for column in trials.columns:
        if not 2 <= column.levels <= FEW or column.name in str(draft.values.get("participant")):
            continue
        is_block = bool(column.words & words.BLOCK)  # practice may be in no block at all
        rows = np.flatnonzero(busy & (~column.blank | is_block))
        code, unit = column.cells.code[rows], trials.unit[rows]
        starts = np.diff(unit, prepend=-1) != 0
        if (
            len(rows) < 0.9 * busy.sum()
            or np.count_nonzero(np.diff(code)) > (column.levels + is_block) * starts.sum()
        ):
            continue
        first = int(np.bincount(code[starts]).argmax())
        opening = code == first
        comes_back = (opening[1:] & ~opening[:-1] & ~starts[1:]).any()
        has_both = len(np.intersect1d(unit[opening], unit[~opening]))
        others = np.delete(column.tally, first)
        shortest_other = others[others > 0].min()
        is_short = 3 * has_both <= opening.sum() < 0.7 * shortest_other
        if is_short and not comes_back and has_both >= 0.7 * starts.sum():
            value = column.cells.values[first]
            text = (
                f"Everyone begins with about {opening.sum() // has_both} trials whose {column.label} is "
                f"{value or 'empty'}. Are they practice?"
            )
            if draft.interview.ask(
                "practice", text, [Option("Yes, leave them out"), Option("No, read them")]
            ):
                return trials
            draft.add({"rows": {"drop": {column.name: [value]}}})
            return trials.take(~column.cells.among([value]))
    return trials


def _explain_restarts(draft: Draft, trials: Trials, counter: Counter) -> Trials:
    name, restarts = counter.column.name, counter.restarts
    if _are_copies(trials, counter.column):
        return trials  # the reader names them, and asks
    stretch = np.cumsum(restarts | trials.starts) - 1
    length = np.bincount(stretch, ~np.isnan(counter.column.numbers))
    opening = stretch[trials.starts & np.isin(trials.unit, trials.unit[restarts])]
    short_start = np.median(length[opening] / length[opening + 1]) < 0.7
    telling = [
        column for column in trials.columns if column.stage is None and _changes_at(column, restarts, stretch)
    ]
    condition = draft.values.get("condition", {}).get("column")
    if condition and any([column.name] == condition for column in telling) and not short_start:
        telling = [column for column in telling if [column.name] == condition]
        by_condition = pd.MultiIndex.from_arrays([trials.unit, telling[0].cells.code, counter.column.numbers])
        draft.add({"trial": {"restarts": bool(by_condition.duplicated().mean() > 0.1)}})
        return _cut(trials, stretch)
    if not short_start:
        for column in telling:
            if "visit" not in draft.values and all(map(names.SITTING.fullmatch, column.counts)):
                draft.add({"visit": column.entry})
                return _cut(trials, stretch)
            if column.words & TREATMENTS and "condition" not in draft.values and column.levels <= 6:
                draft.add(
                    {
                        "condition": column.entry,
                        "design": {"repeated_ids": "same-person"},
                        "trial": {"restarts": True},
                    }
                )
                return _cut(trials, stretch)
        if any(column.words & words.BLOCK for column in telling):
            draft.add({"trial": {"restarts": True}})
            return trials
    options = [Option("A new block of the same task", changes={"trial": {"restarts": True}})]
    options += [option for column in telling[:3] for option in _new_sitting(draft, column)]
    several = bool(np.bincount(trials.unit[restarts]).max() > 1)
    practice = {"rows": {"practice": "before-restart"}, "trial": {"restarts": several}}
    options.insert(
        0 if short_start else len(options),
        Option("The task begins: the trials before are practice or a false start", changes=practice),
    )
    at = int(restarts.argmax())
    text = (
        f"The numbers in {counter.column.label} start again after {int(length[stretch[at] - 1])} trials "
        f"({_named(trials, name).cells.origin.place(at)}). What happens there?"
    )
    changes = draft.interview.choose("restart", text, options)
    if "participant" in changes:
        del draft.values["participant"]
    draft.add(changes)
    if "rows" in changes:
        return trials.take(~np.isin(stretch, opening))
    return trials if "trial" in changes else _cut(trials, stretch)


def _new_sitting(draft: Draft, column: Column) -> Iterator[Option]:
    """What a change in this column may mean, if the task doesn't just go on."""
    values = listed(column.counts, 5)
    if "visit" not in draft.values:
        yield Option(f"A new visit, named in {column.label}", values, {"visit": column.entry})
    if "column" not in draft.values["participant"]:
        yield Option(f"A new participant, named in {column.label}", values, {"participant": column.entry})
    else:
        both = {"column": [*draft.values["participant"]["column"], column.name]}
        yield Option(f"Another person with the same id, by {column.label}", values, {"participant": both})


def _explain_long_parts(draft: Draft, trials: Trials) -> Trials:
    """Without trial numbers, a column that changes once in a long while is all that shows a new sitting."""
    for column in trials.columns:
        is_settled = column.entry == draft.values.get("condition") or column.words & words.BLOCK
        if is_settled or not 2 <= column.levels <= 4 or column.blank.any():
            continue
        changes = (np.diff(column.cells.code, prepend=-1) != 0) & ~trials.starts
        stretch = np.cumsum(changes | trials.starts) - 1
        each_once = np.bincount(trials.unit, changes).max() < column.levels
        if changes.any() and each_once and np.quantile(np.bincount(stretch), 0.1) >= SHORTEST_SITTING:
            place = column.cells.origin.place(int(changes.argmax()))
            text = f"{column.label} changes partway through one id's trials ({place}). What happens there?"
            options = [*_new_sitting(draft, column), Option("The same task goes on")]
            chosen = draft.interview.choose("change", text, options)
            if "participant" in chosen:
                del draft.values["participant"]
            draft.add(chosen)
            return _cut(trials, stretch) if chosen else trials
    return trials


def _cut(trials: Trials, stretch: Ints) -> Trials:
    return Trials(trials.columns, stretch) if len(trials) >= 20 * (stretch.max() + 1) else trials


def _changes_at(column: Column, restarts: Bools, stretch: Ints) -> bool:
    """Whether a column holds one value in each stretch, and another after each restart."""
    if column.levels < 2 or column.blank.mean() > 0.3:
        return False
    values = pd.Series(column.cells.code[~column.blank]).groupby(stretch[~column.blank])
    held = values.first().reindex(range(stretch.max() + 1)).to_numpy()
    return bool(
        (values.min() == values.max()).all()
        and (held[stretch[restarts]] != held[stretch[restarts] - 1]).all()
    )


def _are_copies(trials: Trials, number: Column) -> bool:
    """Whether the rows that repeat a trial number repeat that trial's labels too."""
    labels = {
        column.label: column.cells.code
        for column in trials.columns
        if 2 <= column.levels <= 5 and not column.words & (words.BLOCK | words.VISIT)
    }
    rows = pd.DataFrame({"": number.numbers, " ": trials.unit, **labels}).dropna()
    again = rows.duplicated(["", " "])
    return bool(again.any() and rows.duplicated()[again].mean() > 0.95)
