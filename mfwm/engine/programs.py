"""Compiles Stan programs, once, into the user's cache."""

import os
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from filelock import FileLock

from mfwm import paths
from mfwm.engine import scratch, toolchain
from mfwm.errors import MfwmError
from mfwm.models.model import Program
from mfwm.progress import Progress, silent
from mfwm.settings import digest_of
from mfwm.store import formats

STANC_FLAGS = "--O1 --allow-undefined"
COMPILE_SECONDS = 45  # typical; it only paces the progress bar
SUFFIX = ".exe" if os.name == "nt" else ""


@cache
def _text_digest(program: Program) -> str:
    return digest_of(*((paths.STAN / name).read_text(encoding="utf-8") for name in program.files))


def source_digest(program: Program) -> str:
    """What a fit knows its program by."""
    return formats.SAME_POSTERIORS.get(_text_digest(program), _text_digest(program))


def executable(program: Program, progress: Progress = silent) -> tuple[Path, toolchain.CmdStan]:
    """The compiled program and the CmdStan that built it, installing and compiling as needed."""
    cmdstan = toolchain.ensure(progress)
    key = digest_of(_text_digest(program), STANC_FLAGS, None, str(cmdstan.path), cmdstan.version)
    target = paths.cache() / "programs" / f"{Path(program.stan_file).stem}-{key}{SUFFIX}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        progress("Compiling the Stan model (once)", 0, setup=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists() and (failure := _compile(program, cmdstan, target, progress)):
                if cmdstan.ours or "No space left" in failure:
                    raise MfwmError(
                        "The Stan model could not be compiled. Check that there is free disk and memory, "
                        "then try again, or clear the toolchain on the Storage page. The compiler said: "
                        f"{failure}"
                    )
                cmdstan.reject()
                return executable(program, progress)
    return target, cmdstan


def _compile(program: Program, cmdstan: toolchain.CmdStan, target: Path, progress: Progress) -> str | None:
    """Returns the end of make's output if it failed.

    cmdstanpy's own call would change this process's directory and environment, which other threads share.
    """
    environment = cmdstan.environment()
    with scratch.folder() as folder:
        for file in program.files:
            shutil.copy(paths.STAN / file, folder)
        built = folder / (Path(program.stan_file).stem + SUFFIX)
        command = [cmdstan.tool(environment.get("MAKE", "make")), built.as_posix()]
        command.append(f"STANCFLAGS={STANC_FLAGS} --include-paths={folder.as_posix()}")
        header = folder / "user_header.hpp"
        header.write_text(f'#include "{program.header}"\n' if program.header else "")
        command.append(f"USER_HEADER={header.as_posix()}")
        if sys.platform == "linux":  # before glibc 2.34, dlopen has a library of its own
            environment["LDLIBS"] = f"{environment.get('LDLIBS', '')} -ldl"
        started = time.monotonic()
        log = folder / "make.log"
        try:
            with (
                log.open("w") as out,
                subprocess.Popen(command, cwd=cmdstan.path, env=environment, stdout=out, stderr=out) as make,
            ):
                while make.poll() is None:
                    time.sleep(0.2)
                    progress(
                        "Compiling the Stan model (once)",
                        min((time.monotonic() - started) / COMPILE_SECONDS, 0.95),
                        setup=True,
                    )
        except FileNotFoundError:
            return "make is not installed"
        if make.returncode:
            return log.read_text(errors="replace")[-1500:]
        # Copied under another name first, so that a half-copied program is never run.
        Path(shutil.copy(built, target.with_suffix(".partial"))).replace(target)
    return None
