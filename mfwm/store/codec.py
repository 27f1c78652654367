"""Data sets and fits as archive contents, and back."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from mfwm.models.request import MODEL, Diagnostics, Fit
from mfwm.store import archive
from mfwm.store.archive import Archive
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import COLUMNS, LABELS


def data_contents(data: DataSet) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    manifest = {
        "simulated": data.simulated,
        "common_probability": data.stated_common_probability,
        "excluded_by": data.excluded_by,
        "running_conditions": data.running_conditions,
        "skip_first": data.skip_first,
        # Parquet forgets labels that no row uses, so they are kept here and the table holds their codes.
        "labels": {name: list(data.trials[name].cat.categories) for name in LABELS},
    }
    trials = data.trials.assign(**{name: data.trials[name].cat.codes for name in LABELS})
    return manifest, {"trials": trials, "covariates": data.covariates}


def read_data(stored: Archive) -> DataSet:
    manifest, trials = stored.manifest, stored.table("trials")
    for name in LABELS:
        trials[name] = pd.Categorical.from_codes(trials[name], pd.Index(manifest["labels"][name], dtype=str))
    return DataSet(
        trials[COLUMNS],
        simulated=bool(manifest["simulated"]),
        covariates=stored.table("covariates"),
        stated_common_probability=manifest["common_probability"],
        excluded_by=str(manifest["excluded_by"]),
        running_conditions=manifest.get("running_conditions"),
        skip_first=manifest.get("skip_first", 0),
    )


def fit_to_bytes(fit: Fit, data_digest: str) -> bytes:
    manifest = {
        "data": data_digest,
        "model": fit.model.model_dump(),
        "diagnostics": asdict(fit.diagnostics),
        "run": fit.run,
        "tables": list(fit.tables),
    }
    return archive.to_bytes("fit", manifest, fit.tables)


def read_fit(stored: Archive) -> Fit:
    manifest = stored.manifest
    return Fit(
        MODEL.validate_python(manifest["model"]),
        Diagnostics(**manifest["diagnostics"]),
        dict(manifest["run"]),
        {name: stored.table(name) for name in manifest["tables"]},
    )
