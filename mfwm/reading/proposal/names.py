"""The parts of files' names that may be an id, a session or a group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mfwm.reading.fields import name_of
from mfwm.reading.grids import Grid

SESSION_WORD = "ses|sess|session|day|visit|wave|run|block|part|week|time|timepoint"
SESSION = re.compile(rf"({SESSION_WORD})[-_ ]?\w{{1,2}}|pre|post|baseline|follow-?up|(re)?test", re.I)
SITTING = re.compile(r"(ses|session|day|visit|wave)[-_ ]?\d|pre|post|baseline|follow[-_ ]?up ?\d?", re.I)
SHORT_SESSION = re.compile(r"[tvds]\d", re.I)
DATE = re.compile(
    r"(19|20)\d\d[-_.]?(\d\d|[A-Z][a-z]{2})[-_.]?\d\d([-_ T]?\d\d[\dh:._-]*)?|\d\d-\d\d-(19|20)\d\d"
    r"|\d?\d-?(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-?(19|20)\d\d"
)
PERSON = r"(?:^|[^a-z])((?:sub(?:j|ject)?|participant)[-_ ]?[a-z]{0,4}[0-9][a-z0-9]*|sub-[a-z0-9]+)"
BIDS_PERSON = r"(?:^|[_/])(sub-[a-z0-9]+)"
BIDS_SITTINGS = [r"(?:^|_)ses-([a-z0-9]+)", r"(?:^|_)run-([0-9]+)", r"(?:^|_)(ses-[a-z0-9]+_.*run-[0-9]+)"]


@dataclass(frozen=True)
class Part:
    """A way to take a value from each table's name."""

    source: str
    pattern: str
    values: list[str]
    is_session: bool = False

    @property
    def levels(self) -> int:
        return len(set(self.values))

    @property
    def entry(self) -> dict[str, Any]:
        return {"source": self.source, "pattern": self.pattern}

    @property
    def label(self) -> str:
        whole = "folder name" if self.source == "path" else f"{self.source} name"
        return f"part of the {whole}" if self.pattern and self.source != "path" else f"the {whole}"


def part(grids: Sequence[Grid], source: str, pattern: str = "", is_session: bool = False) -> Part | None:
    """None unless every name has it."""
    names = [name_of(grid, source) for grid in grids]
    if pattern:
        names = [found[1] if (found := re.search(pattern, name, re.I)) else "" for name in names]
    return Part(source, pattern, names, is_session) if all(names) else None


def _word(place: int) -> str:
    return rf"^[_ -]*(?:[^_ -]+[_ -]+){{{place}}}([^_ -]+)" if place else r"^[_ -]*([^_ -]+)"


def parts(grids: Sequence[Grid]) -> list[Part]:
    """All that vary between the tables, dates apart."""
    found = [part(grids, "file", pattern, is_session=True) for pattern in BIDS_SITTINGS]
    stems = [grid.path.stem for grid in grids]
    undated = [DATE.sub(lambda date: re.sub(r"[^_ -]", "#", date[0]), stem) for stem in stems]
    split = [re.findall(r"[^_ -]+", stem) for stem in undated]
    if len({sum("#" not in word for word in name) for name in split}) == 1:
        for place in range(min(map(len, split))):
            if not any("#" in name[place] for name in split):
                after_keyword = place > 0 and all(
                    re.fullmatch(SESSION_WORD, name[place - 1], re.I) for name in split
                )
                found += _split_further(grids, _word(place), after_keyword)
    else:
        found.append(part(grids, "file", r"([^_ -]*[0-9][^_ -]*)"))
        found.append(part(grids, "file", rf"(?:^|[_ -])((?:{SESSION_WORD})[-_ ]?[0-9]+)", is_session=True))
    found.append(part(grids, "folder"))
    found += [part(grids, "path", rf"([^/]+)/(?:[^/]+/){{{up}}}[^/]*$") for up in (1, 2)]
    # A MATLAB array of arrays, as in data(2)(14), has people and then their visits.
    if visits := part(grids, "sheet", r"\)\((\d+)\)$", is_session=True):
        found += [part(grids, "sheet", r"\((\d+)\)\(\d+\)$"), visits]
    else:
        found.append(part(grids, "sheet"))
    varying = [found for found in found if found and found.levels > 1]
    stamps = [one for one in varying if all(re.fullmatch(r"[0-9.]{8,}", value) for value in one.values)]
    if any(
        re.search("[0-9]", one.values[0]) and not _is_session(one, False)
        for one in varying
        if one not in stamps
    ):
        varying = [one for one in varying if one not in stamps]
    most = max((one.levels for one in varying), default=0)
    return [Part(one.source, one.pattern, one.values, _is_session(one, one.levels < most)) for one in varying]


def _split_further(grids: Sequence[Grid], pattern: str, is_session: bool) -> list[Part | None]:
    """s01a and s01b, or s01day1 and s01day2, may be one person twice."""
    whole = part(grids, "file", pattern, is_session)
    start = pattern.removesuffix("([^_ -]+)")
    head = part(grids, "file", start + r"([a-z]*[0-9]+)[a-z]+[0-9]?(?:[_ -]|$)")
    tail = part(grids, "file", start + r"[a-z]*[0-9]+([a-z]+[0-9]?)(?:[_ -]|$)")
    return (
        [head, tail]
        if whole and head and tail and head.levels < whole.levels and tail.levels <= 4
        else [whole]
    )


def _is_session(one: Part, short_will_do: bool) -> bool:
    def says_so(value: str) -> bool:
        return bool(SESSION.fullmatch(value) or (short_will_do and SHORT_SESSION.fullmatch(value)))

    return one.is_session or all(map(says_so, one.values))


def identity(grids: Sequence[Grid], varying: list[Part]) -> Part:
    """The part that is most likely the participant."""
    free = [one for one in varying if not one.is_session]
    likeliest = max(free, key=lambda one: one.levels, default=None)
    for one in free[::-1]:  # a number that comes first and repeats is an id, and what follows it a stamp
        is_numbered = one.source == "file" and all(re.search("[0-9]", value) for value in one.values)
        if (
            likeliest
            and likeliest.source == "file"
            and is_numbered
            and one.levels >= max(3, likeliest.levels / 3)
        ):
            likeliest = one
    for source, pattern in (("file", BIDS_PERSON), ("path", BIDS_PERSON), ("file", PERSON)):
        if (keyed := part(grids, source, pattern)) and (keyed.levels > 1 or not free):
            merges = any(
                one.levels < keyed.levels
                and keyed.values[0].startswith(one.values[0])
                and one.values[0][-1].isdecimal()
                for one in free
            )
            if not merges or pattern == BIDS_PERSON:
                return keyed
    if likeliest:
        return likeliest
    whole = part(grids, "file") or part(grids, "path")
    assert whole
    if not varying:
        return whole
    # Only the session varies, so this is one person.
    first_word = part(grids, "file", _word(0))
    return first_word if first_word and first_word.levels == 1 else part(grids, "folder") or whole
