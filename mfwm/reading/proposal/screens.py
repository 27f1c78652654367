"""Finds the rows that hold the task: not practice or instructions, and perhaps several rows a trial."""

import glob
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.errors import InputError
from mfwm.reading.cells import fold
from mfwm.reading.layout import Stages
from mfwm.reading.outcomes import NO, YES
from mfwm.reading.proposal import words
from mfwm.reading.proposal.columns import FEW, Column, Trials, is_code, tidied
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.questions import Option
from mfwm.reading.stages import Joined

SAMPLE = 6_000  # rows in which a cycle is looked for
FEWEST_IN_CYCLE = 0.2  # of all rows; a quiz's pages come round too


def drop_marked_practice(draft: Draft) -> None:
    """Leaves out the rows that a column calls practice."""
    for name in [column.name for column in draft.columns]:
        column = next(column for column in draft.columns if column.name == name)
        values = _practice_values(column)
        rows = ~column.blank if values == ["*"] else column.cells.among(values)
        if (
            not rows.any()
            or rows.all()
            or (values == ["*"] and (draft.rows.column(name).like(values) != rows).any())
        ):
            continue
        unit = draft.units()
        nothing_else = (np.bincount(unit, ~rows) == 0)[unit]  # as in a group that was given some training
        is_instruction = all("instruct" in value.lower() for value in values)
        if nothing_else.mean() > 0.15 or (rows.mean() > 0.45 and not is_instruction):
            text = (
                f"Are the rows whose {column.label} is {values[0]} practice? They are {rows.mean():.0%} of "
                "all."
            )
            options = [Option("Yes, leave them out"), Option("No, read them")]
            if draft.interview.ask(f"practice-{name}", text, options):
                continue
        draft.add({"rows": {"drop": {name: values}}})
        draft.keep(~rows)


def _practice_values(column: Column) -> list[str]:
    values = list(column.counts)
    short = all(len(value) <= 40 for value in values)
    if column.levels <= 2 * FEW and short and (said := [v for v in values if words.says_practice(v)]):
        return said if column.words & (words.SCREEN | words.BLOCK) or _comes_first(column, said) else []
    if not column.words or not words.says_practice(column.name):
        return []
    if all(fold(value) in [*YES, *NO] for value in values):
        marked = [value for value in values if fold(value) in YES]
        is_plain = all(
            word in ("is", "trial", "trials", "block", "phase", "mode", "flag", "round")
            or words.says_practice(word)
            for word in column.words
        )
        return marked if is_plain else []
    is_loop = bool(column.words & {"this", "trial", "trials"}) and column.blank.mean() > 0.6
    return ["*"] if is_loop and _comes_first(column, None) else []  # PsychoPy's counter of a practice loop


def _comes_first(column: Column, values: list[str] | None) -> bool:
    """Whether the rows with these values, or with any, lie together rather than among the others."""
    marked = ~column.blank if values is None else column.cells.among(values)[~column.blank]
    return bool(np.count_nonzero(np.diff(marked)) <= max(2, 0.8 * marked.sum()))


@dataclass(frozen=True)
class Cycle:
    """A column whose values come round in the same order, once a trial."""

    column: Column
    order: list[list[str]]


def find_cycle(draft: Draft) -> Cycle | None:
    unit = draft.units()[:SAMPLE]
    first_rows = np.argsort(unit, kind="stable")
    columns = [column.take(first_rows) for column in draft.columns]
    found = []
    for whole, column in zip(draft.columns, columns, strict=True):
        order = _cyclic_order(column, unit[first_rows]) if 2 <= column.levels <= 4 * FEW else None
        share = column.cells.among(chain(*order)).mean() if order else 0
        if order and share > FEWEST_IN_CYCLE and _rows_differ_by_stage(column, order, columns):
            found.append(Cycle(whole, _with_unseen(order, whole)))

    def merit(cycle: Cycle) -> tuple[bool, int, int]:
        is_named = bool(cycle.column.words & (words.SCREEN | {"trial"}))
        return is_named, len(cycle.order), -cycle.column.levels

    return max(found, key=merit, default=None)


def _with_unseen(order: list[list[str]], column: Column) -> list[list[str]]:
    """Values that only later files use, such as stage1_left beside stage1_right, join their like."""
    known = {value for kind in order for value in kind}
    for value in column.counts:
        alike = [kind for kind in order if len(kind) > 1 and len({v[:-1] for v in [*kind, value]}) == 1]
        if value not in known and len(alike) == 1:
            alike[0].append(value)
    return order


def _cyclic_order(column: Column, unit: Ints) -> list[list[str]] | None:
    code, unit = column.cells.code[~column.blank], unit[~column.blank]
    for anchor in np.argsort(-column.tally)[:4]:
        if column.tally[anchor] < 8:
            break
        cycle = np.cumsum((code == anchor) | (np.diff(unit, prepend=-1) != 0)) - 1
        times = np.zeros((cycle[-1] + 1, len(column.tally)), np.int64)
        np.add.at(times, (cycle, code), 1)
        seen = (times > 0).sum(axis=0)
        once = np.flatnonzero((seen >= 0.05 * len(times)) & ((times > 1).sum(axis=0) <= 0.04 * seen + 1))
        position = np.arange(len(code)) - np.flatnonzero(np.diff(cycle, prepend=-1))[cycle]
        kinds: list[list[int]] = []
        for value in sorted(once.tolist(), key=lambda value: position[code == value].mean()):
            together = (times[:, kinds[-1]].any(axis=1) & (times[:, value] > 0)).sum() if kinds else np.inf
            if together <= 0.02 * seen[value]:  # two names for one stage, such as win and loss
                kinds[-1].append(value)
            else:
                kinds.append([value])
        kinds = [kind for kind in kinds if times[:, kind].any(axis=1).mean() >= 0.7]
        if 2 <= len(kinds) <= 12 and kinds[0][0] == anchor:
            stage = np.select([np.isin(code, kind) for kind in kinds], range(len(kinds)), -1)
            step = np.diff(stage[stage >= 0]) % len(kinds)
            if np.mean(step == 1) >= 0.8:
                first = _first_stage(stage[stage >= 0], unit[stage >= 0], len(kinds))
                return [list(column.cells.values[kind]) for kind in kinds[first:] + kinds[:first]]
    return None


def _first_stage(stage: Ints, unit: Ints, count: int) -> int:
    """The stage with which people's rows begin, not counting a tutorial that repeats one stage."""
    run = np.cumsum((np.diff(stage, prepend=-1) != 0) | (np.diff(unit, prepend=-1) != 0))
    regular = np.bincount(run)[run] < 3
    first_rows = np.unique(unit[regular], return_index=True)[1]
    return int(np.bincount(stage[regular][first_rows], minlength=count).argmax())


def _rows_differ_by_stage(column: Column, order: list[list[str]], columns: list[Column]) -> bool:
    """False for a column that only counts or alternates from one whole trial to the next."""
    stages = [column.cells.among(kind) for kind in order]
    trial = np.cumsum(stages[0])
    inside = np.any(stages, axis=0)
    for other in columns:
        if other is not column and other.levels >= 2:
            varies = [len(np.unique(other.cells.code[rows & ~other.blank])) > 1 for rows in stages]
            changes = np.diff(other.cells.code[inside]) != 0
            same_trial = np.diff(trial[inside]) == 0
            is_repeated = changes[same_trial].mean() < 0.01 and 0.1 < changes[~same_trial].mean() < 0.9
            if (
                any(varies) and not all(varies) and other.tally.max() < 0.98 * other.tally.sum()
            ) or is_repeated:
                return True
    return False


def repeated_trial_number(draft: Draft) -> Column | None:
    """A trial number that several rows in a run share."""
    for column in draft.columns:
        if (column.suggests("trial") or column.words == {"round"}) and column.levels >= 8:
            steps = np.diff(column.numbers[~np.isnan(column.numbers)])
            if len(steps) and 0.45 <= np.mean(steps == 0) <= 0.97 and np.mean(steps[steps != 0] == 1) > 0.7:
                return column
    return None


def keep_trial_screens(draft: Draft) -> None:
    """Leaves out the kinds of screen that never fill some of the columns that trials fill."""
    for name in [column.name for column in draft.columns if column.words & words.SCREEN]:
        column = next(column for column in draft.columns if column.name == name)
        if not 1 <= column.levels <= 2 * FEW or words.suggests(column.words, "common"):
            continue
        others = [other for other in draft.columns if other is not column and other.levels > 1]
        kinds = {value: column.cells.among([value]) for value in column.counts}
        varied = {value: _varied_in(rows, others) for value, rows in kinds.items()}
        main = max(
            kinds,
            key=lambda value: (len(varied[value]) * min(column.counts[value], 20), column.counts[value]),
        )
        responses = [other for other in varied[main] if _changes_often(other)]
        idle = [
            value
            for value, rows in kinds.items()
            if sum(other.blank[rows].all() for other in varied[main]) >= 2
            and sum(other in varied[value] for other in responses) < 3  # or it is another kind of trial
            and not (is_code(value) or value == "-1")
        ]
        if idle and len(varied[main]) >= 3:
            draft.add({"rows": {"drop": {name: idle}}})
            draft.keep(~column.cells.among(idle))


def _changes_often(column: Column) -> bool:
    """As a choice, a state or a reward does."""
    return column.levels <= 6 and np.mean(np.diff(column.cells.code[~column.blank]) != 0) > 0.05


def _varied_in(rows: Bools, columns: list[Column]) -> list[Column]:
    filled = [column for column in columns if column.blank[rows].mean() < 0.5]
    return [column for column in filled if np.ptp(column.cells.code[rows & ~column.blank]) > 0]


def one_row_each(draft: Draft) -> Trials:
    unit = draft.units()
    order = np.argsort(unit, kind="stable")
    for column in draft.columns:  # rows that were shuffled or reversed are put back in order
        if column.suggests("trial") == 3 and not np.isnan(column.numbers).any():
            is_unique = not pd.MultiIndex.from_arrays([unit, column.numbers]).has_duplicates
            if is_unique:
                order = np.lexsort((column.numbers, unit))
    return Trials(draft.columns, unit).take(order)


def joined_rows(draft: Draft, cycle: Cycle | None, number: Column | None) -> Trials | None:
    """A column for each of the files' columns, or one for each stage if its values differ between them."""
    if cycle:
        stages = Stages(column=cycle.column.name, order=cycle.order)
        named = next(column for column in draft.columns if column.name == cycle.column.name)
        draft.keep(named.cells.among([value for kind in cycle.order for value in kind]))
    else:
        assert number
        stages = Stages()
        draft.keep(~np.isnan(number.numbers))
    number = repeated_trial_number(draft)
    unit = draft.units()
    try:
        joined = Joined(draft.rows, stages, unit, number.numbers if number else None)
    except InputError:
        return None
    draft.values["stages"] = stages.model_dump(exclude_defaults=True)
    columns = [staged for column in draft.columns for staged in _by_stage(column, joined)]
    return Trials(columns, pd.factorize(unit[joined.row.max(axis=0)])[0])


def _by_stage(column: Column, joined: Joined) -> list[Column]:
    filled = (joined.row >= 0) & ~column.blank[joined.row]
    holds = tuple(int(stage) for stage in np.flatnonzero(filled.any(axis=1)))
    names = [kind[0] for kind in joined.stages.kinds]
    anywhere = joined.anywhere(column.cells)
    if not (filled & (column.cells.code[joined.row] != anywhere.code)).any():
        said = column.words
        if (
            len(holds) == 1
            and names
            and not said & (words.FIRST | words.SECOND)
            and words.suggests(said, "choice")
        ):
            said |= words.words_of(names[holds[0]]) & (words.FIRST | words.SECOND)
        return [replace(column, cells=anywhere, words=said, filled_in=holds)]
    parts = [
        Column(column.name, tidied(joined.at(column.cells, stage)), filled_in=(stage,)) for stage in holds
    ]
    varied = [part for part in parts if part.levels > 1 or column.words & (words.MISSED | words.VALID)]
    staged = []
    for place, part in enumerate(varied):
        stage = part.filled_in[0]
        said = column.words
        if said and names and column.name != joined.stages.column:
            own = words.words_of(names[stage]) - words.SCREEN
            is_plain = not any(
                words.suggests(said, name) for name in ("choice", "final_state", "reward", "rt1")
            )
            said |= (
                own if is_plain and said & {"value", "code", "data"} else own & (words.FIRST | words.SECOND)
            )
        elif said and names:
            said = words.words_of(names[stage])
        if said and len(varied) == 2 and not said & (words.FIRST | words.SECOND):
            said |= {str(place + 1)}
        staged.append(replace(part, words=said, stage=names[stage] if names else stage + 1))
    return staged


def settle_stages(draft: Draft, used: list[Column], first_is_present: Bools) -> None:
    """Keeps only the stages that hold something, so that a stray fixation is never taken for a trial."""
    order = draft.values.get("stages", {}).get("order")
    if not order:
        return
    needed = {stage for column in used for stage in column.filled_in}
    # Where missed trials have no row for the choice, the row before it is all that shows them.
    alone = ~first_is_present[1:-1] & first_is_present[:-2] & first_is_present[2:]
    if alone.any():
        needed.add(0)
    kinds = [
        [glob.escape(value) if set(value) & set("*?") else value for value in order[stage]]
        for stage in sorted(needed)
    ]
    if len(kinds) > 1:
        draft.values["stages"]["order"] = kinds
        if "trial" not in draft.values and "missed" not in draft.values:
            _add_timeout_rows(draft, kinds[-1])
        return
    draft.add({"rows": {"keep": {draft.values.pop("stages")["column"]: kinds[0]}}})
    for entry in draft.values.values():
        if isinstance(entry, dict):
            entry.pop("stage", None)


def _add_timeout_rows(draft: Draft, last_stage: list[str]) -> None:
    """A row such as "too slow" ends its trial, and may be all that there is of it."""
    stages = draft.values["stages"]
    known = {value for kind in stages["order"] for value in kind}
    written = draft.rows.column(stages["column"]).values  # of the rows that are no stage too
    if marks := [value for value in written if words.says_no_response(value) and value not in known]:
        draft.add(
            {"missed": {"column": [stages["column"]], "stage": last_stage[0], "yes": marks, "no": ["*"]}}
        )
        last_stage += marks


def drop_instructions(draft: Draft, trials: Trials, silent: Bools) -> Bools:
    """Leaves out rows without a response that most people have in the same place, if a column marks them.

    Misses fall anywhere, while instructions and breaks come at the start, at the end or at fixed points.
    """
    nothing, units = np.zeros(len(trials), bool), trials.unit.max() + 1
    if "stages" in draft.values or not silent.any():
        return nothing
    by_unit = pd.Series(trials.unit).groupby(trials.unit)
    is_regular = nothing.copy()
    for place in (by_unit.cumcount().to_numpy(), by_unit.cumcount(ascending=False).to_numpy()):
        is_regular |= silent & (np.bincount(place, silent)[place] > max(2, 0.8 * units))
    marks = {}
    for column in trials.columns if is_regular.any() else []:
        unlike = ~np.isin(column.cells.code, column.cells.code[~silent])
        if unlike[is_regular].all() and column.take(unlike).levels <= FEW:
            marks[column] = unlike
    best = min(marks, key=lambda column: marks[column].sum(), default=None)
    if best is None or is_regular[marks[best]].mean() < 0.9:  # it would take the real misses along
        return nothing
    marked = best.take(marks[best])
    draft.add({"rows": {"drop": {best.name: [*marked.counts, *([""] if marked.blank.any() else [])]}}})
    return marks[best]
