"""Compiles a rule's kernel, once, into the user's cache."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from mfwm import paths
from mfwm.engine import scratch, toolchain
from mfwm.errors import MfwmError
from mfwm.progress import Progress, silent
from mfwm.settings import digest_of

FRAME = ("kernel.hpp", "call.hpp", "pieces.hpp")
FLAGS = ["-std=c++17", "-O3", "-ffp-contract=fast", "-fno-math-errno", "-fPIC", "-shared"]
if os.name == "nt":  # Python loads the library too, and doesn't look on PATH for the compiler's own DLLs
    FLAGS.append("-static")
INSTRUCTIONS = {
    4: [],
    8: ["-mavx2", "-mfma"],
    16: ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"],
}  # by lanes
SUFFIX = ".dll" if os.name == "nt" else ".so"


def library(source: str, lanes: int, progress: Progress = silent) -> Path:
    frame = {name: (paths.STAN / name).read_text(encoding="utf-8") for name in FRAME}
    flags = [*FLAGS, *INSTRUCTIONS[lanes], f"-DLANES={lanes}"]
    target = paths.cache() / "programs" / f"kernel-{digest_of(source, frame, flags, sys.platform)}{SUFFIX}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        progress("Compiling the learning rule (once)", 0, setup=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _compile(source, frame, flags, toolchain.ensure(progress), target)
    return target


def _compile(
    source: str, frame: dict[str, str], flags: list[str], cmdstan: toolchain.CmdStan, target: Path
) -> None:
    """With the compiler that CmdStan's makefile would take."""
    environment = cmdstan.environment()
    usual = "clang++" if sys.platform == "darwin" else "g++"
    compiler, *options = shlex.split(environment.get("CXX") or usual, posix=os.name != "nt")
    with scratch.folder() as folder:
        for name, text in {**frame, "rule.cpp": source}.items():
            (folder / name).write_text(text, encoding="utf-8")
        command = [cmdstan.tool(compiler), *options, *flags, "rule.cpp", "-o", f"rule{SUFFIX}"]
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode:
            raise MfwmError(
                "The learning rule could not be compiled. Check that there is free disk, and try again. The "
                f"compiler said: {done.stderr.decode(errors='replace')[:1500]}"
            )
        # Copied under another name first, so that a half-copied library is never loaded.
        Path(shutil.copy(folder / f"rule{SUFFIX}", target.with_suffix(".partial"))).replace(target)
