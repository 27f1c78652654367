"""Data sets and fits as archive contents, and back."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from mfwm.models.request import MODEL, AnyModel, Diagnostics, Fit, request_key
from mfwm.store import archive, formats
from mfwm.store.archive import Archive
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import COLUMNS, names


def data_contents(data: DataSet) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    labels = {str(name): names(column) for name, column in data.trials.select_dtypes("category").items()}
    manifest = {
        "simulated": data.simulated,
        "common_probability": data.stated_common_probability,
        "excluded_by": data.excluded_by,
        "running_conditions": data.running_conditions,
        "skip_first": data.skip_first,
        "reward_range": data.reward_range,
        "withheld": data.withheld,
        # Parquet forgets labels that no row uses, so they are kept here and the table holds their codes.
        "labels": labels,
    }
    trials = data.trials.assign(**{name: data.trials[name].cat.codes for name in labels})
    return manifest, {"trials": trials, "covariates": data.covariates}


def read_data(stored: Archive) -> DataSet:
    manifest, trials = stored.manifest, stored.table("trials")
    for name, labels in manifest["labels"].items():
        trials[name] = pd.Categorical.from_codes(trials[name], pd.Index(labels, dtype=str))
    amounts = manifest.get("reward_range")
    return DataSet(
        trials[[*COLUMNS, *trials.columns.drop(COLUMNS)]],
        simulated=bool(manifest["simulated"]),
        covariates=stored.table("covariates"),
        stated_common_probability=manifest["common_probability"],
        excluded_by=str(manifest["excluded_by"]),
        running_conditions=manifest.get("running_conditions"),
        withheld=int(manifest.get("withheld", 0)),
        skip_first=manifest.get("skip_first", 0),
        reward_range=(float(amounts[0]), float(amounts[1])) if amounts else None,
    )


@dataclass(frozen=True)
class Identity:
    """What a stored fit says of itself. It is found by this, never by the name of its file."""

    data: str  # the digest of the data
    model: AnyModel
    definition: str = ""  # the digest of `model.definition(data)`: priors, and the rule
    source: str = ""  # the digest of the Stan source
    superseded: str = ""  # why it answers no request, where that was known when it was written
    title: str = ""  # with `superseded`
    format: int = archive.FORMAT

    @cached_property
    def key(self) -> str:
        """That of the request which it answered."""
        return request_key(self.data, self.model)


def fit_to_bytes(fit: Fit, identity: Identity) -> bytes:
    manifest = {
        "data": identity.data,
        # With its defaults, so that it keeps its meaning if one of them changes.
        "model": identity.model.model_dump(mode="json"),
        "definition": identity.definition,
        "superseded": identity.superseded,
        "title": identity.title,
        "description": list(fit.description),
        "equations": list(fit.equations),
        "diagnostics": asdict(fit.diagnostics),
        "run": fit.run,
        "tables": list(fit.tables),
    }
    return archive.to_bytes("fit", manifest, fit.tables)


def read_identity(stored: Archive) -> Identity:
    manifest = formats.fit_identity(stored.manifest)
    return Identity(
        str(manifest["data"]),
        MODEL.validate_python(manifest["model"]),
        str(manifest["definition"]),
        str(manifest["run"]["source"]),
        str(manifest["superseded"]),
        str(manifest["title"]),
        manifest["format"],
    )


def read_fit(stored: Archive) -> Fit:
    """It may have no description yet: `formats.described` needs its data for that."""
    manifest = stored.manifest
    tables = {formats.table_name(name, manifest["format"]): stored.table(name) for name in manifest["tables"]}
    return Fit(
        read_identity(stored).model,
        Diagnostics(**manifest["diagnostics"]),
        dict(manifest["run"]),
        tables,
        description=tuple(map(str, manifest.get("description", []))),
        equations=tuple(map(str, manifest.get("equations", []))),
    )
