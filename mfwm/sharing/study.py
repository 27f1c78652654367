"""A study file: one data set with its layout, settings and fits, to be opened anywhere without Stan."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from mfwm.analysis import paper
from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.models.request import Fit, request_key
from mfwm.reading.files import MAX_BYTES
from mfwm.sharing import anonymity
from mfwm.store import archive, codec, datasets
from mfwm.store.datasets import About, Entry
from mfwm.trials import exclusions
from mfwm.trials.dataset import DataSet

SUFFIX = ".mfwm"


def covariates_used(fits: list[Fit], about: About) -> list[str]:
    models = [about.regression, *(fit.model for fit in fits)]
    return [model.covariate for model in models if isinstance(model, Regression) and model.covariate]


def export(entry: Entry, regression: Regression, keep_ids: bool = False) -> bytes:
    """With every stored fit of the data as it is now analysed, and of the paper page's agents."""
    data, about, analysed = entry.stored(), entry.about.but(regression=regression), entry.analysed()
    fits = list(results.stored_for(analysed))
    members: dict[str, pd.DataFrame | bytes] = {"left_out": datasets.NOTHING_LEFT_OUT}
    if keep_ids:
        members = {
            "left_out": entry.left_out(),
            **({"originals.zip": files} if (files := entry.originals()) else {}),
        }
    else:
        data, about = anonymity.anonymised(data, about, covariates_used(fits, about))
    # Fits know participants by position, so they hold for the renamed data too, under its digest.
    answers = [(exclusions.apply(data, about.exclusions).digest, fit) for fit in fits]
    if agents := paper.agents(analysed):
        answers += [(agents.digest, fit) for fit in results.stored_for(agents)]
    members |= {
        f"fits/{number}.zip": codec.fit_to_bytes(fit, digest) for number, (digest, fit) in enumerate(answers)
    }
    manifest, tables = codec.data_contents(data)
    return archive.to_bytes("study", {**manifest, "about": about.model_dump()}, {**tables, **members})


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
            archive.write_whole(folder / name, content)
        return replace(self.data, name=self.about.name, shelf=folder / "fits")


def read(content: bytes, name: str) -> Study:
    with archive.opened(io.BytesIO(content), "study", name, MAX_BYTES) as stored:
        data, about = codec.read_data(stored), About.model_validate(stored.manifest["about"])
        if data.completed.empty or data.completed[
            ["participant", "choice", "final_state", "common", "reward"]
        ].isna().any(axis=None):
            raise InputError(f"{name} is damaged: its trials are incomplete.")
        exclusions.apply(data, about.exclusions)
        files = {"fits/.from-a-study": b""}
        for fit_file in stored.files("fits/").values():
            with archive.opened(io.BytesIO(fit_file), "fit", f"A fit in {name}", MAX_BYTES) as fit:
                files[f"fits/{request_key(fit.manifest['data'], codec.read_fit(fit).model)}.zip"] = fit_file
        if "originals.zip" in stored.zip.namelist():
            files["originals.zip"] = stored.zip.read("originals.zip")
        return Study(data, about, stored.table("left_out"), files)
