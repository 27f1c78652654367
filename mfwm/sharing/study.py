"""A study file: one data set with its settings and fits, to be opened anywhere without Stan.

It holds only JSON and tables. Nothing in it is run, and no name in it becomes a path.
"""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.reading.files import MAX_BYTES
from mfwm.sharing.door import Shared
from mfwm.store import archive, codec, datasets
from mfwm.store.codec import Identity
from mfwm.store.datasets import About, Entry
from mfwm.trials import exclusions
from mfwm.trials.dataset import DataSet

SUFFIX = ".mfwm"


def to_bytes(shared: Shared, originals: bytes | None = None) -> bytes:
    """`originals` is `Entry.originals()`. An anonymous study never holds them."""
    fits = [
        codec.fit_to_bytes(fit, Identity(request.data.digest, request.model, results.definition_of(request)))
        for request, fit in shared.fits.items()
    ]
    for each in shared.earlier:
        identity = Identity(shared.data.digest, each.fit.model, superseded=each.reason, title=each.title)
        fits.append(codec.fit_to_bytes(each.fit, identity))
    manifest, tables = codec.data_contents(shared.stored)
    members: dict[str, pd.DataFrame | bytes] = {**tables, "left_out": shared.left_out}
    members |= {f"fits/{number}.zip": fit for number, fit in enumerate(fits)}
    if originals and not shared.anonymous:
        members["originals.zip"] = originals
    return archive.to_bytes("study", {**manifest, "about": shared.about.model_dump(mode="json")}, members)


@dataclass(frozen=True)
class Study:
    data: DataSet
    about: About
    left_out: pd.DataFrame
    files: dict[str, bytes]  # under names of our making, never the file's own

    @property
    def fits(self) -> int:
        return sum(name.startswith("fits/") and name.endswith(".zip") for name in self.files)

    def add_to_store(self) -> Entry:
        return datasets.save(self.data, self.about, self.left_out, self.files)

    def shelved_in(self, folder: Path) -> DataSet:
        """The data, finding its fits in a temporary folder, with nothing added to the store."""
        for name, content in self.files.items():
            if name.startswith("fits/"):
                archive.write_whole(folder / name, content)
        return replace(self.data, name=self.about.name, shelf=folder / "fits")


def read(content: bytes, name: str) -> Study:
    with archive.opened(io.BytesIO(content), "study", name, MAX_BYTES) as stored:
        data = codec.read_data(stored)
        about = About.stored_as(stored.manifest["about"], stored.manifest["format"])
        needed = data.completed[["participant", "choice", "final_state", "common", "reward"]]
        if needed.empty or needed.isna().any(axis=None):
            raise InputError(f"{name} is damaged: its trials are incomplete.")
        exclusions.apply(data, about.exclusions)
        files = {"fits/.from-a-study": b""}
        for number, fit_file in enumerate(stored.files("fits/").values()):
            with archive.opened(io.BytesIO(fit_file), "fit", f"A fit in {name}", MAX_BYTES) as fit:
                codec.read_fit(fit)  # so that damage shows now
            files[f"fits/{number}.zip"] = fit_file
        if "originals.zip" in stored.zip.namelist():
            files["originals.zip"] = stored.zip.read("originals.zip")
        return Study(data, about, stored.table("left_out"), files)
