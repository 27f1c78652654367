"""Whether the reward effect and the interaction depend on choices made in the analysis."""

from typing import Literal

import pandas as pd

from mfwm import labels
from mfwm.analysis import wording
from mfwm.analysis.assumptions.check import place
from mfwm.analysis.section import Analysis, Fits, Section, Table
from mfwm.models.regression import Regression
from mfwm.models.regression.hierarchy import VARYING
from mfwm.models.request import FAILED, Request
from mfwm.tasks.form import ALL
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MISSED_RULES, filled_subsets

CHOSEN = "As chosen"
PRIOR_FACTOR = 5
KEY = ["subset", "condition", "term"]
MARKS = {"changed": " ◄", "borderline": " ◁", "failed": f" {FAILED}", "": ""}


def variations(data: DataSet, model: Regression) -> dict[str, Regression]:
    """The chosen analysis, then one change at a time."""
    found = {CHOSEN: model}
    for varying in VARYING:
        if varying != model.varying:
            found[f"Varying: {labels.choice('varying', varying).lower()}"] = model.but(varying=varying)
    if data.trials["missed"].any() or data.absent.any():
        (other,) = set(MISSED_RULES) - {model.missed}
        found[labels.choice("missed", other)] = model.but(missed=other)
    for sd in (model.prior_sd / PRIOR_FACTOR, model.prior_sd * PRIOR_FACTOR):
        found[f"Prior SD {sd:g}"] = model.but(prior_sd=sd)
    return found


def change(chosen: str, varied: str) -> str:
    """From two verdicts. Only two firm ones can differ for a reason other than the seed."""
    if varied == "failed":
        return "failed"
    if chosen != varied and {chosen, varied} <= wording.FIRM:
        return "changed"
    return "borderline" if varied == "borderline" else ""


def _findings(rows: pd.DataFrame) -> list[str]:
    changed, borderline = [], []
    for _, group in rows.groupby(KEY, sort=False):
        first = group.iloc[0]
        effect = f"{place(first)}: the {labels.term(first['term'], capital=False)} effect"
        if (group["change"] == "changed").any():
            told = group[(group["change"] == "changed") | (group["variation"] == CHOSEN)]
            parts = [f"{row['variation']}: {wording.judged(row)}." for _, row in told.iterrows()]
            changed.append(f"{effect} depends on the analysis. {' '.join(parts)}")
        elif count := (group["verdict"] == "borderline").sum():
            borderline.append(
                f"{effect} is borderline in {count} of {len(group)} analyses: {wording.NEAR_ZERO}."
            )
        elif group["verdict"][group["verdict"].isin(wording.FIRM)].nunique() > 1:
            changed.append(f"{effect} differs between the variations.")
    number = labels.count(rows["variation"].nunique() - 1, "variation")
    steady = f"No interval clearly changes its side of zero under {number} of the analysis."
    return [*(changed or [steady]), *borderline]


def _for_reading(rows: pd.DataFrame) -> pd.DataFrame:
    text = [labels.estimate(row) + MARKS[row["change"]] for _, row in rows.iterrows()]
    wide = rows.assign(text=text).pivot_table("text", KEY, "variation", "first", fill_value="", sort=False)
    table = wide.rename_axis(columns=None).reset_index()
    # A task without subsets or conditions needs the room for its estimates.
    return table.drop(columns=[name for name in ("subset", "condition") if (table[name] == "all").all()])


class Robustness(Analysis):
    topic = "Robustness"
    kind: Literal["robustness"] = "robustness"
    regression: Regression = Regression()

    def choices(self) -> list[str]:
        return self.regression.choices()

    def _requests(self, data: DataSet) -> dict[tuple[str, str], Request]:
        """By variation and subset."""
        return {
            (name, subset): Request(data, varied.but(subset=subset))
            for name, varied in variations(data, self.regression).items()
            for subset in filled_subsets(data, varied.missed)
        }

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return list(self._requests(data).values())

    def section(self, data: DataSet, fits: Fits) -> Section:
        wanted = self._requests(data)
        done = {key: fits[request] for key, request in wanted.items() if request in fits}
        if all(name == CHOSEN for name, _ in done):
            return Section(self.label(), notes=["The variations have not been run."])
        tables = [fit.table().assign(variation=name, subset=subset) for (name, subset), fit in done.items()]
        rows = pd.concat(tables)
        rows = rows[
            rows["term"].isin(self.regression.but(subset=ALL).term_table(data).query("is_main")["term"])
        ].reset_index(drop=True)
        rows["verdict"] = [wording.verdict(row) for _, row in rows.iterrows()]
        rows.loc[rows["diagnostics"] == FAILED, "verdict"] = "failed"
        chosen = rows[KEY].merge(rows[rows["variation"] == CHOSEN], how="left")["verdict"]
        rows["change"] = [change(*verdicts) for verdicts in zip(chosen, rows["verdict"], strict=True)]
        numbers = rows[[*KEY, "variation", "mean", "lower", "upper", "verdict", "change", "diagnostics"]]
        findings = _findings(rows)
        if len(done) < len(wanted):
            findings.insert(0, f"So far {len(done)} of the {len(wanted)} fits have been run.")
        key = "◄ marks an interval that clearly changes its side of zero, and ◁ a borderline one."
        return Section(
            self.label(),
            findings,
            [
                Table("robustness", "Means with 95% intervals under each variation", _for_reading(rows), key),
                Table("robustness-numbers", "The same as numbers", numbers, folded=True),
            ],
            methods=[
                "The regression was fitted again with one choice changed at a time. "
                + " ".join(f"{name}." for name in variations(data, self.regression) if name != CHOSEN)
            ],
            printed=numbers,
        )
