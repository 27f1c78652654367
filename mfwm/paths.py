"""Where things are."""

import hashlib
import os
import re
import sys
from contextlib import suppress
from functools import cache as once
from pathlib import Path

import platformdirs

from mfwm.errors import MfwmError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries app.py, pages/, stan/ and data/ inside the package; a checkout has them beside it.
ROOT = _PACKAGE if (_PACKAGE / "app.py").exists() else _PACKAGE.parent
STAN = ROOT / "stan"
STORE_FOLDERS = {"datasets", "fits", "layouts", "locks", "plans", "rules"}
OWNER_ONLY = 0o700


def home() -> Path:
    """The user's data sets and fits."""
    name = os.environ.get("MFWM_HOME") or platformdirs.user_data_dir("mfwm", False)
    folder = Path(name).expanduser().resolve()
    _close_to_others(folder)
    return folder


@once
def _close_to_others(store: Path) -> None:
    """A store may be found readable by every account. A folder that also holds other things stays open."""
    with suppress(OSError):  # there is no store yet, or it is on a disk that has no permissions
        present = {path.name for path in store.iterdir()}
        for name in present & STORE_FOLDERS:
            (store / name).chmod(OWNER_ONLY)
        if present <= STORE_FOLDERS:
            store.chmod(OWNER_ONLY)


def make_private(folder: Path) -> Path:
    """Makes the folder, and any parents that it lacks, for this account alone."""
    for level in [*reversed(folder.parents), folder]:
        if not level.is_dir():
            level.mkdir(OWNER_ONLY, exist_ok=True)
    return folder


def cache() -> Path:
    """CmdStan, compiled models and downloads: all that can be fetched or built again.

    make can't build under a path such as C:\\Users\\Jane Doe, so such a cache moves to a plain name.
    """
    name = os.environ.get("MFWM_CACHE") or platformdirs.user_cache_dir("mfwm", False)
    folder = Path(name).expanduser().resolve()
    return folder if is_plain(folder) else _plain_stand_in(folder)


def is_plain(folder: Path) -> bool:
    """Whether make and Stan can take this path. On Windows they can't take accents either."""
    if sys.platform == "win32":
        return bool(re.fullmatch(r"[\w./\\:+@-]+", str(folder), re.ASCII))
    return bool(re.fullmatch(r"[\w./+@-]+", str(folder)))


def _open_to_all() -> list[str]:
    """The folders in which any account may make its own, those that last longest first."""
    if sys.platform == "win32":
        return [os.environ[name] for name in ("PROGRAMDATA", "PUBLIC") if name in os.environ]
    return ["/Users/Shared", "/var/tmp", "/tmp"]


def _plain_stand_in(wanted: Path) -> Path:
    name = "mfwm-" + hashlib.sha256(os.fsencode(wanted)).hexdigest()[:10]
    for parent in _open_to_all():
        folder = Path(parent).resolve() / name
        with suppress(OSError):
            if is_plain(folder):
                folder.mkdir(OWNER_ONLY, exist_ok=True)
                if is_ours(folder):  # programs are run from it, so one that another account made won't do
                    return folder
    raise MfwmError(
        f"Stan can't be built under {wanted}, because of the spaces or punctuation in its name, and no "
        "other folder could be made. Set MFWM_CACHE to a folder with a plain name and try again."
    )


def is_ours(folder: Path) -> bool:
    if folder.is_symlink():
        return False
    return not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid()
