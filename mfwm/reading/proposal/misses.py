"""Finds the missed trials that the responses themselves don't show. None is dropped on a guess."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfwm.arrays import Bools
from mfwm.errors import InputError, listed
from mfwm.reading.cells import fold
from mfwm.reading.fields import joined_cells
from mfwm.reading.files import natural_order
from mfwm.reading.outcomes import NO, YES
from mfwm.reading.proposal import words
from mfwm.reading.proposal.columns import CODES_OR_VALUES, FEW, Column, Trials, View, is_code
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.questions import STOP, Option

MOST_CODES = 0.1  # codes for no response are rarer than this, or else hardly ever rewarded
MISSED_OR_NOT = ["They are missed trials", "They are completed trials"]


def settle_codes(draft: Draft, trials: Trials, responses: dict[str, View]) -> Bools:
    """Decides what odd values in the responses mean. Returns which trials are complete by the responses."""
    flagged = [flag.rows for flag in map(_flag_in, trials.columns) if flag and flag.is_plain]
    for name, view in responses.items():
        others = [other.valid for other in responses.values() if other.column is not view.column]
        looks_complete = np.all(others, axis=0) & ~np.any(flagged, axis=0)
        zeros = [value for value in view.missing if fold(value) in CODES_OR_VALUES]
        if name != "reward":  # after no choice, the computer may choose and pay
            _refuse_a_third(
                name,
                view,
                [*view.odd, *(zeros if name == "final_state" else [])],
                looks_complete,
                responses["reward"],
            )
        if (
            len(draft.values[name]["column"]) > 1 and not view.column.parts
        ):  # a key with its sides, whose every value has a label
            continue
        for value in [*view.odd, *(zeros if name == "reward" else [])]:
            entry, rows = draft.values[name], view.column.cells.among([value]) & looks_complete
            if entry.get("amounts"):
                break
            entry["missing"] = [code for code in entry["missing"] if code != value]
            changes = _what_it_is(draft, name, view, value, rows) if rows.any() else {"missing": [value]}
            if "amounts" in changes:
                del entry["yes"], entry["no"]
            draft.add({name: changes})
    return np.all([view.valid for view in responses.values()], axis=0)


def _refuse_a_third(name: str, view: View, values: list[str], looks_complete: Bools, reward: View) -> None:
    """A frequent value, after which the trial goes on and is sometimes won, is no code for a miss."""
    for value in values if name != "second_choice" and not view.is_halved else []:
        rows = view.column.cells.among([value]) & looks_complete
        if rows.mean() > MOST_CODES and reward.code[rows].mean() > MOST_CODES:
            three = sorted([*view.sides[0], *view.sides[1], value], key=natural_order)
            raise InputError(
                f"{view.column.cells.origin.place(int(rows.argmax()))}: {view.column.label} has three "
                f"{name.replace('_', ' ')}s, {listed(three)}, and trials go on after each. mfwm takes tasks "
                "with two."
            )


def _what_it_is(draft: Draft, name: str, view: View, value: str, rows: Bools) -> dict[str, Any]:
    options = [Option(MISSED_OR_NOT[0], changes={"missing": [value]})]
    amounts = view.column.numbers
    if name == "reward":
        options += [
            Option("They are unrewarded", changes={"no": [value]}),
            Option("They are rewarded", changes={"yes": [value]}),
        ]
        if not np.isnan(amounts[~view.column.blank]).any():
            ends = [float(np.nanmin(amounts)), float(np.nanmax(amounts))]
            options.append(Option("Every value is an amount", changes={"amounts": True, "range": ends}))
    elif not view.is_halved and view.sides[0]:
        known = {label: label for side in view.sides for label in side}
        options += [
            Option(f"They stand for {label}", changes={"labels": known | {value: label}}) for label in known
        ]
    text = (
        f"{view.column.label} is {value!r} in {rows.sum():,} of the trials that look complete otherwise "
        f"({view.column.cells.origin.place(int(rows.argmax()))}). What are they?"
    )
    return draft.interview.choose(f"odd-{name}-{value}", text, [*options, STOP])


@dataclass(frozen=True)
class Flag:
    """Values of a column that may mark missed trials."""

    column: Column
    values: list[str]
    is_plain: bool = False  # its name or its values say so outright

    @property
    def rows(self) -> Bools:
        return self.column.cells.among(self.values)


def _flag_in(column: Column) -> Flag | None:
    values, said = list(column.counts), column.words
    yes = [value for value in values if fold(value) in YES]
    no = [value for value in values if fold(value) in NO]
    is_yes_or_no = len(yes) + len(no) == len(values)
    says_nothing_else = said <= words.MISSED | words.VALID | words.ABOUT_A_RESPONSE
    if is_yes_or_no and (said & words.MISSED or {"no", "response"} <= said):
        return Flag(column, yes, says_nothing_else)
    if is_yes_or_no and said & words.VALID:
        return Flag(column, no, says_nothing_else)
    in_words = [value for value in values if words.says_no_response(value) and len(value) < 30]
    if in_words and column.levels <= 6:
        is_status = bool(said & (words.SCREEN | words.STATUS | words.KEY | words.CHOSEN))
        return Flag(column, in_words, is_status and not said & words.DERIVED)
    return Flag(column, values[1:]) if column.levels == 2 else None


def find_flags(
    draft: Draft, trials: Trials, complete: Bools, reward: View, used: list[Column]
) -> list[Column]:
    """Adds the columns that mark further trials as missed, and returns them."""
    known = ~complete & ~np.all([column.blank for column in used], axis=0)  # missed, and written with codes
    free = [column for column in trials.columns if column not in used]
    possible = [flag for flag in map(_flag_in, free) if flag]
    possible += [Flag(column, codes) for column in free if (codes := _absent_response(column))]
    taken: list[Flag] = []
    for flag in sorted(possible, key=lambda flag: not flag.is_plain):
        further = flag.rows & complete
        if not _could_be_misses(flag, further, complete, trials):
            continue
        if flag.is_plain or (
            _is_suspect(flag, further, known, reward) and _is_confirmed(draft, flag, further)
        ):
            taken.append(flag)
            complete = complete & ~further
    if taken:
        draft.values["missed"] = _entry(taken)
    return [flag.column for flag in taken]


def _could_be_misses(flag: Flag, further: Bools, complete: Bools, trials: Trials) -> bool:
    """Misses are few and scattered. A mark that is always beside a miss tells of a neighbouring trial."""
    if not 0 < further.sum() <= (0.45 if flag.is_plain else 0.15) * complete.sum():
        return False
    stretches = np.count_nonzero(further & (trials.starts | ~np.roll(further, 1)))
    after_a_miss = np.roll(~complete, 1) | trials.starts
    before_a_miss = np.roll(~complete | trials.starts, -1)
    is_of_a_neighbour = max(after_a_miss[further].mean(), before_a_miss[further].mean()) > 0.9
    return bool(further.sum() <= 15 * stretches and (flag.is_plain or not is_of_a_neighbour))


def _is_suspect(flag: Flag, further: Bools, known: Bools, reward: View) -> bool:
    """Whether anything hints that a rare mark means a miss, so that it is worth a question."""
    said, mark = flag.column.words, flag.values[0]
    if said & (words.DERIVED | words.REWARD):
        return False
    enough = 4 if said & words.TIME else 8
    is_no_response = fold(mark) in ("", "0", "-1") or is_code(mark)
    hints = [
        further.sum() >= enough and not reward.code[further].any(),  # never rewarded
        known.sum() >= 3 and flag.rows[known].mean() > 0.9,  # on the known misses too
        is_no_response and said & (words.KEY | words.CHOSEN),
        flag.column.name.isdecimal() and flag.column.levels == 2,  # no name says what else it could be
        words.says_no_response(mark),
        said & (words.DOUBTFUL | words.MISSED | words.VALID),
    ]
    return any(hints)


def _is_confirmed(draft: Draft, flag: Flag, further: Bools) -> bool:
    column = flag.column
    text = (
        f"{column.label} is {listed(value or 'empty' for value in flag.values)} in {further.sum():,} of the "
        f"trials that look complete otherwise ({column.cells.origin.place(int(further.argmax()))}). What are "
        "they?"
    )
    key = f"flag-{column.name}-{column.stage}" if column.stage else f"flag-{column.name}"
    return draft.interview.ask(key, text, map(Option, MISSED_OR_NOT)) == 0


def _absent_response(column: Column) -> list[str]:
    """The marks of no response in a key or a time. Beside a stale choice, only they show a miss."""
    is_time = bool(column.suggests("rt1") or column.suggests("rt2"))
    is_key = bool(column.suggests("choice") or column.suggests("second_choice")) and column.levels <= 6
    if not (is_time or is_key):
        return []
    codes = [value for value in column.counts if fold(value) == "0" or (is_key and value == "-1")]
    if is_time and column.levels > FEW:  # the deadline, written as the time
        slowest = column.cells[int(np.nan_to_num(column.numbers).argmax())]
        codes += [slowest] if column.counts.get(slowest, 0) >= 4 else []
    codes = [value for value in codes if column.counts[value] < 0.15 * column.tally.sum()]
    return [*codes, ""] if column.blank.any() else codes


def _entry(flags: list[Flag]) -> dict[str, Any]:
    """The layout's `missed`. Several columns are joined, and each combination that has a mark is listed."""
    first = flags[0]
    if len(flags) == 1:
        return first.column.entry | {"yes": first.values, "no": ["*"]}
    if all((flag.column.name, flag.values) == (first.column.name, first.values) for flag in flags):
        return {"column": [first.column.name], "yes": first.values, "no": ["*"]}  # in any of a trial's rows
    cells = first.column.cells
    for flag in flags[1:]:
        cells = joined_cells(cells, flag.column.cells, "_")
    marked = np.any([flag.rows for flag in flags], axis=0)
    yes = list(cells.values[np.unique(cells.code[marked])])
    return {"column": [flag.column.name for flag in flags], "yes": yes, "no": ["*"]}
