"""Tables that are added to a stored data set.

Files are read in the order of their names, so the order in which tables arrived is written into theirs.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from mfwm.reading.files import File

FOLDER = "added later"


def arrival(name: str) -> int:
    """0 for the files that a data set began with, 1 for the first tables that were added, and so on."""
    found = re.match(rf"{FOLDER} ([0-9]{{1,9}})/", name)
    return int(found[1]) if found else 0


def as_later(new: Iterable[File], old: Sequence[File]) -> list[File]:
    number = max((arrival(file.name) for file in old), default=0) + 1
    return [File(f"{FOLDER} {number}/{file.name}", file.content) for file in new]


def named_apart(new: Iterable[File], taken: Iterable[str]) -> list[File]:
    """A second ages.csv becomes "ages (2).csv", so that a layout can tell the two apart."""
    names, files = {PurePosixPath(name).name.casefold() for name in taken}, []
    for file in new:
        stem, dot, suffixes = PurePosixPath(file.name).name.partition(".")
        name, number = stem + dot + suffixes, 1
        while name.casefold() in names:
            number += 1
            name = f"{stem} ({number}){dot}{suffixes}"
        names.add(name.casefold())
        files.append(File(name, file.content))
    return files
