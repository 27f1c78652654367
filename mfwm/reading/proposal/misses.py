"""Finds the missed trials that the responses themselves don't show. None is dropped on a guess."""

import numpy as np

from mfwm.errors import listed
from mfwm.reading.cells import fold
from mfwm.reading.fields import joined_cells
from mfwm.reading.outcomes import NO, YES
from mfwm.reading.proposal import words
from mfwm.reading.proposal.columns import Column, Trials, View, is_code
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.questions import Option
from mfwm.trials.table import Bools

MISSED_OR_NOT = ["They are missed trials", "They are completed trials"]


def settle_codes(draft: Draft, responses: dict[str, View]) -> Bools:
    """Decides what odd values in the responses mean. Returns which trials are complete by the responses."""
    for name, view in responses.items():
        others = np.all(
            [other.valid for other in responses.values() if other.column is not view.column], axis=0
        )
        doubtful = [
            *view.odd,
            *(value for value in view.missing if name == "reward" and fold(value) in ("0", "-1")),
        ]
        for value in doubtful:
            rows = view.column.cells.among([value])
            if "labels" in draft.values[name] and len(draft.values[name]["column"]) > 1:
                continue
            options = [Option(MISSED_OR_NOT[0], changes={"missing": [value]})]
            if name == "reward":
                options += [
                    Option("They are unrewarded", changes={"no": [value]}),
                    Option("They are rewarded", changes={"yes": [value]}),
                ]
            changes = options[0].changes
            if (rows & others).any():
                place = view.column.cells.origin.place(int((rows & others).argmax()))
                text = (
                    f"{view.column.label} is {value!r} in {(rows & others).sum():,} of the trials that look "
                    f"complete otherwise ({place}). What are they?"
                )
                changes = draft.interview.choose(f"odd-{name}-{value}", text, options)
            entry = draft.values[name]
            entry["missing"] = [code for code in entry["missing"] if code != value]
            draft.add({name: changes})
    return np.all([view.valid for view in responses.values()], axis=0)


def _marks(column: Column) -> tuple[list[str], bool] | None:
    """The values that would mark a missed trial, and whether the column's name or values say so outright."""
    values = list(column.counts)
    yes, no = ([value for value in values if fold(value) in spelling] for spelling in (YES, NO))
    is_flag = len(yes) + len(no) == len(values)
    about_this_trial = not column.words & words.DERIVED
    if is_flag and about_this_trial and (column.words & words.MISSED or {"no", "response"} <= column.words):
        return yes, True
    if is_flag and about_this_trial and column.words & words.VALID:
        return no, True
    if column.levels <= 6 and (
        said := [value for value in values if words.says_no_response(value) and len(value) < 30]
    ):
        return said, about_this_trial and bool(
            column.words & (words.SCREEN | words.STATUS | words.KEY | words.CHOSEN)
        )
    if column.levels == 2:
        return values[1:], False
    return None


def find_flags(
    draft: Draft, trials: Trials, complete: Bools, reward: View, used: list[Column]
) -> list[Column]:
    """Adds the columns that mark further trials as missed, and returns them."""
    flags: list[tuple[Column, list[str]]] = []
    known = ~complete & ~np.all([column.blank for column in used], axis=0)  # missed, and written with codes
    marked = [
        (column, *found) for column in trials.columns if column not in used and (found := _marks(column))
    ]
    marked += [
        (column, codes, False) for column in trials.columns if (codes := _absent_response(column, used))
    ]
    for column, values, is_plain in sorted(marked, key=lambda item: not item[2]):
        rows = column.cells.among(values)
        further = rows & complete
        if (
            not further.any()
            or further.sum() > (0.45 if is_plain else 0.15) * complete.sum()
            or _is_in_blocks(rows, trials)
        ):
            continue
        beside_a_miss = [np.roll(~complete, 1) | trials.starts, np.roll(~complete | trials.starts, -1)]
        if not column.words & (words.MISSED | words.VALID) and any(
            one[further].mean() > 0.9 for one in beside_a_miss
        ):
            continue  # it tells of the trial before, or the one after
        if not is_plain:
            never_rewarded = (
                further.sum() >= (4 if column.words & words.TIME else 8) and not reward.code[further].any()
            )
            covers_misses = known.sum() >= 3 and rows[known].mean() > 0.9
            is_key = column.words & (words.KEY | words.CHOSEN) and not column.words & words.DERIVED
            is_response = is_key and (not values[0] or is_code(values[0]) or values[0] in ("0", "-1"))
            is_nameless = (column.name.isdecimal() and column.levels == 2) or words.says_no_response(
                values[0]
            )
            if not (
                never_rewarded or covers_misses or is_response or is_nameless or column.words & words.DOUBTFUL
            ):
                continue
            if column.words & (words.DERIVED | words.REWARD) or reward.column.words & column.words:
                continue
            place = column.cells.origin.place(int(further.argmax()))
            shown = listed(value or "empty" for value in values)
            text = (
                f"{column.label} is {shown} in {further.sum():,} of the trials that look complete otherwise "
                f"({place}). What are they?"
            )
            if draft.interview.ask(
                f"flag-{column.name}-{column.stage or 0}", text, map(Option, MISSED_OR_NOT)
            ):
                continue
        flags.append((column, values))
        complete = complete & ~rows
    if flags:
        _add_flags(draft, flags)
    return [column for column, _ in flags]


def _absent_response(column: Column, used: list[Column]) -> list[str]:
    """The marks of no response in a key or a time. Beside a stale choice, only they show a miss."""
    is_time = bool(column.suggests("rt1") or column.suggests("rt2"))
    is_key = bool(column.suggests("choice") or column.suggests("second_choice")) and column.levels <= 6
    if column in used or not (is_time or is_key):
        return []
    codes = [value for value in column.counts if fold(value) == "0" or (is_key and value == "-1")]
    codes = [value for value in codes if column.counts[value] < 0.15 * column.tally.sum()]
    return [*codes, ""] if column.blank.any() else codes


def _is_in_blocks(rows: Bools, trials: Trials) -> bool:
    """Whether the marked trials are whole participants or long stretches, as no scatter of misses is."""
    stretches = np.count_nonzero(rows & (trials.starts | ~np.roll(rows, 1)))
    return bool(rows.sum() > 15 * stretches)


def _add_flags(draft: Draft, flags: list[tuple[Column, list[str]]]) -> None:
    first, values = flags[0]
    if "missed" in draft.values:
        draft.interview.notes.append(f"Missed trials are flagged in {first.label}.")
        del draft.values["missed"]
    if all(column.name == first.name and marks == values for column, marks in flags):
        entry = first.entry if len(flags) == 1 else {"column": [first.name]}
        draft.add({"missed": entry | {"yes": values, "no": ["*"]}})
        return
    cells = first.cells
    for column, _ in flags[1:]:
        cells = joined_cells(cells, column.cells, "_")
    is_missed = np.any([column.cells.among(marks) for column, marks in flags], axis=0)
    yes = list(cells.values[np.unique(cells.code[is_missed])])
    draft.add({"missed": {"column": [column.name for column, _ in flags], "yes": yes, "no": ["*"]}})
