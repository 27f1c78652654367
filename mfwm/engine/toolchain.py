"""Finds a CmdStan, or installs conda-forge's with its C++ compiler into the user's cache."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from mfwm import paths
from mfwm.engine import scratch
from mfwm.errors import MfwmError
from mfwm.progress import Progress
from mfwm.settings import digest_of

OLDEST = (2, 37)
INSTALLS = "2.39.0"


@dataclass(frozen=True)
class CmdStan:
    path: Path
    version: str

    @property
    def ours(self) -> bool:
        return self.path.is_relative_to(prefix())

    def environment(self) -> dict[str, str]:
        """Ours must be activated to compile, or make picks the system's compiler."""
        return dict(_activated(prefix()) if self.ours else os.environ)

    def tool(self, name: str) -> str:
        """The full path of a program in that environment. Windows would search this process's own PATH."""
        return shutil.which(name, path=self.environment().get("PATH")) or name

    def reject(self) -> None:
        """Pass over the user's CmdStan from now on, because it can't compile."""
        _rejection(self.path).parent.mkdir(parents=True, exist_ok=True)
        _rejection(self.path).touch()


def prefix() -> Path:
    return paths.cache() / "toolchain"


@cache
def _activated(toolchain: Path) -> dict[str, str]:
    """Worked out once. Activating an activated environment doubles PATH, past what cmd.exe can hold."""
    from rattler import shell

    windows = sys.platform == "win32"
    others = [part for part in os.get_exec_path() if not Path(part).is_relative_to(toolchain)]
    activation = shell.activate(
        toolchain,
        shell.ActivationVariables(current_path=others),
        shell.Shell.cmd_exe if windows else shell.Shell.bash,
    )
    # Python's path may hold accents, which cmd.exe misreads in a script but not in a variable.
    python = "%ACTIVATING_PYTHON%" if windows else "$ACTIVATING_PYTHON"
    show = f'"{python}" -I -S -c "import json, os; print(json.dumps(dict(os.environ)))"'
    with scratch.folder() as folder:
        script = folder / ("activate.bat" if windows else "activate.sh")
        script.write_text(f"{activation.script}\n{show}\n", encoding="utf-8")
        shown = subprocess.run(
            ["cmd", "/c", str(script)] if windows else ["bash", str(script)],
            env={**os.environ, "PATH": os.pathsep.join(others), "ACTIVATING_PYTHON": sys.executable},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        ).stdout
    environment = json.loads(shown.splitlines()[-1])
    return {**environment, "PATH": os.pathsep.join(dict.fromkeys(environment["PATH"].split(os.pathsep)))}


def _check_apple_tools() -> None:
    """conda-forge's compiler takes the system's headers from Apple's Command Line Tools."""
    if sys.platform != "darwin":
        return
    asked = subprocess.run(["xcode-select", "--print-path"], capture_output=True, text=True, check=False)
    if asked.returncode or not Path(asked.stdout.strip()).is_dir():
        raise MfwmError(
            "Fitting on a Mac needs Apple's Command Line Tools, which are not installed. Run "
            "xcode-select --install in the Terminal, and try again when it has finished. All that needs "
            "no fit works meanwhile."
        )


def _rejection(path: Path) -> Path:
    return paths.cache() / "programs" / f"rejected-{digest_of(str(path))}"


def _inspect(path: Path) -> CmdStan | None:
    if not (path / "makefile").is_file() or not any(path.glob("bin/stanc*")) or _rejection(path).exists():
        return None
    found = re.search(r"CMDSTAN_VERSION := ((\d+)\.(\d+)\S*)", (path / "makefile").read_text())
    return CmdStan(path, found[1]) if found and (int(found[2]), int(found[3])) >= OLDEST else None


def find() -> CmdStan | None:
    """The user's own CmdStan if it is recent enough, else ours if its install finished."""
    candidates = [Path(os.environ["CMDSTAN"])] if os.environ.get("CMDSTAN") else []
    candidates += sorted(Path.home().glob(".cmdstan/cmdstan-*"), reverse=True)
    if (prefix() / "installed").exists():
        candidates += [prefix() / "bin/cmdstan", prefix() / "Library/bin/cmdstan"]
    return next(filter(None, map(_inspect, candidates)), None)


def version() -> str:
    """The version that a fit would run on, so that stored fits are found with no CmdStan installed."""
    return found.version if (found := find()) else INSTALLS


def ensure(progress: Progress) -> CmdStan:
    _check_apple_tools()
    if found := find():
        return found
    paths.make_private(paths.cache())
    progress("Looking for CmdStan on conda-forge", 0, setup=True)
    with FileLock(paths.cache() / "toolchain.lock"):
        if not find():
            shutil.rmtree(prefix(), ignore_errors=True)  # what an interrupted install left
            try:
                asyncio.run(_install(progress))
            except Exception as error:  # rattler's errors share no base class
                raise MfwmError(
                    f"CmdStan could not be installed from conda-forge ({str(error).splitlines()[0]}). Check "
                    "the network and that 1.5 GB of disk is free, then try again; finished downloads are "
                    "kept. Or set CMDSTAN to a CmdStan 2.37 or later. All that needs no fit works "
                    "meanwhile."
                ) from error
            (prefix() / "installed").touch()  # last, so that a partial install is never used
    if found := find():
        return found
    raise MfwmError(
        f"The CmdStan in {prefix()} is damaged. Clear the toolchain on the Storage page and try again."
    )


class _Reporter:
    """Turns rattler's install events into progress by bytes."""

    def __init__(self, sizes: dict[str, int], progress: Progress) -> None:
        self.sizes, self.progress = sizes, progress
        self.packages: dict[int, str] = {}
        self.fetched: dict[str, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self.packages[operation] = package_name
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.fetched[self.packages[download_idx]] = progress
        done, whole = sum(self.fetched.values()), sum(self.sizes.values())
        self.progress(
            f"Fetching CmdStan {INSTALLS} and a C++ compiler from conda-forge ({whole / 1e6:.0f} MB, once)",
            min(done / whole, 1),
            setup=True,
        )

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self.sizes[self.packages[cache_entry]], None)

    def __getattr__(self, event: str) -> Any:
        return lambda *details: 0


async def _install(progress: Progress) -> None:
    import rattler

    downloads = paths.cache() / "packages"
    records = await rattler.solve(
        [os.environ.get("MFWM_CONDA_CHANNEL", "conda-forge")],
        [f"cmdstan =={INSTALLS}"],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    reporter = _Reporter({record.name.normalized: record.size or 0 for record in records}, progress)
    await rattler.install(records, prefix(), cache_dir=downloads, reporter=reporter)
    shutil.rmtree(downloads, ignore_errors=True)
