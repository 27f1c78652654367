"""How much disk each thing takes, and how to clear all but the data sets."""

import os
import shutil
import time
from pathlib import Path

from mfwm import paths
from mfwm.store import archive, datasets

ABANDONED_SECONDS = 3600


def places() -> dict[str, list[Path]]:
    """What can be made again."""
    home, cache = paths.home(), paths.cache()
    return {
        "Stored fits": [home / "fits"],
        "Planning runs": [home / "plans" / "runs"],
        "Toolchain and compiled models": [cache / "toolchain", cache / "packages", cache / "programs"],
    }


def size(folders: list[Path]) -> int:
    total = 0
    for folder in folders:
        for parent, _, files in os.walk(folder):
            for name in files:
                try:
                    total += Path(parent, name).lstat().st_size
                except FileNotFoundError:
                    continue
    return total


def clear(name: str) -> None:
    for folder in places()[name]:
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
