"""Simulated agents' stay pattern in every subset at once, with no Stan."""

from functools import lru_cache

import pandas as pd

from mfwm import charts, labels
from mfwm.agents.simulate import Population, simulate
from mfwm.agents.task import Task
from mfwm.analysis.section import Figure, Section, Table
from mfwm.analysis.stays import observed
from mfwm.models.regression import Regression
from mfwm.rules import rule_named
from mfwm.trials.dataset import DataSet
from mfwm.trials.overview import learning_curves
from mfwm.trials.pairs import filled_subsets


def pooled_by_subset(data: DataSet, model: Regression) -> pd.DataFrame:
    """For one condition: each subset's two main coefficients, and the larger standard error."""
    rows = []
    for subset in filled_subsets(data, model.missed):
        pooled = (
            model.but(subset=subset).pooled(data).set_index("term").loc[["reward", "reward_x_transition"]]
        )
        rows.append({"subset": subset, **pooled["estimate"].to_dict(), "standard_error": pooled["se"].max()})
    return pd.DataFrame(rows)


def _section(data: DataSet, agents: str) -> Section:
    cells = pd.concat(
        observed(data, subset)[0].assign(subset=subset) for subset in filled_subsets(data, "bridge")
    ).drop(columns="condition")
    bars = cells.assign(panel=cells["subset"].map(labels.subset))
    pooled = pooled_by_subset(data, Regression())
    pooled["interaction_without_controls"] = pooled_by_subset(data, Regression(controls=False))[
        "reward_x_transition"
    ]
    curves = learning_curves(data)
    pattern = Figure(
        "stay-pattern",
        f"Stay probabilities of {agents} (simulated)",
        lambda: charts.stays.stay_chart(bars),
        "Bars are the mean of the agents' proportions, with its 95% interval. They have no control "
        "predictors, so the bars can cross even for model-free agents.",
        cells,
    )
    coefficients = Table(
        "pooled-coefficients",
        "Logistic coefficients, pooled over the agents (simulated)",
        pooled,
        "Agents come to favour the better final state, and that alone gives a reward × transition "
        "interaction, even in model-free agents. The regression's control predictors take it out. The last "
        "column shows the interaction without them.",
    )
    learning = Figure(
        "learning-curves",
        "Learning curves (simulated)",
        lambda: charts.lines.learning_curve_chart(curves),
        "How often the agents aimed for the final state that pays more, and how often they were rewarded.",
        curves,
    )
    return Section(agents, parts=[pattern, coefficients, learning])


@lru_cache(maxsize=4)
def _played(population: str, task: str, agents: int, seed: int, rule: str) -> tuple[DataSet, Section]:
    """Settings come as JSON, which can be hashed. `rule` is its digest, since its file may be edited."""
    chosen = Population.model_validate_json(population)
    data = simulate({chosen.agent: chosen}, Task.model_validate_json(task), agents, seed)
    return data, _section(data, f"{labels.count(agents, 'agent')}: {rule_named(chosen.agent).label}")


def played(population: Population, task: Task, agents: int, seed: int) -> tuple[DataSet, Section]:
    """The agents' trials, and what they show."""
    rule = rule_named(population.agent).digest()
    return _played(population.model_dump_json(), task.model_dump_json(), agents, seed, rule)
