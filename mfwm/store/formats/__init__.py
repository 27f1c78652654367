"""Turns what earlier releases stored into today's form as it is opened, so that no other code knows of them.

`written_as` is the format number that a file states. What is already in today's form passes unchanged.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from mfwm.agents.fitted import states_its_rewards
from mfwm.models.request import MODEL, AnyModel, Fit
from mfwm.store.archive import FORMAT
from mfwm.store.formats import format_1, format_1_plans
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import SEQUENCE, trial_table

Stored = dict[str, Any]

FORMAT_2_PATTERN = "pattern_of_format_2"  # its agents had constant reward rates wherever files stated none
# The reports of format 2 had their analyses in this order.
FORMAT_2_ORDER = ["compare", "paper", "rival-accounts", "covariates", "assumptions", "robustness", "accounts"]
FORMAT_2_ORDER += ["estimates", "response-times", "lags", "scores", "reliability", "plan"]

# A Stan source that gives the same posteriors as the one before it keeps that one's digest, so that stored
# fits and planning runs still answer. Any further edit gives a digest that isn't listed here.
SAME_POSTERIORS = {
    "4739b0ab1784833b639533fae90ba200": "1484913eb7c6251c13de7d5e207a5536",  # the regression
    "9b1e03954d7a596548bb7bf56ccb08e6": "d3e84861a85697be7fc9356adbe1a214",  # the learning models
}
# Up to format 2, every regression of stays had these terms, and no table of them.
DAWS_TERMS = pd.DataFrame(
    {
        "term": ["reward_x_transition", "reward", "transition", "intercept"],
        "label": ["Reward × transition", "Reward", "Transition", "Intercept"],
        "is_main": [True, True, False, False],
        "moderator": "",
    }
)
SECOND_STAGE_TERMS = pd.DataFrame(  # and every regression of response times had these
    {
        "term": ["transition", "intercept"],
        "label": ["Slowing after rare transitions", "Second-stage response time"],
        "is_main": [True, False],
        "factor": [-2000.0, 1000.0],
        "moderator": "",
    }
)

UPGRADED_PLAN = "This plan was made with mfwm 1.0."
UNCLAIMED_FITS = "Commands leave these, and so did mfwm 1.0 for deleted data sets and simulated agents."
PAPERS_AGENTS = ["model-free", "model-based"]
LOST_AGENTS_TITLE = "The paper's simulated agents"
LOST_AGENTS_REASON = (
    "It is a fit of agents that mfwm 1.0 simulated from these participants. The agents that are "
    "simulated today make other random choices."
)


def _with_covariates_marked(plot: Stored, covariates: Collection[str]) -> Stored:
    """A plot of scores named a covariate just as it named a score."""
    axes = [axis for axis in ("x", "y", "colour") if plot.get(axis) in covariates]
    return plot | {axis: f"covariate:{plot[axis]}" for axis in axes}


def _kept_results(analyses: list[Stored], covariates: Collection[str]) -> list[Stored]:
    """From the analyses of format 2. A renamed plan stood among them twice, and its last name holds."""
    distinct = {repr({**each, "title": ""}): each for each in analyses}.values()
    kept = []
    for each in sorted(distinct, key=lambda each: FORMAT_2_ORDER.index(each["kind"])):
        if each["kind"] == "scores":
            each = _with_covariates_marked(each, covariates)
        elif each["kind"] == "reliability":
            each = each | {"split": "odd-even"}  # the only one there was
        kept.append({"settings": each})
    return kept


def about(settings: Stored, covariates: Collection[str], written_as: int) -> Stored:
    """The fields of a data set's `About`."""
    today = dict(settings)
    if written_as == 1:  # a covariate was a setting of every regression, and is now an analysis of its own
        today["regression"] = model = format_1.model_settings(settings["regression"])
        today["analyses"] = [{"kind": "covariates", "model": model}] if "covariates" in model else []
    if written_as <= 2:
        today["kept"] = _kept_results(today.pop("analyses", []), covariates)
    return today


def analyses_file(content: Stored | list[Stored], covariates: Collection[str]) -> Stored:
    """A report's analyses.json. Format 2 wrote a bare list, with no number."""
    if isinstance(content, list):
        return {"format": FORMAT, "kept": _kept_results(content, covariates)}
    return content


def plan_upgrade(content: Stored, written_as: int) -> tuple[Stored, format_1_plans.RunFiles] | None:
    """The fields of a `SavedPlan`, and the files of its finished runs. None if the plan needs no upgrade."""
    return format_1_plans.upgrade(content) if written_as == 1 else None


@lru_cache(maxsize=32)
def digest(data: DataSet, *, written_as: int) -> str:
    """The digest by which a fit names these data. Format 1 removed skipped trials, and never ran on."""
    if written_as != 1 or not (data.conditions_recur or data.is_running_task or data.skip_first):
        return data.digest
    trials = data.trials
    if data.skip_first:
        absent = replace(data, running_conditions=False).absent
        position = pd.Series(absent + 1).groupby([trials[name] for name in SEQUENCE]).cumsum()
        trials = trial_table(trials[position > data.skip_first])
    return replace(data, trials=trials).digest_with([])


def digests(data: DataSet) -> list[str]:
    """Every digest by which a stored fit may name these data, with today's first."""
    return list(dict.fromkeys([data.digest, digest(data, written_as=1)]))


def fit_identity(manifest: Stored) -> Stored:
    """What a fit's `Identity` is read from. Format 1 gets no definition or source: see `what_changed`."""
    if manifest["format"] != 1:
        return manifest
    model, title = MODEL.validate_python(format_1.model_settings(manifest["model"])), ""
    if model.kind == "learning" and model.name == "hybrid":
        title = "Hybrid with perseveration" + (", by condition" if model.by_condition else "")
    unknown = {"definition": "", "run": {"source": ""}, "superseded": ""}
    return {**manifest, **unknown, "model": model, "title": title}


def table_name(name: str, written_as: int) -> str:
    """Of one of a fit's tables."""
    return FORMAT_2_PATTERN if written_as == 2 and name == "pattern" else name


@lru_cache(maxsize=128)
def described(fit: Fit, data: DataSet | None, written_as: int) -> Fit:
    """With its description and equations. Format 1 stored neither, and worked them out from the data."""
    if fit.model.kind != "learning" and "terms" not in fit.tables:
        terms = DAWS_TERMS if fit.model.kind == "regression" else SECOND_STAGE_TERMS
        fit = replace(fit, tables={**fit.tables, "terms": terms})
    if written_as != 1:
        return fit
    if fit.model.kind == "learning":
        tables = {**fit.tables, "participants": fit.tables["participants"].assign(visit="")}
        description, equations = format_1.describe_learning(fit, data), format_1.EQUATIONS[fit.model.name]
        return replace(fit, tables=tables, description=description, equations=equations)
    tables = {name: table.assign(estimable=True) for name, table in fit.tables.items() if name != "draws"}
    return replace(fit, tables={**fit.tables, **tables}, description=format_1.describe_regression(fit, data))


def what_changed(model: AnyModel, data: DataSet, written_as: int) -> str:
    """Why a fit's settings ask for another posterior today, where it kept no definition that would tell."""
    return format_1.what_changed(model, data) if written_as == 1 else ""


def is_of_lost_agents(fit: Fit, written_as: int, data: DataSet | None = None) -> bool:
    """A study file of format 1 holds fits of the paper page's agents, but not the agents themselves."""
    if written_as != 1 or fit.model.kind != "regression" or (data and data.conditions == PAPERS_AGENTS):
        return False
    return list(fit.tables["summary"].query("not contrast")["condition"].unique()) == PAPERS_AGENTS


def report_had_every_fit(written_as: int) -> bool:
    """Whether a study's report also had the fits that no analysis showed."""
    return written_as <= 2


def stored_agents(data: DataSet, fit: Fit) -> pd.DataFrame | None:
    """Format 1 kept none. Format 2's had constant rates if the files stated none, and knew of reversals."""
    if "pattern" not in fit.tables and states_its_rewards(data) and not data.task.reverses:
        return fit.tables.get(FORMAT_2_PATTERN)
    return fit.tables.get("pattern")


def needing_scores(model: AnyModel) -> AnyModel:
    """The same model, under settings that no regression of format 1 answers, since those kept no scores."""
    is_uncorrelated = model.kind == "regression" and model.varying == "independent"
    return model.but(by_visit=True) if is_uncorrelated else model
