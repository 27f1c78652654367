"""What release 1.0 stored, in today's terms. Its files are read as they are, and never rewritten.

The sentences below are that release's own. They describe fits that exist, so they must not follow the models.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mfwm.models.formula import quoted
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import Fit
from mfwm.trials.dataset import DataSet

TERMS = ["intercept", "reward", "transition", "reward_x_transition", "best_choice", "best_state"]
RATES = ["alpha", "alpha1", "alpha2", "lambda", "w"]
PAPERS_AGENTS = ["model-free", "model-based"]
BELIEFS = {
    "model-free": "A choice that paid off in this initial state is worth repeating there, however it came "
    "to pay.",
    "model-based": "A choice is worth what the final states are worth, weighted by its chance of reaching "
    "each.",
    "hybrid": "Both accounts count, mixed by the weight w, and the previous choice has a pull of its own.",
}
_PLANNED = r"\sum_f [P(f \mid s,a) - P(f \mid s,a')]\, V(f)"
_UPDATES = [
    r"Q(s,a) \mathrel{+}= \alpha_1 [V(f) - Q(s,a)] + \alpha_1 \lambda\,[r - V(f)]",
    r"\text{and only then } V(f) \mathrel{+}= \alpha_2 [r - V(f)]",
]
EQUATIONS = {
    "model-free": [r"\operatorname{logit} P(a) = \beta\,[Q(s,a) - Q(s,a')]", *_UPDATES],
    "model-based": [
        rf"\operatorname{{logit}} P(a) = \beta {_PLANNED}",
        r"V(f) \mathrel{+}= \alpha\,[r - V(f)]",
    ],
    "hybrid": [
        r"\operatorname{logit} P(a) = \beta\,[w\,\Delta Q_{mb} + (1-w)\,\Delta Q_{mf} "
        r"+ \text{perseveration} \cdot \text{rep}]",
        rf"\Delta Q_{{mb}} = {_PLANNED}",
        r"\Delta Q_{mf} = Q(s,a) - Q(s,a')",
        *_UPDATES,
    ],
}


def model_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """A model's settings, under the names that mean the same today."""
    if stored.get("kind", "regression") != "regression":
        return stored
    today = dict(stored)
    if today.get("varying", "all") == "all":
        today["varying"] = "independent"
    if covariate := today.pop("covariate", None):
        today["covariates"] = {"formula": quoted(covariate)}
    return today


def about_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """A covariate was a setting of every regression, and is now an analysis of its own."""
    regression = model_settings(stored["regression"])
    analyses = [{"kind": "covariates", "model": regression}] if "covariates" in regression else []
    return {**stored, "regression": regression, "analyses": analyses}


def _covariate(model: Regression) -> str | None:
    return model.covariates.columns[0] if model.covariates else None


def _pooled_probability(data: DataSet) -> float:
    """The one probability of a common transition with which everyone was taken to plan."""
    if isinstance(data.stated_common_probability, float):
        return data.stated_common_probability
    rate = float(data.scored["common"].mean())
    error = np.sqrt(rate * (1 - rate) / len(data.scored))
    return round(rate, 1) if abs(rate - round(rate, 1)) <= 3 * error else round(rate, 2)


def what_changed(fit: Fit, data: DataSet) -> str:
    """Why the same settings ask for another posterior today, or "" if they don't."""
    model = fit.model
    if data.runs_on:
        return (
            "It started afresh at every change of condition. These conditions alternate within a visit, so "
            "pairs and learning now carry on across them."
        )
    if isinstance(model, Learning):
        if model.name == "hybrid":
            return (
                "Its perseveration stood inside beta and pulled towards the same key. Today's hybrid has "
                "stickiness, which stands outside beta and pulls towards the same aim."
            )
        if data.skip_first:
            return "Learning began after the skipped trials. Models now learn from those trials too."
        if model.name == "model-based" and {*data.common_probabilities.values()} != {
            _pooled_probability(data)
        }:
            return "It planned with one pooled transition probability. Each condition now has its own."
        return ""
    assert isinstance(model, Regression)
    if model.not_estimable(data):
        return "These trials can't tell some of its terms apart, so their numbers only repeat the prior."
    covariate = _covariate(model)
    if covariate and data.covariates[covariate].nunique() == 2:
        return f"It took {covariate} as a z-score. A covariate with two values is now coded -0.5 and +0.5."
    return ""


def is_of_the_papers_agents(fit: Fit) -> bool:
    summary = fit.tables["summary"]
    conditions = list(summary.loc[~summary["contrast"], "condition"].unique())
    return isinstance(fit.model, Regression) and conditions == PAPERS_AGENTS


def described(fit: Fit, data: DataSet | None) -> Fit:
    """With the description that 1.0 gave it, less the sentences that need the data if those aren't known."""
    if isinstance(fit.model, Learning):
        tables = {**fit.tables, "participants": fit.tables["participants"].assign(visit="")}
        equations = EQUATIONS[fit.model.name]
        return replace(fit, tables=tables, description=_learning(fit, data), equations=equations)
    tables = {name: table.assign(estimable=True) for name, table in fit.tables.items() if name != "draws"}
    return replace(fit, tables={**fit.tables, **tables}, description=_regression(fit, data))


def _terms(fit: Fit) -> list[str]:
    fitted = set(fit.tables["summary"]["term"])
    return [term for term in TERMS if term in fitted]


def _regression(fit: Fit, data: DataSet | None) -> list[str]:
    model, terms = fit.model, _terms(fit)
    assert isinstance(model, Regression)
    sentences = [
        f"logit P(stay) = {' + '.join(terms)}, each predictor coded ±1 from the first trial of the pair.",
        "Only the intercept varies between participants."
        if model.varying == "intercept"
        else "Every coefficient varies between participants.",
        f"Each condition has its own group means, with prior Normal(0, {model.prior_sd:g}). The SDs between "
        f"participants are shared by the conditions, with prior half-Normal(0, {model.prior_sd:g}).",
        "Missed trials were dropped and pairs formed across the gap (bridge)."
        if model.missed == "bridge"
        else "Pairs with a missed trial or a gap in the trial numbers between them were dropped (break).",
    ]
    if terms != TERMS:
        unknown = model.controls or (data is not None and not data.knows_best_state)
        cause = "the reward probabilities are unknown" if unknown else "they were switched off"
        sentences.append(f"The control predictors best_choice and best_state are left out, because {cause}.")
    elif data is not None and (ties := data.scored["best_state"].isna().sum()):
        sentences.append(
            f"On {ties:,} trials neither final state is known to be better; there both controls are 0."
        )
    if fit.tables["spread"]["level"].nunique() > 1:
        sentences.append(
            "Conditions are paired: a participant's effects are shared between them, with a normal deviation "
            "in each, whose SD has the same half-normal prior."
        )
    if covariate := _covariate(model):
        sentences.append(
            f"{covariate}, as a z-score across participants, interacts with every term in each condition, "
            "with the group means' prior. The group means are those at its average."
        )
    return sentences


def _learning(fit: Fit, data: DataSet | None) -> list[str]:
    model = fit.model
    assert isinstance(model, Learning)
    parameters = list(fit.tables["participants"]["parameter"].unique())
    rates = ", ".join(name for name in parameters if name in RATES)
    betas = ", ".join(name for name in parameters if name.startswith("beta"))
    sentences = [
        BELIEFS[model.name],
        "Values start at 0.5 in each condition and visit, and missed trials teach nothing.",
    ]
    if model.name != "model-free" and data is not None:
        source = "." if data.stated_common_probability else ", from their observed rate."
        sentences.append(
            f"Planning takes common transitions to have probability {_pooled_probability(data):g}{source}"
        )
    normal = (
        "{}: {} across participants. On that scale the group mean is Normal({}) and the SD "
        "half-Normal(0, {})."
    )
    if model.name == "hybrid":
        sentences += [
            normal.format(rates, "logit-normal", "0, 1.5", 1),
            normal.format(betas, "log-normal", "1.5, 1", 1),
            normal.format("perseveration", "normal", "0, 0.5", 0.25),
        ]
    else:
        sentences += [
            f"{rates}: Beta(a, b) across participants, with a and b half-Normal(0, 100). The group mean is "
            "a / (a + b).",
            normal.format(betas, "log-normal", "0, 100", 100),
        ]
    if not model.by_condition:
        return [*sentences, "All participants are fitted together, each with one set of parameters."]
    grouping = "Each condition has its own group means, and the SDs are shared."
    if fit.tables["summary"]["parameter"].str.endswith("_sd_within").any():
        grouping += " A participant's effects are shared between conditions, with a normal deviation in each."
    return [*sentences, grouping]


def title(fit: Fit) -> str:
    if isinstance(fit.model, Learning) and fit.model.name == "hybrid":
        return (
            "Hybrid with perseveration, by condition"
            if fit.model.by_condition
            else "Hybrid with perseveration"
        )
    return fit.model.title
