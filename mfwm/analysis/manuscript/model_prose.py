"""Each kind of model as a paragraph of a paper's methods."""

from mfwm import labels
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.learning.priors import VAGUE_SD, Hierarchy
from mfwm.models.regression import Regression
from mfwm.models.regression.coordinates import LKJ_SHAPE
from mfwm.models.regression.response_times import LONGEST, STAGES, ResponseTimes, unpaired
from mfwm.models.request import AnyModel, Fit
from mfwm.rules import rule_labels
from mfwm.trials.coding import Coding
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import Progress, moderators


def _coded(coding: Coding) -> str:
    if isinstance(coding, Progress):
        return "progress ran from −0.5 to 0.5 over a visit"
    if coding.part_of:
        part = (
            "a visit's deviation from that mean"
            if coding.name.endswith("_within")
            else "each participant's mean"
        )
        return f"{coding.part_of} entered as {part}, in units of its SD ({coding.sd:.3g})"
    if not coding.levels:
        return f"{coding.name} was z-scored (mean {coding.mean:.4g}, SD {coding.sd:.4g})".replace(" -", " −")
    first, *later = coding.levels
    if len(later) == 1:
        return f"{coding.name} was coded −0.5 for {first} and +0.5 for {later[0]}"
    return f"the levels {labels.joined(later)} of {coding.name} were each compared with {first}"


def _covariates(model: AnyModel, data: DataSet, acting: str) -> list[str]:
    """`acting` is what they did, as in "Every term was crossed with"."""
    design, said = model.design(data), []
    if model.covariates:
        said.append(f"{acting} {labels.joined(' × '.join(term) for term in model.covariates.terms)}.")
    if codings := [*design.codings.values(), *moderators(data, model.moderated_by(data)).codings]:
        said.append(f"In the model, {'; '.join(map(_coded, codings))}.")
    if len(design.left_out):
        said.append(f"This model left out {design.lacking}.")
    if len(design.conditions) > 1:
        said.append(
            f"The conditions ({labels.joined(design.conditions)}) had group means of their own, and shared "
            f"the SDs."
        )
    if design.paired:
        said.append(
            f"A participant's {design.repeats} shared that participant's effects, each with a normal "
            f"deviation."
        )
    return said


def _hierarchy(model: Regression | ResponseTimes, data: DataSet) -> list[str]:
    varying = {
        "all": "All coefficients varied between participants, with their correlations estimated.",
        "independent": "All coefficients varied between participants, independently of each other.",
        "intercept": "Only the intercept varied between participants.",
    }
    moderated = (
        [f"Every term was crossed with the trial's {labels.joined(model.moderators)}."]
        if model.moderators
        else []
    )
    lkj = f", and LKJ({LKJ_SHAPE:g}) for the correlations" if model.varying == "all" else ""
    return [
        varying[model.varying],
        *moderated,
        *_covariates(model, data, f"Every term was {'also ' if moderated else ''}crossed with"),
        f"Priors were Normal(0, {model.prior_sd:g}) for the group-level "
        f"coefficients{',' if lkj else ' and'} half-Normal(0, {model.prior_sd:g}) for the SDs{lkj}.",
    ]


def _predictors(data: DataSet, terms: list[str]) -> str:
    """Those that come from the previous trial."""
    high, low = data.task.after_outcomes
    reward = f"the previous trial's reward (+1 {high}, −1 {low})"
    if data.task.split.predictor not in terms:
        return reward
    split = data.task.split
    return f"{reward}, {split.words} (+1 {split.when[0]}, −1 {split.when[1]}) and their interaction"


def _as_a_clause(sentences: str) -> str:
    return "; ".join(each[:1].lower() + each[1:] for each in sentences.removesuffix(".").split(". "))


def _stays(model: Regression, data: DataSet, subsets: list[str]) -> list[str]:
    task = data.task
    same = (
        "repeated the previous first-stage choice"
        if len(task.initial_states) == 1
        else "stayed with their previous choice"
    )
    said = [
        f"We analysed whether participants {same} with a Bayesian hierarchical logistic regression. The "
        f"predictors were {_predictors(data, task.term_names(model.subset))}."
    ]
    if len(task.initial_states) > 1:
        each = labels.joined(
            f"“{labels.subset(name).lower()}” [{_as_a_clause(task.meanings[name])}]" for name in subsets
        )
        said.append(
            f"It was fitted {'separately to each of these sets' if len(subsets) > 1 else 'to this set'} of "
            f"trial pairs: {each}."
        )
    if model.has_controls(data):
        said.append(
            "Two control predictors coded whether the previous choice commonly led to the better final "
            "state, "
            "and whether that state was reached (Feher da Silva & Hare, 2018)."
        )
    if data.trials["missed"].any() or data.absent.any():
        said.append(
            "Missed trials were dropped, and the trials on either side of them were paired."
            if model.missed == "bridge"
            else "Pairs of trials with a missed trial between them were dropped."
        )
    return [*said, *_hierarchy(model, data)]


def _times(model: ResponseTimes, data: DataSet) -> list[str]:
    predictors = _predictors(data, data.task.term_names())
    if model.stage == 2:
        predictors = "the trial's transition (+1 if common, −1 if rare)"
        if model.previous_outcome:
            predictors += f", {_predictors(data, [])} and their interaction"
    first = f", as were those of {unpaired(data)}" if model.looks_back else ""
    return [
        f"We analysed {STAGES[model.stage]}-stage response times, in seconds, with a Bayesian hierarchical "
        f"linear "
        f"regression on {predictors}.",
        f"Times over {LONGEST} times a participant's median were left out{first}.",
        *_hierarchy(model, data),
    ]


def _priors(hierarchy: Hierarchy, with_effects: bool) -> list[str]:
    said = []
    if hierarchy.betas:
        rates = labels.joined(each.name for each in hierarchy.betas)
        said.append(
            f"Across participants, {rates} followed Beta(a, b), with half-Normal(0, {VAGUE_SD:g}) priors "
            f"on a and b."
        )
    for (link, prior), parameters in hierarchy.alike.items():
        scale = "" if link == "identity" else f" on the {link} scale"
        effects = f" and Normal(0, {prior.between:g}) on each effect" if with_effects else ""
        said.append(
            f"The distribution of {labels.joined(each.name for each in parameters)} across participants "
            f"was normal{scale}, with the priors "
            f"Normal({prior.mean:g}, {prior.sd:g}) on the mean{',' if effects else ' and'} half-Normal(0, "
            f"{prior.between:g}) on the SD{effects}."
        )
    return said


def _learning(model: Learning, data: DataSet, fit: Fit) -> list[str]:
    opening = (
        f"We fitted the learning model “{rule_labels.model(model.name)}” to all participants' "
        f"choices together."
    )
    try:
        rule, hierarchy = model.rule(data), model.hierarchy(data)
    except InputError:  # the rule's file stayed with the study's author
        return [opening, *fit.description]
    parameters = labels.joined(
        each.name
        if each.label.lower() == each.name
        else f"{each.name} ({each.label[:1].lower()}{each.label[1:]})"
        for each in hierarchy.parameters
    )
    said = [
        opening,
        rule.belief,
        f"Its parameters were {parameters}.",
        "Values started at 0.5, and missed trials changed none of them.",
    ]
    if rule.shifts:
        shifted = labels.joined(dict.fromkeys(shift.of.name for shift in rule.shifts))
        said.append(
            f"On each trial, {labels.joined(rule.moderators)} shifted {shifted}, by a slope that varied "
            f"between participants."
        )
    return [
        *said,
        *_covariates(model, data, "Every parameter was predicted by"),
        *_priors(hierarchy, bool(model.covariates)),
    ]


def sentences(model: AnyModel, data: DataSet, fit: Fit, subsets: list[str]) -> list[str]:
    """`subsets` are those to which a regression of stays was fitted."""
    if model.kind == "learning":
        return _learning(model, data, fit)
    return _stays(model, data, subsets) if model.kind == "regression" else _times(model, data)
