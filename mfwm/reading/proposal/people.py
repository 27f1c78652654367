"""Finds who played, and in which visit and condition."""

import glob
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import listed
from mfwm.reading.cells import fold
from mfwm.reading.outcomes import NO, YES
from mfwm.reading.proposal import names, words
from mfwm.reading.proposal.columns import Column, Trials
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.names import DATE, Part
from mfwm.reading.questions import Option

SHORTEST_RUN = 10  # rows that a participant, visit or block has at the least, on average
MOST_GROUPS = 6
MOST_BLOCKS = 8  # that one person plays
LONGEST_VISIT = 1_000  # trials
OCCASION = r"(?i:(?:19|20)\d\d-?[01]\d-?[0-3]\d|(?:session|ses|visit|day|wave|time|t|v)-?\d\d?|pre|post)"
REPEATED_IDS = {
    "same-person": "Conditions that one person did",
    "different-people": "Different people, numbered afresh in each group",
}


def _stretches(column: Column) -> int:
    return int(np.count_nonzero(np.diff(column.cells.code[~column.blank]))) + 1


def _most_values_in(column: Column, group: Ints) -> int:
    pairs = np.unique(group[~column.blank] * len(column.tally) + column.cells.code[~column.blank])
    return int(np.bincount(pairs // len(column.tally), minlength=1).max())


def _entry(draft: Draft, column: Column) -> dict[str, Any] | None:
    """A column that is written once in each file is filled in. None if too many rows lack it."""
    if not column.blank.any():
        return column.entry
    file = draft.rows.origin.file
    if _most_values_in(column, file) == 1:
        in_every_file = len(np.unique(file[~column.blank])) == len(np.unique(file))
        empties = list(draft.rows.column(column.name).take(column.blank).counts().index)
        return column.entry | {"fill": True, "missing": empties} if in_every_file else None
    return column.entry if column.blank.mean() < 0.2 else None


def find_people(draft: Draft) -> None:
    grids = [sheet.grid for sheet in draft.rows.sheets]
    varying = names.parts(grids)
    from_name = names.identity(grids, varying)
    column = _named_id(draft)
    if not (column or _was_asked(draft)) and from_name.pattern not in (names.BIDS_PERSON, names.PERSON):
        column = _unnamed_id(draft)
    if column and column.levels == 1 and from_name.levels > 1:  # a default that nobody changed
        column = None
    draft.add({"participant": (_entry(draft, column) or column.entry) if column else from_name.entry})
    _split_dated_ids(draft, list(column.counts) if column else from_name.values)
    person = draft.numbered("participant")
    for one in draft.columns:
        is_long = one.levels > 1 and _stretches(one) <= len(one.blank) / SHORTEST_RUN
        is_sorted_by_trial = one.levels > 1 and column is not None and _stretches(column) > len(one.blank) / 2
        if one is not column and (is_long or is_sorted_by_trial) and (entry := _entry(draft, one)):
            if one.suggests("visit") and "visit" not in draft.values and _most_values_in(one, person) > 1:
                draft.add({"visit": entry})
            elif one.suggests("condition") and one.levels <= MOST_GROUPS:
                draft.values.setdefault("condition", entry)
    for one in draft.columns:
        is_flag = one.levels == 2 and set(map(fold, one.counts)) <= {*YES, *NO}
        if is_flag and one.words & words.VISIT and one.words & {"new", "start", "first"}:
            draft.values.setdefault("visit", one.entry | {"starts": True})
    others = [one for one in varying if column or not _same_split(one.values, from_name.values)]
    _settle_repeats(draft, others, from_name if column else None)
    if "condition" not in draft.values and (
        groups := groups_in_names(others, person, draft.rows.origin.file)
    ):
        draft.add({"condition": groups.entry})


def _split_dated_ids(draft: Draft, ids: list[str]) -> None:
    """Ids such as 117_20220919 and 117_20230301 may be one person's two visits."""
    entry = draft.values["participant"]
    matches = [re.fullmatch(rf"(.+)[_ -]{OCCASION}", name) for name in set(ids)]
    people = {match[1] for match in matches if match}
    if "pattern" in entry or not all(matches) or not 1 < len(people) < len(matches):
        return
    split = {
        "participant": {"pattern": rf"^(.+)[_ -]{OCCASION}$"},
        "visit": entry | {"pattern": rf"^.+[_ -]({OCCASION})$"},
    }
    options = [Option("Visits of one person", changes=split), Option("Different people")]
    examples = listed(sorted(set(ids)), 4)
    text = f"Some ids differ only in a date or a session at their end, as in {examples}. What are they?"
    draft.add(draft.interview.choose("dated-ids", text, options))


def _same_split(first: list[str], second: list[str]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def _is_one_a_table(draft: Draft, code: Ints) -> bool:
    """Whether each table has one value, but for stray rows such as a closing date."""
    counts = pd.Series(code).groupby(draft.rows.origin.file).value_counts()
    return bool(counts.groupby(level=0).max().sum() > 0.97 * len(code))


def _was_asked(draft: Draft) -> bool:
    return any(question.key == "participant" for question in draft.interview.asked)


def ask_about_long_files(draft: Draft, trials: Trials) -> None:
    longest = np.bincount(trials.unit).max()
    if "column" not in draft.values["participant"] and longest > LONGEST_VISIT and not _was_asked(draft):
        text = f"A file has {longest:,} trials. Which column is the participant?"
        if column := draft.pick("participant", text, [None], trials.columns, "None: each file is one person"):
            draft.values["participant"] = column.entry


def _asked_id(draft: Draft, likely: Sequence[Column | None]) -> Column | None:
    text = "Which column is the participant?"
    return draft.pick("participant", text, likely, draft.columns, "None: each file is one person")


def _are_blocks(draft: Draft, column: Column) -> bool:
    """Whether its values come again in other files, or a trial number runs on where it changes."""
    file, changes = draft.rows.origin.file, np.diff(column.cells.code) != 0
    if pd.Series(file).groupby(column.cells.code).nunique().median() > 1:
        return True
    changes &= np.diff(file) == 0
    counters = [
        np.diff(other.numbers) for other in draft.columns if other.suggests("trial") or not other.words
    ]
    ends_soon = len(file) / len(draft.rows.sheets) <= LONGEST_VISIT  # a count of all rows runs on too
    return ends_soon and any(np.mean(step == 1) > 0.9 and (step[changes] == 1).all() for step in counters)


def _named_id(draft: Draft) -> Column | None:
    found = [column for column in draft.columns if column.suggests("participant") and _entry(draft, column)]
    found = [column for column in found if column.levels <= len(column.blank) / 5]
    strongest = max((column.suggests("participant") for column in found if column.levels > 1), default=0)
    found = [column for column in found if column.suggests("participant") >= strongest]
    found.sort(key=lambda column: (-column.levels, "private" not in column.words))
    if len(found) > 1 and 1 < found[1].levels < 0.7 * found[0].levels and "private" not in found[0].words:
        return _asked_id(draft, found)
    return found[0] if found else None


def _unnamed_id(draft: Draft) -> Column | None:
    """A column that cuts the tables into long stretches, each with a value of its own."""
    rows, tables = len(draft.rows.index), len(draft.rows.sheets)
    other_things = words.VISIT | words.SCREEN | words.PROBABILITY | {"condition", "group", "age"}
    long = [
        column
        for column in draft.columns
        if tables < column.levels <= _stretches(column) <= rows / SHORTEST_RUN
        and _stretches(column) <= 4 * column.levels
        and column.blank.mean() < 0.02
        and not _is_one_a_table(draft, column.cells.code)
        and not column.words & other_things
        and not (column.words & words.BLOCK and column.levels <= MOST_BLOCKS * tables)
        and column.tally.max() <= 0.6 * rows
    ]
    # Of columns that cut alike, an id is text or a whole number, where an age or a score may be neither.
    long.sort(
        key=lambda column: (
            -column.levels,
            "." in "".join(column.counts),
            not column.cells.values.is_monotonic_increasing,
        )
    )
    if not long:
        return None
    best = long[0]
    if all(
        words.suggests(words.words_of(value), "participant") or re.match(r"(?i)sub", value)
        for value in list(best.counts)[:3]
    ):
        return best  # its values say so, as subject_1 does
    rivals = [
        column
        for column in long
        if max(3, best.levels / 4) <= column.levels < best.levels and _stretches(column) == column.levels
    ]
    if _are_blocks(draft, best):
        return _asked_id(draft, [*rivals, None, best])
    may_be_blocks = best.levels <= MOST_BLOCKS * tables and (tables > 1 or rows / best.levels < 100)
    if _stretches(best) == best.levels and not (rivals or may_be_blocks or best.words & words.BLOCK):
        return best
    return _asked_id(draft, [best, *rivals])


def _settle_repeats(draft: Draft, varying: list[Part], from_name: Part | None) -> None:
    """Where one id is in several tables, finds what tells them apart."""
    who = draft.numbered("participant", "visit", "condition")
    pairs = pd.DataFrame({"who": who, "table": _first_equal_table(draft)}).drop_duplicates()
    repeats = pairs[pairs["who"].duplicated(keep=False)]
    if repeats.empty or _numbers_run_on(draft, who):
        return
    telling = []
    for part in varying:
        values = np.array(part.values)[repeats["table"]]
        if not repeats.assign(table=values).duplicated().any():
            telling.append(part)
    sessions = [part for part in telling if part.is_session]
    if sessions and "visit" not in draft.values:
        draft.add({"visit": sessions[0].entry})
    else:
        one_id_a_table = not pairs["table"].duplicated().any()
        _ask_about_repeats(draft, repeats, telling[0] if telling else None, from_name, one_id_a_table)


def _first_equal_table(draft: Draft) -> Ints:
    """For each row, its table, or the first that is the very same. The reader asks about such copies."""
    first: dict[tuple[bytes, str], int] = {}
    grids = [sheet.grid for sheet in draft.rows.sheets]
    numbers = [first.setdefault((grid.file.content, grid.sheet), number) for number, grid in enumerate(grids)]
    return np.array(numbers)[draft.rows.origin.file]


def _ask_about_repeats(
    draft: Draft, repeats: pd.DataFrame, telling: Part | None, from_name: Part | None, one_id_a_table: bool
) -> None:
    """`repeats` has a row for each id (who) and each of the tables that it is in."""
    grids, file = [sheet.grid for sheet in draft.rows.sheets], draft.rows.origin.file
    whole_name = {"source": "file" if len({grid.path.stem for grid in grids}) == len(grids) else "path"}
    apart = telling.entry if telling else whole_name
    options = [
        Option("Visits of one person", changes={"visit": apart}),
        Option("Runs of one visit, in which learning carries on", changes={"run": apart}),
    ]
    if telling and telling.levels <= MOST_GROUPS and "condition" not in draft.values:
        levels = listed(sorted(set(telling.values)))
        for rule, label in REPEATED_IDS.items():
            options.append(
                Option(label, levels, {"condition": telling.entry, "design": {"repeated_ids": rule}})
            )
    heights = np.bincount(file, minlength=len(grids))[repeats["table"]]
    longest_first = repeats.assign(height=heights).sort_values("height", ascending=False, kind="stable")
    shorter = longest_first[longest_first["who"].duplicated()]
    if one_id_a_table:
        own = from_name.entry if from_name and from_name.levels == len(grids) else whole_name
        # Where the files' names are ids too, and nothing else sets them apart, the ids inside are wrong.
        is_likely = (
            from_name
            and from_name.levels == len(grids)
            and len(repeats) < 0.8 * len(grids)
            and not DATE.search(grids[0].name)
        )
        options.insert(
            0 if is_likely else len(options),
            Option("Different people: each file is one person", changes={"participant": own}),
        )
        exclude = [glob.escape(grids[table].name) for table in shorter["table"]]
        false_starts = Option(
            "False starts: keep each person's longest file", changes={"files": {"exclude": exclude}}
        )
        are_likely = shorter["height"].median() < 0.6 * heights.max()
        options.insert(0 if are_likely else len(options), false_starts)

    elif not any("repeated_ids" in option.changes.get("design", {}) for option in options):
        afresh = {"condition": whole_name, "design": {"repeated_ids": "different-people"}}
        options.append(Option("Different people, numbered afresh in each file", changes=afresh))
    example = repeats.loc[repeats["who"] == repeats["who"].iloc[0], "table"]
    text = (
        f"One id is in several files, such as {listed((grids[n].name for n in example), 3)}. What are they?"
    )
    changes = draft.interview.choose("repeated-files", text, options)
    for name in changes.keys() & {"participant", "visit"}:
        draft.values.pop(name, None)
    draft.add(changes)
    if "files" in changes:
        draft.keep(~np.isin(file, shorter["table"]))


def _numbers_run_on(draft: Draft, who: Ints) -> bool:
    """Whether each person's trial numbers carry on from one file to the next."""
    for column in draft.columns:
        if column.suggests("trial") == 3 and np.isnan(column.numbers).mean() < 0.2:
            trials = pd.DataFrame({"who": who, "file": draft.rows.origin.file, "trial": column.numbers})
            return not trials.dropna().drop_duplicates().duplicated(["who", "trial"]).any()
    return False


def groups_in_names(varying: list[Part], person: Ints, table: Ints) -> Part | None:
    """Such as 12_Control.csv and 13_Experimental.csv, or folders of patients and controls.

    `person` and `table` number them for each row.
    """
    for one in varying:
        sizes = pd.Series(one.values).value_counts()
        is_words = all(re.search(r"[^\W\d_]{2}", value) for value in sizes.index)
        if is_words and not one.is_session and len(sizes) <= 4 and sizes.min() >= 2:
            group = pd.factorize(np.array(one.values))[0][table]
            if pd.Series(group).groupby(person).nunique().max() == 1 and person.max() + 1 >= 2 * len(sizes):
                return one
    return None
