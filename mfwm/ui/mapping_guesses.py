"""What changes in a layout when a column is given a meaning, with a first guess at its values."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.reading.cells import folded
from mfwm.reading.files import natural_order
from mfwm.reading.layout import heading, is_reserved
from mfwm.reading.outcomes import COMMON, NO, RARE, YES
from mfwm.reading.proposal import words
from mfwm.reading.proposal.columns import Column, labels_and_codes
from mfwm.reading.rows import Rows
from mfwm.ui.mapping_form import Form, column_of, stage_names
from mfwm.ui.mapping_sources import Source, has_column, kept_rows, use_at, uses_of
from mfwm.ui.meanings import FLAGS, MEANINGS, TIMES, TWO_LABELS
from mfwm.ui.upload import Path

Changes = dict[Path, Any]
LONGEST_SECONDS = 60  # times that are usually longer are in ms
MOST_STAGES = 8
# Among a trial's rows that have a value, the one that usually holds a meaning.
FIRST, SECOND, LAST = 0, 1, -1
USUAL_ROW = {
    **dict.fromkeys(["initial_state", "choice", "key", "forced", "rt1"], FIRST),
    **dict.fromkeys(["final_state", "second_choice", "second_forced", "rt2"], SECOND),
    "reward": LAST,
}


def stage_of_rows(form: Form, rows: Rows) -> Ints | None:
    """Each row's place in its trial, from 0, if a trial has several rows."""
    column, trial = form.get(("stages", "column")), form.get(("trial", "column"), [""])[0]
    if column and has_column(rows, column) and (stages := stage_names(form)):
        return np.select([rows.column(column).like(stage) for stage in stages], range(len(stages)), -1)
    if "stages" in form.values and not column and has_column(rows, trial):
        number = pd.Series(rows.column(trial).code)
        return number.groupby(number.diff().ne(0).cumsum()).cumcount().to_numpy()
    return None


def rows_at(form: Form, rows: Rows, stage: int | str | None) -> Rows:
    """Those of one stage, which is given by its number or by a name."""
    if isinstance(stage, str):
        holds_it = [folded([stage])[0] in folded(names) for names in stage_names(form)]
        stage = holds_it.index(True) + 1 if any(holds_it) else None
    place = stage_of_rows(form, rows) if stage else None
    if stage and place is not None and (place == stage - 1).any():
        return rows.take(place == stage - 1)
    return rows


def _stage(form: Form, rows: Rows, meaning: str, column: str) -> int | None:
    if meaning not in USUAL_ROW or (place := stage_of_rows(form, rows)) is None:
        return None
    counts = np.bincount(place[(place >= 0) & ~column_of(rows, column).blank], minlength=1)
    filled = np.flatnonzero(counts > counts.max() / 2)
    return int(filled[USUAL_ROW[meaning]]) + 1 if len(filled) > 1 else None


def _responses(column: Column) -> tuple[list[str], list[str]]:
    """The values that are responses, and the codes for none."""
    for wanted in (2, 4):
        if (found := labels_and_codes(column, wanted)) and not found[2]:
            return found[0], found[1]
    codes = [value for value in column.counts if words.says_no_response(value)]
    return sorted((value for value in column.counts if value not in codes), key=natural_order), codes


def _yes(meaning: str, column: Column, values: list[str]) -> list[str]:
    """Which of the values say rewarded, common, missed or forced."""
    commonest = max(values, key=column.counts.__getitem__)
    unusual = [value for value in values if value != commonest]
    if meaning == "reward":
        wins = [value for value in values if not words.LOSSES.search(value.lower())]
        named = [value for value in wins if words.WINS.search(value.lower())]
        return wins if len(wins) < len(values) else named or wins[-1:]
    if meaning == "common":
        return [value for value in values if value.lower() in COMMON] or [commonest]
    if named := [value for value in values if "forced" in value.lower() and "forced" in meaning]:
        unusual = named
    # One column may mark both kinds of forced trial, the first before the second.
    return {"forced": unusual[:1], "second_forced": unusual[-1:]}.get(meaning, unusual)


def _values(meaning: str, column: Column) -> dict[str, Any]:
    values, codes = _responses(column)
    if meaning in TIMES:
        times = column.numbers[~np.isnan(column.numbers)]
        is_ms = len(times) and np.median(times) > LONGEST_SECONDS
        said = [value for value in column.counts if words.says_no_response(value)]
        return {"unit": "ms" if is_ms else "s", "missing": said}
    if meaning == "final_state" and len(values) == 4:  # the second choice, with two options in each state
        return {"missing": codes, "labels": dict(zip(values, "AABB", strict=True))}
    if meaning in TWO_LABELS:
        return {"missing": codes}
    if meaning == "reward" and len(values) > 2 and column.cells.numeric[~column.blank].mean() > 0.5:
        return {"amounts": True, "missing": [code for code in codes if words.says_no_response(code)]}
    if meaning in ("missed", "forced", "second_forced"):  # here a code for no response is one more value
        values, codes = sorted(column.counts, key=natural_order), []
    if meaning not in FLAGS or not values:
        return {}
    if len(values) == 1 and values[0].lower() in [*YES, *NO, *COMMON, *RARE]:
        return {"missing": codes}
    yes = _yes(meaning, column, values)
    return {"missing": codes, "yes": yes, "no": [value for value in values if value not in yes]}


def _entry(form: Form, rows: Rows, meaning: str, source: Source) -> dict[str, Any]:
    if source.kind != "column":
        return source.entry
    rows = kept_rows(form, rows)
    stage = _stage(form, rows, meaning, source.text)
    column = column_of(rows_at(form, rows, stage), source.text)
    return source.entry | ({"stage": stage} if stage else {}) | _values(meaning, column)


def with_stages(form: Form, rows: Rows, stages: dict[str, Any] | None) -> Changes:
    """The meanings' rows are guessed anew, since their values may differ from row to row."""
    after = Form(form.upload)
    after.values.pop("stages", None)
    after.values |= {} if stages is None else {"stages": stages}
    changes: Changes = {("stages",): stages}
    for meaning in MEANINGS:
        columns = form.get((meaning, "column"), [])
        if len(columns) == 1 and has_column(rows, columns[0]) and _stage(after, rows, meaning, columns[0]):
            changes[meaning,] = _entry(after, rows, meaning, Source("column", columns[0]))
        elif form.get((meaning, "stage")):
            changes[meaning, "stage"] = None
    return changes


def _stages(column: Column) -> dict[str, Any]:
    """The values that come about once a trial, in the order in which they first do."""
    most = max(column.counts.values(), default=0)
    seen = column.cells.values[pd.unique(column.cells.code)]
    usual = [value for value in seen if column.counts.get(value, 0) > most / 2]
    return {"column": column.name, "order": [[value] for value in usual[:MOST_STAGES]]}


def _payoffs(form: Form, rows: Rows, name: str) -> dict[str, list[str]]:
    """Columns whose names differ only in their numbers are taken together."""
    given = form.get(("reward_probabilities",), {})
    columns = [*(column for state in given.values() for column in state), name]
    alike = [other for other in rows.names if re.sub(r"\d", "", other) == re.sub(r"\d", "", name)]
    if len(columns) > 4 or not given:
        columns = alike if len(alike) in (2, 4) else [name]
    first, second = given if len(given) == 2 else ("first", "second")
    each = 1 if len(columns) <= 2 else 2
    return {first: columns[:each], second: columns[each:]}


def _moderator_name(form: Form, source: Source) -> str:
    name = f"column {source.text}" if source.text.isdecimal() else source.title
    while is_reserved(name) or name in form.get(("moderators",), {}):
        name += " 2"
    return name


def taking(form: Form, rows: Rows, source: Source, use: str) -> Changes:
    """Gives the column a use. One that another column had moves here."""
    if use in MEANINGS:
        return {(use,): _entry(form, rows, use, source)}
    if use == "moderators":
        return {(use, _moderator_name(form, source)): source.entry}
    if use == "reward_probabilities":
        return {(use,): _payoffs(form, rows, source.text)}
    if use == "stages":
        return with_stages(form, rows, _stages(column_of(kept_rows(form, rows), source.text)))
    values = list(column_of(rows, source.text).counts)  # the commonest first
    practice = [value for value in values if words.says_practice(value)]
    if use == "keep":
        return {("rows", use, source.text): [value for value in values if value not in practice][:1]}
    return {("rows", use, source.text): practice or (values[1:] if len(values) == 2 else [])}


def giving_up(form: Form, rows: Rows, source: Source, path: Path) -> Changes:
    if path == ("stages",):
        return with_stages(form, rows, None)
    if use_at(path) in (*MEANINGS, "moderators"):
        joined = [name for name in form.get((*path, "column"), []) if heading(name) != heading(source.text)]
        if joined:
            return {(*path, "column"): joined}
    return {path: None}


def replacing(form: Form, rows: Rows, source: Source, use: str | None) -> Changes:
    """Makes `use` the column's only one."""
    held = uses_of(form, source)
    given_up: Changes = {}
    for path in held:
        if use_at(path) != use:
            given_up |= giving_up(form, rows, source, path)
    taken = taking(form, rows, source, use) if use and use not in map(use_at, held) else {}
    return given_up | {path: value for path, value in taken.items() if path[:1] not in held}
