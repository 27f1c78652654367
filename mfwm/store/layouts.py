"""The layouts that the user has confirmed, kept for the next upload."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mfwm import paths
from mfwm.errors import InputError
from mfwm.reading.layout import Layout, built_in, from_toml
from mfwm.settings import digest_of
from mfwm.store import archive


def root() -> Path:
    return paths.home() / "layouts"


def saved() -> dict[str, Layout]:
    found = {}
    for file in sorted(root().glob("*.toml")):
        with suppress(InputError):  # edited by hand and broken; loading it by hand says how
            found[file.name] = from_toml(file.read_bytes(), file.name)
    return found


def save(layout: Layout) -> None:
    if layout not in [*built_in().values(), *saved().values()]:
        stem = re.sub(r"\W+", "-", layout.name).strip("-")[:60]
        archive.write_whole(
            root() / f"{stem}-{digest_of(layout.to_toml())[:4]}.toml", layout.to_toml().encode()
        )


def remove(file_name: str) -> None:
    """`file_name` is a key of `saved()`. Data sets keep their own record of their layout."""
    (root() / Path(file_name).name).unlink(missing_ok=True)


def release(toml: str, still_used: Iterable[str]) -> None:
    """Removes the saved layout of a data set that is going, unless another data set was read by it."""
    if toml and toml not in still_used:
        with suppress(InputError):
            going = from_toml(toml.encode(), "The data set's layout")
            for file_name, layout in saved().items():
                if layout == going:
                    remove(file_name)
