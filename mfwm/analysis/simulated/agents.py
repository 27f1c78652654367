"""Simulated agents' stay pattern in every subset at once, with no Stan."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Literal

import pandas as pd
from pydantic import Field

from mfwm import charts, labels
from mfwm.agents.simulate import Population, simulate
from mfwm.analysis import reversals, statistics
from mfwm.analysis.section import Figure, Section, Simulated, Table
from mfwm.analysis.simulated import payoff
from mfwm.analysis.simulated.introduction import task_figures
from mfwm.analysis.stays.observed import by_amount, observed
from mfwm.models.regression import Regression
from mfwm.rules import rule_named
from mfwm.settings import DEFAULT_SEED, MAX_SEED, seed_choice
from mfwm.tasks.form import ALL, outcomes
from mfwm.tasks.task import Task
from mfwm.trials.dataset import DataSet
from mfwm.trials.overview import learning_curves
from mfwm.trials.pairs import filled_subsets

AGENTS = 200
WIDTH = 480
SYMBOLS = (
    "s is the initial state, a the choice and a′ the other one, f the final state and r the reward. Q is a "
    "choice's value and V a final state's. Values start at 0.5."
)
SECOND_CHOICE = (
    "V(f) is the chosen option's value in updates, and the better option's in planning. The second choice is "
    "a softmax with β₂."
)


def pooled_by_subset(data: DataSet, model: Regression) -> pd.DataFrame:
    """For one condition: each subset's two main coefficients, and the larger standard error."""
    rows = []
    for subset in filled_subsets(data, model.missed):
        pooled = (
            statistics.pooled(data, model.but(subset=subset))
            .set_index("term")
            .loc[data.task.main_terms(subset)]
        )
        rows.append({"subset": subset, **pooled["estimate"].to_dict(), "standard_error": pooled["se"].max()})
    return pd.DataFrame(rows)


def _stay_figures(data: DataSet, agents: str) -> list[Figure]:
    task = data.task
    cells = pd.concat(
        observed(data, subset)[0].assign(subset=subset) for subset in filled_subsets(data, "bridge")
    ).drop(columns="condition")
    bars = cells.assign(panel=cells["subset"].map(labels.subset))
    caption = "Bars are the mean of the agents' proportions, with its 95% interval."
    if task.has_transitions:
        caption += " They have no control predictors, so the bars can cross even for model-free agents."
    title = f"Stay probabilities of {agents} (simulated)"
    figures = [
        Figure(
            "stay-pattern",
            title,
            lambda: charts.stays.stay_chart(bars, rewards=outcomes(task.graded)),
            caption,
            cells,
        )
    ]
    if task.graded:
        amounts = by_amount(data, ALL).drop(columns="condition")
        figures.append(
            Figure(
                "stays-by-amount",
                "Stay probabilities by the previous reward (simulated)",
                lambda: charts.stays.amount_chart(amounts.assign(panel=labels.subset(ALL))),
                "Points are the mean of the agents' proportions, with its 95% interval.",
                amounts,
                width=WIDTH,
            )
        )
    return figures


def _coefficients(data: DataSet) -> Table:
    pooled, note = pooled_by_subset(data, Regression()), data.task.about_subsets
    if data.task.has_transitions:
        pooled["interaction_without_controls"] = pooled_by_subset(data, Regression(controls=False))[
            "reward_x_transition"
        ]
        note = (
            "Agents come to favour the better final state, and that alone gives a reward × transition "
            "interaction, even in model-free agents. The regression's control predictors take it out. The "
            "last column shows the interaction without them."
        )
    return Table(
        "pooled-coefficients", "Logistic coefficients, pooled over the agents (simulated)", pooled, note
    )


def _learning_figure(data: DataSet, agents: str) -> Figure:
    if data.task.blocks and len(around := reversals.curves(data)):
        return reversals.figure(
            around.assign(panel=agents, kind="agents"), "Correct choices around a reversal (simulated)", ""
        )
    curves = learning_curves(data)
    return Figure(
        "learning-curves",
        "Learning curves (simulated)",
        lambda: charts.lines.learning_curve_chart(curves),
        "How often the agents aimed for the final state that pays more, and how often they were rewarded.",
        curves,
    )


@lru_cache(maxsize=4)
def _played(settings: str, rule: str) -> DataSet:
    """Settings come as JSON, which can be hashed. `rule` is its digest, since its file may be edited."""
    chosen = Simulation.model_validate_json(settings)
    return simulate({chosen.population.agent: chosen.population}, chosen.task, chosen.agents, chosen.seed)


class Simulation(Simulated):
    topic = "Simulated agents"

    kind: Literal["simulation"] = "simulation"
    task: Task
    population: Population = Population(agent="model-free")
    agents: int = AGENTS
    seed: int = Field(default=DEFAULT_SEED, ge=0, le=MAX_SEED)

    @property
    def identity(self) -> Hashable:
        return super().identity, rule_named(self.population.agent).digest()

    def choices(self) -> list[str]:
        count = [] if self.agents == AGENTS else [labels.count(self.agents, "agent")]
        return [*self.population.choices(self.task), *self.task.choices(), *count, *seed_choice(self.seed)]

    def flat_settings(self) -> dict[str, object]:
        return {"agent": self.population.agent, **self.population.values, "seed": self.seed, "simulated": 1}

    def check(self, data: DataSet) -> None:
        self.population.centres(self.task)

    def played(self) -> DataSet:
        return _played(self.model_dump_json(), rule_named(self.population.agent).digest())

    def described(self) -> list[str]:
        agents = labels.count(self.agents, "agent")
        size = f"{agents} played {self.task.trials:,} trials each, with seed {self.seed}."
        return [self.population.describe(self.task), f"{self.task.describe()} {size}"]

    def results(self) -> Section:
        rule, data = rule_named(self.population.agent), self.played()
        agents = f"{labels.count(self.agents, 'agent')}: {rule.label}"
        parts: list[Figure | Table] = [*_stay_figures(data, agents), *task_figures(data), _coefficients(data)]
        return Section(
            self.label(),
            findings=[f"{rule.label}: {rule.belief}"] if rule.belief else [],
            parts=[*parts, _learning_figure(data, agents), payoff.figure(self.task)],
            notes=self.described(),
            methods=[SYMBOLS, *([SECOND_CHOICE] if self.task.second_choice else [])],
            equations=rule.equations,
        )
