"""The lagged regression: how each of the last five trials bears on the next choice, in people and agents."""

from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from mfwm import charts, labels
from mfwm.agents.fitted import fitted_agents, stand_in_agents
from mfwm.analysis import raw_scores
from mfwm.analysis.raw_scores import TERMS
from mfwm.analysis.section import Analysis, Figure, Fits, Section
from mfwm.analysis.wording import verdict
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.request import Request
from mfwm.rules import rule_named
from mfwm.settings import DEFAULT_SEED, MAX_SEED
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import Floats, Ints, aims, codes

LAGS = 5
AGENT_TRIALS = 40_000  # of each kind of agent, unless a fit has more participants than that takes
EQUATION = (
    r"\operatorname{logit} P(a_n = +1) = \text{bias} + \sum_{k=1}^{5} a_{n-k}\,\bigl(b^{\text{intercept}}_k"
    r" + b^{\text{reward}}_k\, r_{n-k} + b^{\text{transition}}_k\, t_{n-k}"
    r" + b^{\text{reward} \times \text{transition}}_k\, r_{n-k}\, t_{n-k}\bigr)"
)


def _mode(predictors: Floats, outcome: Ints) -> Floats:
    """The logistic regression's posterior mode under Normal(0, 1) priors, by Newton's method."""

    def cost(weights: Floats) -> float:
        logit = predictors @ weights
        return float(np.logaddexp(0, logit).sum() - outcome @ logit + weights @ weights / 2)

    weights = np.zeros(predictors.shape[1])
    while True:
        chance = expit(predictors @ weights)
        slope = predictors.T @ (outcome - chance) - weights
        curvature = (predictors.T * (chance * (1 - chance))) @ predictors + np.eye(len(weights))
        step = np.linalg.solve(curvature, slope)
        while np.abs(step).max() > 0.1 and cost(weights + step) > cost(weights):  # a long step can overshoot
            step /= 2
        weights = weights + step
        if np.abs(step).max() < 1e-4:  # the next step would be about this one's square
            return weights


def _predicted(data: DataSet) -> pd.DataFrame:
    """participant, condition and row in `data.scored` of each trial with five before it in its run."""
    run = data.run[~data.trials["missed"].to_numpy()][data.is_scored]
    rows = np.flatnonzero(run[LAGS:] == run[:-LAGS]) + LAGS
    return data.scored[["participant", "condition"]].iloc[rows].assign(row=rows)


@lru_cache(maxsize=32)
def coefficients(data: DataSet, condition: str) -> pd.DataFrame:
    """lag, term, participants, mean, se, lower and upper, for one of `raw_scores.pooled_and_each`."""
    trials, aim = data.scored, aims(data.scored)
    a, r, t = 2.0 * aim - 1, *(2 * trials[name].to_numpy(float) - 1 for name in ("reward", "common"))
    history = np.column_stack([a, a * r, a * t, a * r * t])  # (trials, terms)
    predicted = raw_scores.of_condition(_predicted(data), condition, data)
    people = []
    for _, own in predicted["row"].groupby(codes(predicted["participant"])):
        rows = own.to_numpy()
        earlier = history[rows[:, None] - np.arange(1, LAGS + 1)].reshape(len(rows), -1)
        people.append(_mode(np.column_stack([np.ones(len(rows)), earlier]), aim[rows])[1:])
    each = pd.DataFrame(
        {
            "lag": np.tile(np.repeat(np.arange(1, LAGS + 1), len(TERMS)), len(people)),
            "term": np.tile(TERMS, LAGS * len(people)),
            "value": np.ravel(people),
        }
    )
    table = raw_scores.means(each, ["lag", "term"], "value")
    # If every trial was rewarded, say, only the prior would tell the reward's part from the intercept's.
    if len(people) and (np.ptp(r) == 0 or np.ptp(t) == 0):
        table[["mean", "se", "lower", "upper"]] = np.nan
    return table


def _finding(rows: pd.DataFrame, term: str) -> str:
    own = rows[rows["term"] == term]
    sentence = labels.term(term)
    if own["mean"].isna().any():
        return f"{sentence} can't be estimated, because the rewards or the transitions never vary."
    sentence += f" is {labels.estimate(own.iloc[0])} for the last trial"
    if own["se"].isna().any():
        return f"{sentence}, in one participant."
    clear = [row for _, row in own.iterrows() if verdict(row) != "unclear"]
    if not clear:
        return f"{sentence}, and its interval includes zero at every lag."
    lags = labels.joined(str(row["lag"]) for row in clear)
    return f"{sentence}. Its interval excludes zero at {'lag' if len(clear) == 1 else 'lags'} {lags}."


class Lags(Analysis):
    place: ClassVar[int] = 62

    kind: Literal["lags"] = "lags"
    agents: tuple[str, ...] = Field(default=("model-free", "model-based"), max_length=6)
    fitted: bool = False  # whether the agents take the participants' fitted parameters, or the defaults
    seed: int = Field(default=DEFAULT_SEED, ge=0, le=MAX_SEED)

    def check(self, data: DataSet) -> None:
        if _predicted(data).empty:
            raise InputError(
                f"The lagged regression looks {LAGS} trials back, and nobody has {LAGS + 1} completed trials "
                "in one run of the task."
            )
        for name in self.agents:
            rule_named(name, data.initial_states)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        if not self.fitted:
            return []
        return [Request(data, Learning(name=name, seed=self.seed)) for name in self.agents]

    def _agents(self, data: DataSet, fits: Fits) -> dict[str, DataSet]:
        if not self.fitted:
            return {name: stand_in_agents(data, name, AGENT_TRIALS, seed=self.seed) for name in self.agents}
        copies = max(1, min(AGENT_TRIALS // len(data.completed), 20))
        return {
            name: fitted_agents(data, {name: fits[request].tables["participants"]}, copies, self.seed)
            for name, request in zip(self.agents, self.requests(data, fits), strict=True)
            if request in fits
        }

    def _methods(self, fits: Fits) -> list[str]:
        sentences = [
            "For each participant, a logistic regression predicted the final state that each choice aimed "
            f"for (a = ±1) from the last {LAGS} completed trials: their aim, and its products with their "
            "reward (r = ±1), their transition (t = +1 if common) and both. It used each run of the task "
            "from its sixth completed trial on.",
            "Each participant's coefficients are the posterior mode under Normal(0, 1) priors. They were "
            "averaged over participants, with the standard error and the 95% t interval of that mean. The "
            "intervals are not corrected for the number of lags.",
        ]
        if self.agents:
            values = "each participant's fitted medians" if self.fitted else "their default parameters"
            sentences.append(
                f"Simulated agents played the participants' own tasks with {values} (seed {self.seed}), and "
                "were analysed in the same way."
            )
        for fit in fits.values():
            sentences += fit.description
        return sentences

    def section(self, data: DataSet, fits: Fits) -> Section:
        self.check(data)
        own_fits = {request: fits[request] for request in self.requests(data, fits) if request in fits}
        tables, findings = [], []
        for condition in raw_scores.pooled_and_each(data):
            if len(rows := coefficients(data, condition)):
                panel = labels.condition(condition)
                tables.append(rows.assign(condition=condition, panel=panel, kind="people"))
                if condition == raw_scores.pooled_name(data):
                    findings += [_finding(rows, term) for term in ("reward_x_transition", "reward")]
        for name, agents in self._agents(data, own_fits).items():
            rows = coefficients(agents, raw_scores.pooled_name(agents))
            panel = f"{labels.model(name)} agents"
            tables.append(rows.assign(condition=f"{name} agents", panel=panel, kind="agents"))
        table = pd.concat(tables, ignore_index=True)
        printed = table[["condition", "lag", "term", "mean", "se", "lower", "upper", "participants"]]

        caption = (
            "How a trial bears on aiming for the same final state 1 to 5 trials later, in log odds. Points "
            "are means of each participant's coefficients, with 95% intervals."
        )
        if self.agents:
            values = "the participants' fitted parameters" if self.fitted else "default parameters"
            caption += f" Purple panels are simulated agents with {values}."
        figure = Figure(
            "lagged-regression",
            "Effects of the last five trials",
            lambda: charts.lags.lag_chart(table),
            caption,
            printed,
        )
        notes = []
        if short := len(data.participants) - _predicted(data)["participant"].nunique():
            notes.append(f"Left out for having too few trials: {labels.count(short, 'participant')}.")
        return Section(
            "Lagged regression", findings, [figure], notes, self._methods(own_fits), [EQUATION], printed
        )
