"""The models of release 1.0, in today's terms. Its fits are read as they are, and never rewritten.

The sentences below are that release's own. They describe fits that exist, so they must not follow the models.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from mfwm.models.formula import quoted
from mfwm.models.request import AnyModel, Fit
from mfwm.trials.dataset import DataSet

TERMS = ["intercept", "reward", "transition", "reward_x_transition", "best_choice", "best_state"]
RATES = ["alpha", "alpha1", "alpha2", "lambda", "w"]
BELIEFS = {
    "model-free": "A choice that paid off in this initial state is worth repeating there, however it came "
    "to pay.",
    "model-based": "A choice is worth what the final states are worth, weighted by its chance of reaching "
    "each.",
    "hybrid": "Both accounts count, mixed by the weight w, and the previous choice has a pull of its own.",
}
PRIOR = "{}: {} across participants. "
PRIOR += "On that scale the group mean is Normal({}) and the SD half-Normal(0, {})."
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


def _pooled_probability(data: DataSet) -> float:
    """The one probability of a common transition with which everyone was taken to plan."""
    if isinstance(data.stated_common_probability, float):
        return data.stated_common_probability
    rate = float(data.scored["common"].mean())
    error = np.sqrt(rate * (1 - rate) / len(data.scored))
    return round(rate, 1) if abs(rate - round(rate, 1)) <= 3 * error else round(rate, 2)


@lru_cache(maxsize=64)
def what_changed(model: AnyModel, data: DataSet) -> str:
    """Why the same settings ask for another posterior today, or "" if they don't."""
    if data.is_running_task:
        return (
            "It started afresh at every change of condition. These conditions alternate within a visit, so "
            "pairs and learning now carry on across them."
        )
    if model.kind == "learning":
        if model.name == "hybrid":
            return (
                "Its perseveration stood inside beta and pulled towards the same key. Today's hybrid has "
                "stickiness, which stands outside beta and pulls towards the same aim."
            )
        if data.task.reverses and model.name == "model-based":
            return "It was told the true transitions, although they reverse. A learner must now learn them."
        if data.skip_first:
            return "Learning began after the skipped trials. Models now learn from those trials too."
        probabilities = set(data.common_probabilities.values())
        if model.name == "model-based" and probabilities != {_pooled_probability(data)}:
            return "It planned with one pooled transition probability. Each condition now has its own."
        return ""
    assert model.kind == "regression"
    if not data.task.has_transitions or model.not_estimable(data):
        return "These trials can't tell some of its terms apart, so their numbers only repeat the prior."
    if binary := [name for name in model.covariates.columns if data.covariates[name].nunique() == 2]:
        return f"It took {binary[0]} as a z-score. A covariate with two values is now coded -0.5 and +0.5."
    return ""


def describe_regression(fit: Fit, data: DataSet | None) -> list[str]:
    """Without the data, the sentences that need them are left out."""
    model, fitted = fit.model, set(fit.tables["summary"]["term"])
    terms = [term for term in TERMS if term in fitted]
    assert model.kind == "regression"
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
    for covariate in model.covariates.columns:  # there was one at most
        sentences.append(
            f"{covariate}, as a z-score across participants, interacts with every term in each condition, "
            "with the group means' prior. The group means are those at its average."
        )
    return sentences


def describe_learning(fit: Fit, data: DataSet | None) -> list[str]:
    model = fit.model
    assert model.kind == "learning"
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
    if model.name == "hybrid":
        sentences += [
            PRIOR.format(rates, "logit-normal", "0, 1.5", 1),
            PRIOR.format(betas, "log-normal", "1.5, 1", 1),
            PRIOR.format("perseveration", "normal", "0, 0.5", 0.25),
        ]
    else:
        sentences += [
            f"{rates}: Beta(a, b) across participants, with a and b half-Normal(0, 100). The group mean is "
            "a / (a + b).",
            PRIOR.format(betas, "log-normal", "0, 100", 100),
        ]
    if not model.by_condition:
        return [*sentences, "All participants are fitted together, each with one set of parameters."]
    grouping = "Each condition has its own group means, and the SDs are shared."
    if fit.tables["summary"]["parameter"].str.endswith("_sd_within").any():
        grouping += " A participant's effects are shared between conditions, with a normal deviation in each."
    return [*sentences, grouping]
