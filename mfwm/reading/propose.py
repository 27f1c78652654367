"""Proposes a layout for files that no known one fits. The user confirms or corrects it."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mfwm.errors import InputError
from mfwm.reading.cells import NO_VALUE, folded
from mfwm.reading.fields import USUAL_STAGE
from mfwm.reading.files import natural_order
from mfwm.reading.grids import NUMBER, Grid
from mfwm.reading.layout import Files, from_values
from mfwm.reading.outcomes import COMMON, NO, RARE, YES
from mfwm.reading.read import read_grids
from mfwm.reading.rows import Rows, find_header, reason_to_skip

FEW = 12  # a column with more values than this holds no labels
NOT_THE_TASK = "practi[cs]e|tutorial|training|demo|instruct|config|warm"
MISSED_CODES = [
    "-1",
    "-9",
    "-99",
    "-999",
    "99",
    "999",
    "timeout",
    "missed",
    "miss",
    "slow",
    "no_response",
    "0",
]
_1, _2 = (
    r"(1|first|s1|stage_?1|step_?1|level_?1|1st)(_stage|_step)?",
    r"(2|second|s2|stage_?2|step_?2|level_?2|2nd)(_stage|_step)?",
)
_CHOSEN = r"(choice|(chosen|selected|picked)(_stim\w*)?|stim\w*_(chosen|selected)|stim(ulus)?|action|ch|c|a)"
_KEY = r"(resp(onse)?|key(_press)?|button|side)"
_TIME = r"(rt|reaction_?time|response_?time|latency)"
# Column names for each meaning, the likeliest first.
NAMES = {
    "participant": [
        r"(participant|subj(ect)?|sub|ppt?|pid|worker|prolific|sid)_?(id|pid|nr|no|num(ber)?|code)?",
        "id",
    ],
    "condition": [r"cond(ition)?|group|treatment|drug|arm"],
    "visit": [r"visit|session|sess|day|wave|measurement|time_?point"],
    "trial": [r"trial(_?(n|no|nr|num|number|id|count))?|n_?trial|t"],
    "initial_state": [r"(init(ial)?|start|first)_?state|state_?1|s1"],
    "choice": [
        f"{_CHOSEN}_?{_1}|{_1}_?{_CHOSEN}",
        _CHOSEN,
        r".*(choice|chosen).*",
        f"{_KEY}_?{_1}|{_1}_?{_KEY}",
        _KEY,
    ],
    "final_state": [f"(final|end)_?state|state_?{_2}|{_2}_?state|s2|planet|destination", r"state|.*state.*"],
    "second_choice": [f"{_CHOSEN}_?{_2}|{_2}_?{_CHOSEN}", f"{_KEY}_?{_2}|{_2}_?{_KEY}"],
    "common": [r"(is_?)?(common|rare|uncommon)|trans(ition)?(_?type)?", r".*(transition|common).*"],
    "reward": [
        r"reward(ed)?|rew|rw|r|win|won|money|points|payoff|coins?|gold|treasure",
        r"outcome|feedback|.*reward.*",
    ],
    "best_state": [r"(best|better)_?state"],
    "missed": [r"(is_?)?(missed|miss|slow|too_slow|timeout|timed_out|aborted)"],
    "rt1": [f"{_TIME}_?{_1}(_m?s)?|{_1}_?{_TIME}(_m?s)?", f"{_TIME}(_m?s)?"],
    "rt2": [f"{_TIME}_?{_2}(_m?s)?|{_2}_?{_TIME}(_m?s)?"],
}
LABELLED = ["condition", "choice", "final_state", "second_choice", "common", "reward", "best_state", "missed"]


def _words(name: str) -> str:
    return re.sub(r"[\s_.-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Preview:
    """The rows of the files that look like the task's, before any meaning is given to them."""

    rows: Rows
    stages: dict[str, Any] | None = None

    @classmethod
    def of(cls, grids: Sequence[Grid], files: Files) -> Self:
        tables = [grid for grid in grids if grid.columns and not reason_to_skip(grid, files)]
        if not tables:
            raise InputError("No file is left that holds a table.")
        main = max(tables, key=lambda grid: grid.height * len(grid.columns))
        header = list(main.rows(main.table_start[0] + 1))[-1]
        needed = [name for name in header if name] if files.header else ["1", "2", "3", "4"]
        found = [find_header(grid, files, needed) for grid in tables]
        sheets = [
            sheet
            for sheet, lacking in found
            if len(lacking) < len(needed) / 2 and sheet.start < sheet.grid.height
        ]
        if not sheets:
            raise InputError(
                f"{main.name}: no row of column names was found. Say whether the files have a header."
            )
        return cls(Rows.of(sheets))

    def keeping(self, column: str, values: list[str]) -> Self:
        return replace(self, rows=self.rows.take(self.rows.column(column).like(values)))

    def counts(self, column: str, stage: int | None = None) -> pd.Series:
        """How often each value occurs, the commonest first; in one stage's rows if there are two."""
        cells = self.rows.column(column)
        if self.stages:
            wanted = [*self.stages["first"] * (stage != 2), *self.stages["second"] * (stage != 1)]
            cells = cells.take(self.rows.column(self.stages["column"]).like(wanted))
        cells = cells.blanked(cells.among(NO_VALUE))
        return (cells.one_spelling() if len(cells.values) < 1000 else cells).counts()

    def values(self, column: str, stage: int | None = None) -> list[str]:
        return sorted(self.counts(column, stage).index[: 4 * FEW], key=natural_order)

    def head(self, count: int = 30) -> pd.DataFrame:
        rows = self.rows.take(np.arange(min(count, len(self.rows.index))))
        return pd.DataFrame(
            {name: cells.values[cells.code] for name in rows.names for cells in [rows.column(name)]}
        )

    def name_parts(self) -> dict[str, dict[str, str]]:
        """Ways to take a value from the files' names: a description with an example, and its layout entry."""
        grid = self.rows.sheets[0].grid
        ways = {
            f"file name ({grid.path.stem})": {"source": "file"},
            f"folder name ({grid.path.parent.name})": {"source": "folder"},
        }
        for source, text, cut in (("file", grid.path.stem, "_ -"), ("path", str(grid.path.parent), "/")):
            parts = re.findall(f"[^{cut}]+", text)
            for place, part in enumerate(parts[:6] if len(parts) > 1 else []):
                pattern = f"^(?:[^{cut}]+[{cut}]+){{{place}}}([^{cut}]+)"
                ways[f"part {place + 1} of the {'file name' if source == 'file' else 'folders'} ({part})"] = {
                    "source": source,
                    "pattern": pattern,
                }
        return ways | ({f"sheet name ({grid.sheet})": {"source": "sheet"}} if grid.sheet else {})


def name_patterns(grids: Sequence[Grid]) -> list[str]:
    """A wildcard for each word that some, but not all, of the files or their folders have in their names."""
    tables = [grid for grid in grids if grid.columns or grid.damage]
    words = Counter(
        f"*{word}*"
        for grid in tables
        for word in set(re.findall(r"[a-z]{3,}", grid.name.rpartition("/")[2].lower()))
    )
    words.update(f"{folder}/*" for grid in tables for folder in set(grid.path.parent.parts))
    return [pattern for pattern, count in words.most_common(200) if count < len(tables)]


def preamble_marks(grids: Sequence[Grid]) -> list[str]:
    """Cells from the rows just above the table, the nearest first, that might mark where the trials start."""
    main = max(grids, key=lambda grid: grid.height * len(grid.columns))
    above = list(main.rows(main.table_start[0]))[::-1] if main.columns else []
    return list(dict.fromkeys(cell for row in above for cell in row if cell and not NUMBER.fullmatch(cell)))[
        :40
    ]


def propose_files(grids: Sequence[Grid]) -> Files:
    exclude = [pattern for pattern in name_patterns(grids) if re.search(NOT_THE_TASK, pattern.lower())]
    main = max(grids, key=lambda grid: grid.height * len(grid.columns))
    return Files(exclude=exclude, header=main.table_start[1])


def propose_values(name: str, counts: pd.Series) -> dict[str, Any]:
    """What a column's values mean, given how often each occurs."""
    values = dict(zip(folded(counts.index), counts.index, strict=True))
    if name in ("rt1", "rt2"):
        times = pd.to_numeric(list(counts.index.str.replace(",", ".")), errors="coerce")
        return {
            "unit": "ms" if np.mean(times > 60) > 0.5 else "s",
            "missing": [values["0"]] if "0" in values else [],
        }
    missing: list[str] = []
    for code in MISSED_CODES:
        if code in values and len(values) > 2 and (code != "0" or len(values) % 2):
            missing.append(values.pop(code))
    if name == "common":
        said = [[text for key, text in values.items() if key in words] for words in (COMMON, RARE)]
        by_count = list(values.values())
        yes, no = said if any(said) else (by_count[:1], by_count[1:2])  # the commoner is common
        return {"yes": yes, "no": no, "missing": missing}
    if name in ("reward", "missed"):
        nothing = [*NO, "-1", "loss", "lose", "unrewarded", "no_reward", "nothing"]
        no = [text for key, text in values.items() if key in nothing]
        yes = [text for key, text in values.items() if key in YES or (no and key not in nothing)]
        return {"yes": yes, "no": no, "missing": missing}
    if name == "final_state" and len(values) == 4:  # two options in each state, numbered on
        ordered = sorted(values.values(), key=natural_order)
        return {"missing": missing, "labels": dict(zip(ordered, "AABB", strict=True))}
    return {"missing": missing} if name in ("choice", "final_state", "second_choice") else {}


def _named(preview: Preview, name: str, taken: set[str]) -> list[str]:
    """Columns whose name and number of values suit a meaning, the likeliest first."""
    found = [
        column
        for pattern in NAMES[name]
        for column in preview.rows.names
        if column not in taken and re.fullmatch(pattern, _words(column))
    ]
    return [
        column
        for column in dict.fromkeys(found)
        if 0 < len(preview.counts(column)) <= (FEW if name in LABELLED else np.inf)
    ]


def _propose_stages(preview: Preview) -> dict[str, Any] | None:
    for column in preview.rows.names:
        if (
            re.search("stage|step|level|phase|part|screen|event|type", _words(column))
            and len(preview.counts(column)) <= FEW
        ):
            first, second = (
                [
                    value
                    for value in preview.values(column)
                    if re.fullmatch(f"(choice_?|resp\\w*_?)?{stage}(_?choice)?", _words(value))
                ]
                for stage in (_1, _2)
            )
            code = preview.rows.column(column)
            marks = code.among(second)[code.among([*first, *second])]
            if first and second and np.mean(marks[1:] != marks[:-1]) > 0.7:
                return {"column": column, "first": first, "second": second}
    return None


def _propose_keep(preview: Preview) -> dict[str, list[str]]:
    for column in preview.rows.names:
        counts = preview.counts(column)
        if not 1 < len(counts) <= FEW:
            continue
        real = [value for value in counts.index if not re.search(NOT_THE_TASK, value.lower())]
        if 0 < len(real) < len(counts):
            return {column: real}
        if re.search(NOT_THE_TASK, _words(column)) and len(real) == 2:  # a flag, and most rows are the task's
            return {column: real[:1]}
    return {}


def propose(grids: Sequence[Grid], files: Files) -> dict[str, Any]:
    """A layout's values, which may be incomplete."""
    preview = Preview.of(grids, files)
    values: dict[str, Any] = {"files": files.model_dump(exclude_defaults=True)}
    if stages := _propose_stages(preview):
        values["stages"], preview = stages, replace(preview, stages=stages)
    values["rows"] = {"keep": _propose_keep(preview)}
    for column, kept in values["rows"]["keep"].items():
        preview = preview.keeping(column, kept)

    def entry(name: str, column: str) -> dict[str, Any]:
        return {"column": [column], **propose_values(name, preview.counts(column, USUAL_STAGE.get(name)))}

    taken = {*values["rows"]["keep"], *([stages["column"]] if stages else [])}
    other_choices: list[str] = []
    for name in sorted(NAMES, key=lambda name: name not in ("second_choice", "best_state", "rt2")):
        if found := _named(preview, name, taken):
            values[name] = entry(name, found[0])
            taken.add(found[0])
            other_choices = found[1:] if name == "choice" else other_choices
    # In two rows, one column serves both stages.
    for first, second in (("choice", "second_choice"), ("rt1", "rt2")):
        if (
            stages
            and first in values
            and second not in values
            and len(preview.counts(values[first]["column"][0], 2)) > 1
        ):
            values[second] = entry(second, values[first]["column"][0])
    if "final_state" not in values and "second_choice" in values:
        implied = entry("final_state", values["second_choice"]["column"][0])
        values |= {"final_state": implied} if "labels" in implied else {}
    values.setdefault("participant", {"source": "file"})
    # Of two columns that could be the choice, one is often the key: take one whose transitions make sense.
    for column in [*values.get("choice", {}).get("column", []), *other_choices] if other_choices else []:
        with suppress(InputError):
            candidate = values | {"choice": entry("choice", column)}
            read_grids(
                [sheet.grid for sheet in preview.rows.sheets[:10]], from_values(candidate, "the proposal")
            )
            return candidate
    return values
