"""Stored fits, and which of them answers a request.

A fit answers if it has the request's data and settings, and the definition and Stan source that the model has
today. One from a study file needs no matching source, since its reader may have no Stan to fit it again.
Any other fit of the data is an earlier one: it can be read and shared, but only under its own description.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

from mfwm.engine import programs
from mfwm.errors import InputError, listed
from mfwm.models.request import Fit, Request, request_key
from mfwm.rules import rule_named
from mfwm.settings import digest_of
from mfwm.store import archive, codec, datasets, formats
from mfwm.store.codec import Identity
from mfwm.trials.dataset import DataSet

NEW_DEFINITION = "The model's rule or priors have changed since it was fitted."
NEW_SOURCE = "The Stan program has changed since it was fitted."


@dataclass(frozen=True)
class Listed:
    """A stored fit as it is offered for reading."""

    title: str
    reason: str  # why it is an earlier fit, which answers no request today; empty if it does answer
    fit: Fit


@dataclass(frozen=True)
class Stored:
    path: Path
    version_on_disk: tuple[int, int]
    identity: Identity
    from_study: bool


@lru_cache(maxsize=4096)
def _identity(path: Path, version_on_disk: tuple[int, int]) -> Identity | None:
    with suppress(InputError), archive.opened(path, "fit", path.name) as stored:
        return codec.read_identity(stored)
    return None


def in_folder(folder: Path, from_study: bool = False) -> Iterator[Stored]:
    for path in sorted(folder.glob("*.zip")):
        with suppress(FileNotFoundError):  # cleared meanwhile
            file = path.stat()
            version = (file.st_mtime_ns, file.st_size)
            if identity := _identity(path, version):
                yield Stored(path, version, identity, from_study)


def _of(data: DataSet) -> Iterator[Stored]:
    """The fits of these data. A study's own come first."""
    found = list(in_folder(data.study_fits_folder, from_study=True)) if data.study_fits_folder else []
    for digest in formats.digests(data):
        found += in_folder(datasets.fits_folder(digest))
    for stored in found:
        if stored.identity.data == formats.digest(data, written_as=stored.identity.format):
            yield stored


@lru_cache(maxsize=128)
def _tables(path: Path, version_on_disk: tuple[int, int]) -> Fit | None:
    with suppress(FileNotFoundError, InputError), archive.opened(path, "fit", path.name) as stored:
        return codec.read_fit(stored)
    return None


def read(stored: Stored, data: DataSet | None = None) -> Fit | None:
    """A damaged fit counts as absent, so it is run again."""
    fit = _tables(stored.path, stored.version_on_disk)
    return formats.described(fit, data, stored.identity.format) if fit else None


def definition_of(request: Request) -> str:
    """Empty if the model's rule isn't on this machine, as when its file stayed with the study's author."""
    try:
        if request.model.rule_name:
            rule_named(request.model.rule_name)
    except InputError:
        return ""
    try:
        return digest_of(request.model.definition(request.data))
    except InputError:
        return "refused"


def model_change(identity: Identity, data: DataSet) -> str:
    """Why a fit's settings ask for another posterior today, or "" if they don't."""
    if reason := identity.superseded or formats.what_changed(identity.model, data, identity.format):
        return reason
    if identity.definition and definition_of(Request(data, identity.model)) not in ("", identity.definition):
        return NEW_DEFINITION
    return ""


def _what_changed(stored: Stored, data: DataSet) -> str:
    """Why it doesn't answer for its own settings today, or "" if it does."""
    identity = stored.identity
    is_current = stored.from_study or identity.source in ("", programs.source_digest(identity.model.program))
    return model_change(identity, data) or ("" if is_current else NEW_SOURCE)


def load(request: Request) -> Fit | None:
    data = request.data
    keys = {request_key(digest, request.model) for digest in formats.digests(data)}
    for stored in _of(data):
        if stored.identity.key in keys and not _what_changed(stored, data) and (fit := read(stored, data)):
            return fit
    return None


def save(request: Request, fit: Fit) -> None:
    identity = Identity(request.data.digest, request.model, definition_of(request), fit.run["source"])
    name = digest_of(identity.key, identity.definition, identity.source)
    archive.write_whole(
        datasets.fits_folder(identity.data) / f"{name}.zip", codec.fit_to_bytes(fit, identity)
    )


def stored_for(data: DataSet) -> list[Fit]:
    """Every fit that `load` would give for these data, whatever its settings and seed."""
    requests = {Request(data, stored.identity.model) for stored in _of(data)}
    return [fit for request in sorted(requests, key=lambda each: repr(each.model)) if (fit := load(request))]


def earlier_for(data: DataSet, even_if_refitted: bool = False) -> list[Listed]:
    """The fits of these data that answer no request today."""
    earlier = []
    for stored in _of(data):
        reason, model = _what_changed(stored, data), stored.identity.model
        if reason == NEW_SOURCE and not even_if_refitted and load(Request(data, model)):
            continue
        if reason and (fit := read(stored, data)):
            earlier.append(Listed(stored.identity.title or model.title, reason, fit))
    return [*earlier, *_of_lost_agents(data)]


def every_fit(data: DataSet, even_if_refitted: bool = False) -> list[Listed]:
    return [
        *(Listed(fit.model.title, "", fit) for fit in stored_for(data)),
        *earlier_for(data, even_if_refitted),
    ]


def _of_lost_agents(data: DataSet) -> Iterator[Listed]:
    """A study's fits of agents that it doesn't hold, and that can't be simulated again."""
    for stored in in_folder(data.study_fits_folder) if data.study_fits_folder else []:
        fit = read(stored) if stored.identity.data != data.digest else None
        if fit and formats.is_of_lost_agents(fit, stored.identity.format, data):
            yield Listed(f"{formats.LOST_AGENTS_TITLE}: {fit.model.title}", formats.LOST_AGENTS_REASON, fit)


def without_data(folders: Iterable[Path]) -> list[Listed]:
    """The fits in these folders, to be read without the data that they were made from."""
    found = []
    for folder in folders:
        for stored in in_folder(folder):
            if fit := read(stored):
                day = date.fromtimestamp(stored.version_on_disk[0] / 1e9)
                conditions = listed(fit.tables["summary"].query("not contrast")["condition"].unique())
                title = f"{stored.identity.title or fit.model.title} ({conditions}; {day})"
                found.append(Listed(title, "The data of this fit are not in the store.", fit))
    return found
