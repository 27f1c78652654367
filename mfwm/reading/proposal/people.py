"""Finds who played, in which visit and condition, and a table of the participants."""

import glob
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mfwm.errors import listed
from mfwm.reading.cells import NO_VALUE
from mfwm.reading.covariates import matching_rows
from mfwm.reading.grids import Grid
from mfwm.reading.proposal import names, words
from mfwm.reading.proposal.columns import Column, tidied
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.names import Part
from mfwm.reading.questions import Option
from mfwm.reading.rows import Rows, Sheet
from mfwm.trials.table import Ints

SHORTEST_RUN = 10  # rows that a participant, visit or block has at the least, on average
MOST_GROUPS = 6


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
    if not column and from_name.pattern not in (names.BIDS_PERSON, names.PERSON):
        column = _unnamed_id(draft)
    if column and column.levels == 1 and from_name.levels > 1:  # a default that nobody changed
        column = None
    draft.add({"participant": _entry(draft, column) if column else from_name.entry})
    person = draft.numbered("participant")
    for one in draft.columns:
        is_long = one.levels > 1 and _stretches(one) <= len(one.blank) / SHORTEST_RUN
        is_sorted_by_trial = one.levels > 1 and column is not None and _stretches(column) > len(one.blank) / 2
        if one is not column and (is_long or is_sorted_by_trial) and (entry := _entry(draft, one)):
            if one.suggests("visit") and "visit" not in draft.values and _most_values_in(one, person) > 1:
                draft.add({"visit": entry})
            elif one.suggests("condition") and one.levels <= MOST_GROUPS:
                draft.values.setdefault("condition", entry)
    others = [one for one in varying if column or not _same_split(one.values, from_name.values)]
    _settle_repeats(draft, others, from_name if column else None)
    if "condition" not in draft.values:
        _groups_in_names(draft, others, person)


def _same_split(first: list[str], second: list[str]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def _named_id(draft: Draft) -> Column | None:
    found = [column for column in draft.columns if column.suggests("participant") and _entry(draft, column)]
    found = [column for column in found if column.levels <= len(column.blank) / 5]
    strongest = max((column.suggests("participant") for column in found if column.levels > 1), default=0)
    found = [column for column in found if column.suggests("participant") >= strongest]
    found.sort(key=lambda column: (-column.levels, "private" not in column.words))
    if len(found) > 1 and 1 < found[1].levels < 0.7 * found[0].levels and "private" not in found[0].words:
        options = [column.option() for column in found]
        return found[draft.interview.ask("participant", "Which column is the participant?", options)]
    return found[0] if found else None


def _unnamed_id(draft: Draft) -> Column | None:
    """A column that cuts the tables into long stretches, each with a value of its own."""
    rows, tables = len(draft.rows.index), len(draft.rows.sheets)
    other_things = (
        words.VISIT | words.BLOCK | words.SCREEN | words.PROBABILITY | {"condition", "group", "age"}
    )
    long = [
        column
        for column in draft.columns
        if tables < column.levels <= _stretches(column) <= rows / 20
        and _stretches(column) <= 4 * column.levels
        and column.blank.mean() < 0.02
        and not column.words & other_things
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
    rivals = [
        column
        for column in long
        if max(3, best.levels / 4) <= column.levels < best.levels and _stretches(column) == column.levels
    ]
    may_be_blocks = best.levels <= 8 * tables and (tables > 1 or rows / best.levels < 100)
    if _stretches(best) == best.levels and not rivals and not may_be_blocks:
        return best
    candidates = [best, *rivals][:4]
    options = [Option(column.label, listed(column.counts, 6)) for column in candidates]
    answer = draft.interview.ask(
        "participant", "Which column is the participant?", [*options, Option("None: each file is one person")]
    )
    return candidates[answer] if answer < len(candidates) else None


def _settle_repeats(draft: Draft, varying: list[Part], from_name: Part | None) -> None:
    """Where one id is in several tables, finds what tells them apart."""
    sheets, file = draft.rows.sheets, draft.rows.origin.file
    first_of_its_content: dict[tuple[bytes, str], int] = {}
    same_as = [
        first_of_its_content.setdefault((s.grid.file.content, s.grid.sheet), n) for n, s in enumerate(sheets)
    ]
    who = draft.numbered("participant", "visit", "condition")
    pairs = pd.DataFrame({"who": who, "table": np.array(same_as)[file]}).drop_duplicates()
    repeats = pairs[pairs["who"].duplicated(keep=False)]
    if repeats.empty or _numbers_run_on(draft, who):
        return
    telling = [
        one
        for one in varying
        if not repeats.assign(table=[one.values[t] for t in repeats["table"]]).duplicated().any()
    ]
    sessions = [one for one in telling if one.is_session]
    if sessions and "visit" not in draft.values:
        draft.add({"visit": sessions[0].entry})
        return
    clash = repeats[repeats["who"] == repeats["who"].iloc[0]]["table"]
    text = (
        f"One id is in several files, such as {listed((sheets[table].grid.name for table in clash), 3)}. "
        "What are they?"
    )
    whole = (
        {"source": "path"} if len({s.grid.path.stem for s in sheets}) < len(sheets) else {"source": "file"}
    )
    options = [Option("Visits of one person", changes={"visit": telling[0].entry if telling else whole})]
    if telling and telling[0].levels <= MOST_GROUPS and "condition" not in draft.values:
        levels = listed(sorted(set(telling[0].values)))
        for label, rule in (
            ("Conditions that one person did", "same-person"),
            ("Different people, numbered afresh in each group", "different-people"),
        ):
            options.append(
                Option(label, levels, {"condition": telling[0].entry, "design": {"repeated_ids": rule}})
            )
    if not pairs["table"].duplicated().any():
        own = from_name.entry if from_name and from_name.levels == len(sheets) else whole
        options.append(Option("Different people: each file is one person", changes={"participant": own}))
        heights = np.bincount(file, minlength=len(sheets))[repeats["table"]]
        shorter = repeats.assign(height=heights).sort_values("height", ascending=False, kind="stable")
        shorter = shorter[shorter["who"].duplicated()]
        exclude = [glob.escape(sheets[table].grid.name) for table in shorter["table"]]
        restart = Option(
            "False starts: keep each person's longest file", changes={"files": {"exclude": exclude}}
        )
        options.insert(0 if shorter["height"].median() < 0.6 * heights.max() else len(options), restart)
    changes = draft.interview.choose("repeated-files", text, options)
    for name in ("participant", "visit"):
        if name in changes:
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


def _groups_in_names(draft: Draft, varying: list[Part], person: Ints) -> None:
    """Such as 12_Control.csv and 13_Experimental.csv, or folders of patients and controls."""
    for one in varying:
        sizes = pd.Series(one.values).value_counts()
        is_words = all(re.search(r"[^\W\d_]{2}", value) for value in sizes.index)
        if is_words and not one.is_session and len(sizes) <= 4 and sizes.min() >= 2:
            group = pd.factorize(np.array(one.values))[0][draft.rows.origin.file]
            if pd.Series(group).groupby(person).nunique().max() == 1 and person.max() + 1 >= 2 * len(sizes):
                draft.add({"condition": one.entry})
                return


def participants_table(grids: Sequence[Grid], ids: list[str], has_visits: bool) -> dict[str, Any] | None:
    """The layout's section for the table, among `grids`, that has a row for most of these participants."""
    best, best_merit = None, (False, 0.0, 0)
    for grid in grids:
        if not grid.header or grid.height > 30 * len(ids) + 1000:
            continue
        rows = Rows.of([Sheet(grid, grid.table_start[0] + 1, grid.header)])
        usable = [name for name in rows.names if not rows.is_ambiguous(name)]
        visits = [name for name in usable if has_visits and words.suggests(words.words_of(name), "visit")]
        is_named = bool(
            re.search(
                r"partic|subj|demog|info|ages?\b|report|covar|group", grid.name.rpartition("/")[2].lower()
            )
        )
        for name in usable[:20] if len(rows.index) else []:
            cells = rows.column(name)
            known = cells.take(~cells.among(NO_VALUE)).counts()
            by_visit = len(known) > 0 and known.max() > 1
            if by_visit and not (
                visits
                and not pd.MultiIndex.from_arrays([cells.code, rows.column(visits[0]).code])[
                    ~cells.blank
                ].has_duplicates
            ):
                continue
            share = float(np.mean(matching_rows(list(known.index), ids) >= 0))
            # Small numbers are in any table, so they count only under a name that says that they are ids.
            is_id = words.suggests(words.words_of(name), "participant") or (is_named and name == usable[0])
            if share < 0.5 or not (is_id or all(len(one) > 3 for one in ids)):
                continue
            keys = [name, *visits[:1]] if by_visit else [name]
            columns = [
                other
                for other in usable
                if other not in keys and len(tidied(rows.column(other)).counts()) > 1
            ]
            if columns and (merit := (is_named, share, -len(columns) // 50)) > best_merit:
                file = glob.escape(grid.name.rpartition("/")[2])
                best_merit = merit
                best = {
                    "file": file,
                    "id": name,
                    "visit": visits[0] if by_visit else "",
                    "columns": columns[:4],
                    "optional": True,
                }
    return best
