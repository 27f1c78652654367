"""How much disk each thing takes, and how to clear all but the data sets."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mfwm import paths
from mfwm.store import archive, datasets

ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Place:
    name: str
    meaning: str
    after_clearing: str
    folders: list[Path]


def fits() -> Place:
    return Place(
        "Stored fits",
        "The results of Stan, kept so that pages open at once.",
        "Running fits are stopped, and each fit is run again when it is next needed. Earlier fits, whose "
        "models have changed since, can't be run again.",
        [paths.home() / "fits"],
    )


def planning_runs() -> Place:
    return Place(
        "Planning runs",
        "The simulated studies behind your plans.",
        "Running plans are stopped. The plans themselves stay, and can be run again.",
        [paths.home() / "plans" / "runs"],
    )


def stan() -> Place:
    return Place(
        "Stan and compiled models",
        "CmdStan, its C++ compiler, and the programs that they built.",
        "Running fits and plans are stopped. The next new fit fetches Stan again, which needs the network.",
        [paths.cache() / name for name in ("toolchain", "packages", "programs")],
    )


def unclaimed_fits() -> list[Path]:
    """The folders of fits that belong to no data set in the store, such as those that commands made."""
    claimed = [entry.fit_folders() for entry in datasets.listing()[0]]
    return sorted(set(paths.home().glob("fits/*")).difference(*claimed))


def size(folders: Iterable[Path]) -> int:
    total = 0
    for folder in folders:
        for parent, _, files in os.walk(folder):
            for name in files:
                with suppress(FileNotFoundError):
                    total += os.lstat(f"{parent}/{name}").st_size
    return total


def in_words(folders: Iterable[Path]) -> str:
    megabytes = size(folders) / 1e6
    return f"{megabytes:.1f} MB" if megabytes < 1000 else f"{megabytes / 1000:.1f} GB"


def clear(folders: Iterable[Path]) -> None:
    for folder in folders:
        (folder / "installed").unlink(missing_ok=True)  # first, so that half a toolchain is never used
        shutil.rmtree(folder, ignore_errors=True)


def sweep() -> None:
    """Removes what a killed process left half-written."""
    for folder in (datasets.root(), paths.home() / "fits", paths.home() / "plans"):
        for path in list(folder.rglob(f"*{archive.PARTIAL}")):
            if path.exists() and time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink(missing_ok=True)
