"""One learning model's estimates: for the group, and for each participant."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import wording
from mfwm.analysis.learning import advice
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.learning import Learning
from mfwm.models.quantity import Quantity
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.rules import rule_labels
from mfwm.rules.parameters import LOG, LOGIT
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import moderators

ESTIMATE = ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail"]
MOSTLY_PRIOR = 0.7  # a posterior SD above this share of the prior's owes less to the data than to the prior


def group_table(fit: Fit, model: Learning) -> pd.DataFrame:
    """model, parameter and the estimate. With conditions, the condition too."""
    columns = ["model", "parameter", *ESTIMATE, *(["condition"] if model.by_condition else []), "diagnostics"]
    return fit.table().assign(model=model.name)[columns]


def participant_table(fit: Fit, data: DataSet) -> pd.DataFrame:
    table = fit.table("participants")
    table["participant"] = np.array(data.participants)[table["participant"]]
    unused = [name for name in ("condition", "visit") if name in table and table[name].nunique() == 1]
    return table.drop(columns=unused)


def typical_values(fit: Fit) -> pd.DataFrame:
    """condition, parameter, is_rate, mean, lower, upper: each parameter's group value on its own scale.

    That is the group mean, or the median for a parameter that is log-normal across participants.
    """
    rows, draws = fit.table().query("not contrast"), fit.tables["draws"]
    named, parts = dict(list(rows.groupby("parameter"))), []
    for name in fit.tables["participants"]["parameter"].unique():
        quantity = fit.quantities[name]
        own = named[_mean_row(quantity)].copy()
        if quantity.link is LOG:
            own[["lower", "upper"]] = np.exp(own[["lower", "upper"]])
            own["mean"] = [np.exp(draws[str(row)]).mean() for row in own.index]
        is_rate = quantity.link is LOGIT or f"{name}_concentration" in named
        parts.append(own.assign(parameter=name, is_rate=is_rate))
    return pd.concat(parts)[["condition", "parameter", "is_rate", "mean", "lower", "upper", "diagnostics"]]


def _mean_row(quantity: Quantity) -> str:
    """A rate's mean is given on its own scale too."""
    return f"{quantity.name}_mean" if quantity.link is LOGIT else quantity.group_mean


def _group_means(fit: Fit) -> pd.DataFrame:
    """The summary's rows of those means, with the parameter in words as "label"."""
    words = {
        _mean_row(each): f"{each.label} (log scale)" if each.link is LOG else each.label
        for each in fit.quantities.values()
    }
    return fit.table().assign(label=lambda rows: rows["parameter"].map(words)).dropna(subset="label")


def _findings(fit: Fit, typical: pd.DataFrame, rule: str) -> list[str]:
    sentences = []
    for condition, rows in typical.groupby("condition", sort=False):
        values = [
            f"{rule_labels.parameter(row['parameter'], rule)} {labels.estimate(row)}"
            for _, row in rows.iterrows()
        ]
        whose = "The group's values" if typical["condition"].nunique() == 1 else f"In {condition}"
        sentences.append(f"{whose}: {'; '.join(values)}.")
    rows = _group_means(fit)
    differences = [
        f"{row['label']}: the difference {row['condition']} is {wording.judged(row)}."
        for _, row in rows[rows["contrast"]].iterrows()
        if wording.verdict(row) != "unclear"
    ]
    if rows["contrast"].any() and not differences:
        differences = ["No group mean differs clearly between the conditions."]
    slopes = rows[rows["parameter"].isin([name for name, each in fit.quantities.items() if each.is_main])]
    moderated = [
        f"{row['label']}{f' in {row.condition}' if rows['contrast'].any() else ''} is {wording.judged(row)}."
        for _, row in slopes[~slopes["contrast"]].iterrows()
    ]
    return [*moderated, *differences, *sentences]


def _mostly_prior(fit: Fit, model: Learning, data: DataSet) -> list[str]:
    """Such a fit passes its diagnostics with ease, and its numbers look like any others."""
    try:
        hierarchy = model.hierarchy(data)
    except InputError:  # the rule's file stayed with the study's author
        return []
    sd = fit.tables["summary"].query("not contrast").groupby("parameter")["sd"].min()
    unknown = [
        each.label
        for each in hierarchy.normals
        if sd[fit.quantities[each.name].group_mean] > MOSTLY_PRIOR * hierarchy.prior(each).sd
    ]
    said = (
        f"These trials say little about {labels.joined(unknown)}, so the estimate mostly repeats the prior."
    )
    return [said] if unknown else []


def _group_figure(rows: pd.DataFrame, name: str, title: str, rule: str) -> Figure:
    shown = rows.assign(label=[rule_labels.parameter(each, rule) for each in rows["parameter"]])
    caption = "Posterior means of the group's mean, with 95% intervals."
    if not rows["is_rate"].all():
        caption += " For a parameter that must be positive, it is the group's median."
    layout = {"row": "condition", "group": "label"} if rows["condition"].nunique() > 1 else {"row": "label"}
    return Figure(
        name,
        title,
        lambda: charts.intervals.forest(shown, axis_title="Group value", **layout),
        caption,
        rows.drop(columns="is_rate"),
        width=570,
    )


class Estimates(Analysis):
    topic = "Estimates"
    kind: Literal["estimates"] = "estimates"
    model: Learning

    def choices(self) -> list[str]:
        return [self.model.but(covariates=Covariates()).title, *self.model.choices()]

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, self.model)]

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return [self.model]

    def section(self, data: DataSet, fits: Fits) -> Section:
        if not (fit := fits.get(Request(data, self.model))):
            return Section(self.label())
        name = re.sub(r"\W+", "-", self.model.name) + ("-by-condition" if self.model.by_condition else "")
        typical, group, people = (
            typical_values(fit),
            group_table(fit, self.model),
            participant_table(fit, data),
        )
        rule, coded = self.model.name, self.model.design(data).coded()
        parts: list[Figure | Table] = []
        for is_rate, rows in typical.groupby("is_rate", sort=False):
            kind = "rates" if is_rate else "weights"
            heading = (
                "Parameters between 0 and 1"
                if is_rate
                else "Weights and inverse temperatures"
                + (", and moderators' slopes" if self.model.moderated_by(data) else "")
            )
            parts.append(_group_figure(rows, f"{name}-group-{kind}", heading, rule))
        parts += [
            Table(f"{name}-group", "Every group parameter, with its diagnostics", group, coded, folded=True),
            Figure(
                f"{name}-participants",
                "Each participant",
                lambda: charts.learning.participants_chart(people, rule),
                "Each participant's posterior mean and 95% interval, in rising order for each parameter. "
                "A red cross marks one that failed its own diagnostics.",
                people,
                folded=True,
            ),
        ]
        return Section(
            self.label(),
            _findings(fit, typical, rule)
            if fit.passed
            else [wording.MUST_NOT_REPORT, advice.after_failure(fit, data)],
            parts,
            notes=moderators(data, self.model.moderated_by(data)).describe(),
            methods=fit.description,
            equations=fit.equations,
            printed=group,
            cautions=[*_mostly_prior(fit, self.model, data), *advice.on_bias([fit], data)],
        )
