"""Stored fits: fits/<data digest>/<digest of the request, the Stan source and the CmdStan version>.zip."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from mfwm import paths
from mfwm.engine import programs, toolchain
from mfwm.models.request import Fit, Request
from mfwm.settings import digest_of
from mfwm.store import archive, codec
from mfwm.trials.dataset import DataSet


def root() -> Path:
    return paths.home() / "fits"


def _folder(data: DataSet) -> Path:
    return root() / data.digest[:32]


def location(request: Request, cmdstan_version: str) -> Path:
    model = request.model
    recipe = (
        programs.source_digest(model.program),
        [asdict(effort) for effort in model.efforts],
        cmdstan_version,
    )
    return _folder(request.data) / f"{digest_of(request.key, *recipe)}.zip"


@lru_cache(maxsize=64)
def _read(path: Path, version_on_disk: tuple[int, int]) -> Fit:
    with archive.opened(path, "fit", path.name) as stored:
        return codec.read_fit(stored)


def read(path: Path) -> Fit | None:
    """A damaged fit counts as absent, so it is run again."""
    with suppress(FileNotFoundError, archive.DamagedError):
        return _read(path, (path.stat().st_mtime_ns, path.stat().st_size))
    return None


def load(request: Request) -> Fit | None:
    if request.data.shelf and (fit := read(request.data.shelf / f"{request.key}.zip")):
        return fit
    return read(location(request, toolchain.version()))


def save(request: Request, fit: Fit) -> None:
    archive.write_whole(
        location(request, fit.run["versions"]["CmdStan"]), codec.fit_to_bytes(fit, request.data.digest)
    )


def stored_for(data: DataSet) -> Iterator[Fit]:
    """Every fit that `load` would give for this data."""
    files = [*_folder(data).glob("*.zip"), *(data.shelf.glob("*.zip") if data.shelf else [])]
    models = {fit.model for path in files if (fit := read(path))}
    return filter(None, (load(Request(data, model)) for model in sorted(models, key=repr)))
