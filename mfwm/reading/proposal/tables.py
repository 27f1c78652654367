"""Sorts the files' tables into sets of one shape, since only one set holds the trials."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import Any

from mfwm.errors import listed
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Files, heading, name_matches
from mfwm.reading.proposal.words import says_practice
from mfwm.reading.questions import Interview, Option
from mfwm.reading.rows import Account, Rows, Sheet, filled_rows, find_header

FEWEST_ROWS = 8
SET_ASIDE = re.compile(r"pilot|exclu|debug|discard|unusable|rejected", re.I)
PRACTICE_WORDS = ["practice", "practise", "prac", "tutorial", "training", "train", "demo", "instruct", "warm"]


@dataclass(eq=False)
class Family:
    """Tables with much the same column names, or with none and the same width."""

    headings: frozenset[str]
    width: int
    grids: list[Grid] = field(default_factory=list)

    def suits(self, grid: Grid, headings: frozenset[str]) -> bool:
        if not headings or not self.headings:
            return headings == self.headings and grid.width == self.width
        if grid.file.suffix != self.grids[0].file.suffix:  # programs often save each session in two forms
            return False
        if headings != self.headings and grid.height < 0.1 * self.grids[0].height:  # a summary, more likely
            return False
        return len(headings & self.headings) >= 0.6 * len(headings | self.headings)

    @property
    def height(self) -> int:
        return sum(grid.height for grid in self.grids)

    @property
    def files(self) -> dict[str, Any]:
        """As a layout finds them."""
        return {} if self.headings else {"header": False, "width": self.width}

    @cached_property
    def rows(self) -> Rows:
        sheets = []
        for grid in self.grids:
            if grid.header:
                sheets.append(Sheet(grid, grid.table_start[0] + 1, grid.header))
            else:
                sheets.append(find_header(grid, Files(header=False), [])[0])
        named = [name for name in self.grids[0].header if name and not Rows.of(sheets).is_ambiguous(name)]
        return filled_rows(sheets, bool(named), named[:3], Account())

    def option(self) -> Option:
        first = self.grids[0]
        label = first.name if len(self.grids) == 1 else f"{first.name} and {len(self.grids) - 1:,} like it"
        return Option(label, listed(filter(None, first.header), 10) or f"{self.width} columns without names")


def families(grids: Sequence[Grid]) -> list[Family]:
    """Those with most rows first."""
    found: list[Family] = []
    for grid in sorted(grids, key=lambda grid: -grid.height):
        if len(grid.columns) >= 3 and grid.height > grid.table_start[0] + 1:
            headings = frozenset(heading(name) for name in grid.header if name)
            family = next((family for family in found[:200] if family.suits(grid, headings)), None)
            if family is None:
                found.append(family := Family(headings, grid.width))
            family.grids.append(grid)
    position = {grid: number for number, grid in enumerate(grids)}
    for family in found:
        family.grids.sort(key=position.__getitem__)
    found = [family for family in found if max(grid.height for grid in family.grids) >= FEWEST_ROWS]
    return sorted(found, key=lambda family: -family.height)


def single_and_merged(grids: Sequence[Grid]) -> tuple[Family, Family] | None:
    """Many tables, and a far longer one with much the same columns."""
    found = families(grids)
    many = max(found, key=lambda family: (len(family.grids) >= 3, family.height), default=None)
    if many is None or len(many.grids) < 3:
        return None
    usual = median(grid.height for grid in many.grids)
    long = [
        grid
        for family in found
        for grid in family.grids
        if grid.height > 2.5 * usual and len(family.headings & many.headings) > len(many.headings) / 2
    ]
    single = [grid for grid in many.grids if grid not in long]
    return (Family(many.headings, many.width, single), families(long)[0]) if long else None


def lookalikes(grids: Sequence[Grid], family: Family) -> list[Grid]:
    """Tables about as long as the family's, whose names differ from theirs only in a number or an id."""

    def form(grid: Grid) -> str:
        return re.sub(r"[A-Z0-9]{8,}|[a-f0-9]{8,}|[0-9]+", "#", grid.name)

    forms, usual = set(map(form, family.grids)), median(grid.height for grid in family.grids)
    return [grid for grid in grids if form(grid) in forms and grid.height > usual / 2]


def _common_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    return first[: next((place for place, letter in enumerate(first) if letter != last[place]), None)]


def wildcards(unwanted: Sequence[Grid], wanted: Sequence[Grid]) -> list[str]:
    """Patterns that match all of `unwanted` and none of `wanted`, general enough for the next batch."""
    patterns: list[str] = []
    names = [grid.path.name for grid in unwanted]
    ending = _common_start([name[::-1] for name in names])[::-1].lstrip("0123456789")
    for grid in unwanted:
        if name_matches(grid.name, patterns):
            continue
        guesses = [f"*{word}*" for word in PRACTICE_WORDS] + [f"*{word}*/*" for word in PRACTICE_WORDS]
        if len(unwanted) > 1:
            guesses += [f"*{glob.escape(ending)}", f"*#{glob.escape(grid.sheet.partition('(')[0])}*"]
        guesses += [glob.escape(grid.name.rpartition("/")[2]), glob.escape(grid.name)]
        for guess in guesses:
            if name_matches(grid.name, [guess]) and not any(name_matches(g.name, [guess]) for g in wanted):
                patterns.append(guess)
                break
    return patterns


def set_aside(grids: Sequence[Grid], interview: Interview) -> list[Grid]:
    """Trial files that the lab has marked as no part of the study, if the user agrees."""
    for family in families(grids)[:1]:
        marked = [grid for grid in family.grids if SET_ASIDE.search(grid.name)]
        if 0 < len(marked) < len(family.grids):
            text = f"Do the files such as {listed((grid.name for grid in marked), 3)} belong to the study?"
            if not interview.ask("set-aside", text, [Option("No, leave them out"), Option("Yes, read them")]):
                return marked
    return []


def practice_tables(grids: Sequence[Grid], interview: Interview) -> list[Grid]:
    """Those whose names say so. One as long as the others may be the task itself, after some training."""
    tables = [grid for grid in grids if grid.columns and grid.height >= 3]
    shared = _common_start([grid.name for grid in tables]).rpartition("/")[0]
    named = [grid for grid in tables if says_practice(grid.name[len(shared) :])]
    if not named:
        return []
    for family in families(tables):
        own = [grid for grid in family.grids if grid in named]
        others = [grid.height for grid in family.grids if grid not in named]
        if own and others and median(grid.height for grid in own) > 0.7 * median(others):
            text = f"Are the files named like {own[0].name} practice? They are about as long as the others."
            if interview.ask(
                "practice-files", text, [Option("Yes, leave them out"), Option("No, read them")]
            ):
                named = [grid for grid in named if grid not in own]
            break
    rest = [grid for grid in tables if grid not in named]
    return named if any(grid.height >= 2 * FEWEST_ROWS for grid in rest) else []
