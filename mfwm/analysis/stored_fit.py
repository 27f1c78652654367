"""Any stored fit as tables, under the description with which it was made. It is never fitted again."""

from collections.abc import Hashable
from typing import Literal

from pydantic import Field, InstanceOf

from mfwm.analysis.section import Analysis, Fits, Section, Table
from mfwm.engine.results import Listed
from mfwm.models.regression.stays import NO_CONTROLS
from mfwm.models.request import Fit
from mfwm.trials.dataset import DataSet

TITLES = {
    "summary": "Group estimates",
    "spread": "Standard deviations",
    "correlations": "Correlations between effects",
    "stays": "Estimated stay probabilities",
    "participants": "Each participant's estimates",
}


def title_of(listed: Listed) -> str:
    kind = "Earlier fit" if listed.reason else "Stored fit"
    return f"{kind}: {'; '.join([listed.title, *listed.fit.model.choices()])}"


def _lacks_controls(fit: Fit) -> bool:
    return "transition" in fit.tables.get("stays", ()) and "best_choice" not in set(
        fit.tables["summary"]["term"]
    )


def section(listed: Listed, participants: list[str] | None = None) -> Section:
    """`participants` are those of the fitted data."""
    fit, tables = listed.fit, []
    for name, title in TITLES.items():
        if name in fit.tables and (participants or name != "participants"):
            rows = fit.table(name).drop(columns=["contrast", "estimable"], errors="ignore")
            if participants and "participant" in rows:
                rows["participant"] = [participants[position] for position in rows["participant"]]
            if "visit" in rows and (rows["visit"] == "").all():
                rows = rows.drop(columns="visit")
            tables.append(Table(f"fit-{name}", title, rows, folded=name != "summary"))
    return Section(
        title_of(listed),
        findings=[listed.reason] if listed.reason else [],
        parts=tables,
        notes=[
            f"It was fitted by mfwm {fit.run['versions']['mfwm']} with seed {fit.model.seed}.",
            f"Its diagnostics {'passed' if fit.passed else 'FAILED'}: {fit.how_it_went}.",
        ],
        methods=fit.description,
        equations=fit.equations,
        cautions=[NO_CONTROLS] if _lacks_controls(fit) else [],
    )


class StoredFit(Analysis):
    topic = "Stored fit"
    has_one_sample = True

    kind: Literal["stored-fit"] = "stored-fit"
    fit: str  # its `Fit.id`
    listed: InstanceOf[Listed] = Field(exclude=True)  # no setting: whoever shows it looks it up

    @property
    def identity(self) -> Hashable:
        return super().identity, self.listed.fit

    def choices(self) -> list[str]:
        return [self.listed.title, *self.listed.fit.model.choices()]

    def label(self) -> str:
        return title_of(self.listed)

    def own_covariates(self) -> list[str]:
        return [*self.listed.fit.model.covariates.columns, *self.listed.fit.model.moderators]

    def section(self, data: DataSet, fits: Fits) -> Section:
        return section(self.listed, data.participants)
