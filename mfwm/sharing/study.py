"""A study file: one data set with its settings and fits, to be opened anywhere without Stan.

It holds only JSON and tables. Nothing in it is run, and no name in it becomes a path.
"""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from mfwm.analysis import registry
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.stays.compare import Compare
from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.models.request import Fit, Request
from mfwm.reading.files import MAX_BYTES
from mfwm.sharing.shared import Shared
from mfwm.store import archive, codec, datasets, formats
from mfwm.store.archive import Archive
from mfwm.store.codec import Identity
from mfwm.store.datasets import About, Entry, Held, Kept
from mfwm.trials import exclusions

SUFFIX = ".mfwm"
Members = dict[str, pd.DataFrame | bytes]


def _fit_file(request: Request, fit: Fit) -> bytes:
    return codec.fit_to_bytes(
        fit, Identity(request.data.digest, request.model, results.definition_of(request))
    )


def _packed(held: Held, about: About, fits: list[bytes], members: Members) -> bytes:
    manifest, tables = codec.data_contents(held.stored)
    members = {**tables, "left_out": held.left_out, **members}
    members |= {f"fits/{number}.zip": fit for number, fit in enumerate(fits)}
    return archive.to_bytes("study", {**manifest, "about": about.model_dump(mode="json")}, members)


def to_bytes(shared: Shared, originals: bytes | None = None) -> bytes:
    """`originals` is `Entry.originals()`. An anonymous study never holds them.

    Each other data set that a comparison shows is a study file within it.
    """
    shared.check_whole()
    fits = dict(shared.fits)
    members: Members = {}
    for key, held in shared.others.items():
        theirs = [
            _fit_file(request, fit)
            for request, fit in fits.items()
            if request.data.digest == held.analysed.digest
        ]
        members[f"others/{key}"] = _packed(held, held.about.but(kept=()), theirs, {})
    elsewhere = {held.analysed.digest for held in shared.others.values()} - {shared.data.digest}
    fits |= {
        Request(shared.data, each.fit.model): each.fit for each in shared.further_fits if not each.reason
    }
    own = [_fit_file(request, fit) for request, fit in fits.items() if request.data.digest not in elsewhere]
    for each in filter(lambda listed: listed.reason, shared.further_fits):
        identity = Identity(shared.data.digest, each.fit.model, superseded=each.reason, title=each.title)
        own.append(codec.fit_to_bytes(each.fit, identity))
    if originals and not shared.anonymous:
        members["originals.zip"] = originals
    return _packed(shared.own, shared.about, own, members)


@dataclass(frozen=True)
class Study:
    held: Held
    files: dict[str, bytes]  # under names of our making, never the file's own
    others: dict[str, "Study"]  # by the ids under which its comparisons know them

    @property
    def fits(self) -> int:
        own = sum(name.startswith("fits/") and name.endswith(".zip") for name in self.files)
        return own + sum(other.fits for other in self.others.values())

    def add_to_store(self) -> Entry:
        ids = {key: other.add_to_store().id for key, other in self.others.items()}
        about = self.held.about.but(kept=[_pointed_at(kept, ids) for kept in self.held.about.kept])
        return datasets.save(self.held.stored, about, self.held.left_out, self.files)

    def with_fits_in(self, folder: Path) -> Held:
        """It finds its fits in a temporary folder, with nothing added to the store."""
        for name, content in self.files.items():
            if name.startswith("fits/"):
                archive.write_whole(folder / name, content)
        stored = replace(
            self.held.stored,
            name=self.held.about.name,
            subjects=self.held.about.subjects,
            study_fits_folder=folder / "fits",
        )
        return replace(self.held, stored=stored)


def _pointed_at(kept: Kept, ids: dict[str, str]) -> Kept:
    """A comparison under the ids that its data sets have here. It never reaches one of the reader's own."""
    if kept.settings.get("kind") != "compare":
        return kept
    settings: dict[str, Any] = Compare.checked(**kept.settings).model_dump(mode="json")
    for panel in [*settings["beside"], settings["baseline"]]:
        if panel and panel["data_set"]:
            panel["data_set"] = ids.get(panel["data_set"], "absent")
    return kept.but(settings=settings)


def _with_further_fits(held: Held, fits: list[tuple[Identity, Fit]]) -> Held:
    """The fits that no analysis shows, or that no longer answer one, become kept results."""
    data, shown = held.analysed, set()
    for kept in held.about.kept:
        with suppress(InputError):
            analysis = registry.parse(kept.settings)
            models = [request.model for request in analysis.requests(data, {}) if request.data is data]
            shows_learning = isinstance(analysis, Estimates)
            shown |= {model for model in models if shows_learning or model.kind != "learning"}
    further = [
        Kept(settings={"kind": "stored-fit", "fit": fit.id})
        for identity, fit in fits
        if (
            identity.data in formats.digests(data)
            and (fit.model not in shown or results.model_change(identity, data))
        )
        or formats.is_of_lost_agents(fit, identity.format)
    ]
    return replace(held, about=held.about.but(kept=[*held.about.kept, *further]))


def _study_in(stored: Archive, name: str, others: dict[str, Study]) -> Study:
    data, written_as = codec.read_data(stored), stored.manifest["format"]
    about = About.model_validate(formats.about(stored.manifest["about"], data.covariates.columns, written_as))
    needed = data.completed[["participant", "choice", "final_state", "common", "reward"]]
    if needed.empty or needed.isna().any(axis=None):
        raise InputError(f"{name} is damaged: its trials are incomplete.")
    held, files, fits = Held(data, about, stored.table("left_out")), {"fits/.from-a-study": b""}, []
    exclusions.apply(data, about.exclusions)
    for number, fit_file in enumerate(stored.files("fits/").values()):
        with archive.opened(io.BytesIO(fit_file), "fit", f"A fit in {name}", MAX_BYTES) as fit:
            fits.append((codec.read_identity(fit), codec.read_fit(fit)))  # so that damage shows now
        files[f"fits/{number}.zip"] = fit_file
    if "originals.zip" in stored.zip.namelist():
        files["originals.zip"] = stored.zip.read("originals.zip")
    if formats.report_had_every_fit(written_as):
        held = _with_further_fits(held, fits)
    return Study(held, files, others)


def read(content: bytes, name: str) -> Study:
    with archive.opened(io.BytesIO(content), "study", name, MAX_BYTES) as stored:
        others, within = {}, stored.files("others/")
        for key, other in within.items():
            with archive.opened(
                io.BytesIO(other), "study", f"A data set in {name}", MAX_BYTES / len(within)
            ) as inner:
                others[key] = _study_in(inner, name, {})
        return _study_in(stored, name, others)
