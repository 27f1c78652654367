"""Where things are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries app.py, pages/, stan/ and data/ inside the package; a checkout has them beside it.
ROOT = _PACKAGE if (_PACKAGE / "app.py").exists() else _PACKAGE.parent
STAN = ROOT / "stan"


def home() -> Path:
    """The user's data sets and fits."""
    folder = os.environ.get("MFWM_HOME") or platformdirs.user_data_dir("mfwm", False)
    return Path(folder).expanduser().resolve()


def cache() -> Path:
    """CmdStan, compiled models and downloads: all that can be fetched or built again."""
    folder = os.environ.get("MFWM_CACHE") or platformdirs.user_cache_dir("mfwm", False)
    return Path(folder).expanduser().resolve()
