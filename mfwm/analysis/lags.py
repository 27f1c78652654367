"""The lagged regression: how each of the last five trials bears on the next choice, in people and agents."""

from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from mfwm import charts, labels
from mfwm.agents.fitted import matched_agents
from mfwm.analysis import each_subject, statistics
from mfwm.analysis.beside_agents import AGENT_TRIALS, BesideAgents
from mfwm.analysis.scores import raw_scores
from mfwm.analysis.section import Figure, Fits, Section
from mfwm.errors import InputError
from mfwm.tasks.form import ALL, TaskForm, plus_or_minus, term_columns
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import codes

LAGS = 5
PRINTED = ["condition", "lag", "term", "mean", "se", "lower", "upper", "participants"]
PRINTED += ["model_free_mean", "model_free_se", "diagnostics"]
NULL_RULE = "model-free+stickiness"
NOT_AGAINST_ZERO = (
    "This has no control predictors, and even with them model-free learning alone would give some {term} "
    "effect here. So that term is judged against model-free agents, and not against zero."
)


def _equation(task: TaskForm) -> str:
    products = ["".join(task.letters[name] for name in term) for term in task.terms(ALL)[1:]]
    terms = "".join(rf" + b^{{{letters}}}_k\, {letters}" for letters in products)
    return rf"\operatorname{{logit}} P(a_n = +1) = \text{{bias}} + \sum_{{k=1}}^{{5}} a_{{n-k}}\,(b_k{terms})"


def _predicted(data: DataSet) -> pd.DataFrame:
    """participant, condition and row in `data.scored` of each free choice with five before it in its run."""
    run = data.of_completed(data.run)[data.is_scored]
    rows = np.flatnonzero(run[LAGS:] == run[:-LAGS]) + LAGS
    rows = rows[~data.flagged("forced")[data.is_scored][rows]]
    return data.scored[["participant", "condition"]].iloc[rows].assign(row=rows)


@lru_cache(maxsize=32)
def coefficients(data: DataSet, condition: str) -> pd.DataFrame:
    """lag, term, participants, mean, se, lower and upper, for one of `raw_scores.pooled_and_each`."""
    task, events = data.task, data.events.take(np.flatnonzero(data.is_scored))
    terms, predicted = task.term_names(), raw_scores.of_condition(_predicted(data), condition, data)
    people = []
    for _, own in predicted["row"].groupby(codes(predicted["participant"])):
        now, columns = events.take(own.to_numpy()), [np.ones((len(own), 1))]
        for lag in range(1, LAGS + 1):
            then = events.take(own.to_numpy() - lag)
            columns.append(
                plus_or_minus(task.aim(then))[:, None]
                * term_columns(task.predictors(then, now), task.terms(ALL))
            )
        mode, _ = statistics.logistic_fit(
            np.hstack(columns), np.ones((1, len(own))), 1.0 * task.aim(now)[None], prior_sd=1
        )
        people.append(mode[0, 1:])
    each = pd.DataFrame(
        {
            "lag": np.tile(np.repeat(np.arange(1, LAGS + 1), len(terms)), len(people)),
            "term": np.tile(terms, LAGS * len(people)),
            "value": np.ravel(people),
        }
    )
    table = statistics.means(each, ["lag", "term"], "value")
    # If every trial was rewarded, say, only the prior would tell the reward's part from the intercept's.
    if len(people) and (
        events.reward.min() == events.reward.max() or (task.has_transitions and events.common.all())
    ):
        table[["mean", "se", "lower", "upper"]] = np.nan
    return table


@lru_cache(maxsize=8)
def model_free_planning_term(data: DataSet, seed: int) -> pd.DataFrame:
    """`coefficients` of the task's sign of planning, in model-free agents that are matched to the people.

    Its size depends on their parameters: on Daw's task it runs from 0 to about 0.2.
    """
    agents = matched_agents(data, NULL_RULE, AGENT_TRIALS, seed)
    rows = coefficients(agents, raw_scores.pooled_name(agents))
    return rows[rows["term"] == data.task.planning_term]


def clear_lags(rows: pd.DataFrame, null: pd.DataFrame | None = None) -> dict[str, list[int]]:
    """The lags at which a term is "above" and "below" the null's, or zero, by Bonferroni's t tests."""
    lead, error = rows["mean"].to_numpy(), rows["se"].to_numpy()
    if null is not None:
        lead, error = lead - null["mean"].to_numpy(), np.hypot(error, null["se"].to_numpy())
    p_value = 2 * stdtr(rows["participants"].to_numpy() - 1, -np.abs(lead) / np.maximum(error, 1e-12))
    clear = p_value < 0.05 / LAGS
    return {"above": list(rows["lag"][clear & (lead > 0)]), "below": list(rows["lag"][clear & (lead < 0)])}


def _finding(rows: pd.DataFrame, term: str, null: pd.DataFrame | None = None) -> str:
    own, sentence = rows[rows["term"] == term], labels.term(term)
    if own["mean"].isna().any():
        return f"{sentence} can't be estimated, because the rewards or the transitions never vary."
    sentence += f" is {labels.estimate(own.iloc[0])} for the last trial"
    if own["se"].isna().any():
        return f"{sentence}, in one participant."
    if null is not None:
        sentence += f", where matched model-free agents have {labels.number(null['mean'].iloc[0])}"
    against = "zero" if null is None else "theirs"
    sides = [
        f"{side} {against} at {'lag' if len(lags) == 1 else 'lags'} {labels.joined(map(str, lags))}"
        for side, lags in clear_lags(own, null).items()
        if lags
    ]
    if not sides:
        return (
            f"{sentence}. It is not clearly different from {against} at any lag, once {LAGS} tests are "
            f"allowed for."
        )
    return f"{sentence}. It is clearly {', and '.join(sides)}."


class Lags(BesideAgents):
    topic = "Lagged regression"

    kind: Literal["lags"] = "lags"

    def check(self, data: DataSet) -> None:
        if _predicted(data).empty:
            raise InputError(
                f"The lagged regression looks {LAGS} trials back, and nobody has {LAGS + 1} completed trials "
                "in one run of the task."
            )
        super().check(data)

    def _methods(self, data: DataSet, fits: Fits) -> list[str]:
        task = data.task
        split = (
            "their transition (t = +1 if common)"
            if task.has_transitions
            else "whether their initial state was the present one (s = ±1)"
        )
        sentences = [
            "For each participant, a logistic regression predicted the final state that each free choice "
            f"aimed for (a = ±1) from the last {LAGS} completed trials: their aim, and its products with "
            f"their reward (r, from −1 to 1), {split} and both. It used each run of the task from its sixth "
            "completed trial on.",
            "Each participant's coefficients are the posterior mode under Normal(0, 1) priors. They were "
            "averaged over participants, with the standard error and the 95% t interval of that mean. The "
            "intervals are not corrected for the number of lags. The findings are, by Bonferroni's method.",
            f"{labels.term(task.planning_term)} was compared with that of model-free agents with stickiness, "
            "who played the participants' own tasks. Their parameters were matched to the participants' "
            "choices by expectation maximisation.",
        ]
        return [*sentences, *self.agents_methods(data, fits)]

    def section(self, data: DataSet, fits: Fits) -> Section:
        self.check(data)
        task, tables, findings = data.task, [], []
        main = list(dict.fromkeys([task.planning_term, *task.main_terms()]))
        null = model_free_planning_term(data, self.seed)
        for condition in raw_scores.pooled_and_each(data):
            if len(rows := coefficients(data, condition)):
                if condition == raw_scores.pooled_name(data):
                    findings += [
                        _finding(rows, term, null if term == task.planning_term else None) for term in main
                    ]
                    rows = rows.assign(model_free_mean=null["mean"], model_free_se=null["se"])
                tables.append(
                    rows.assign(condition=condition, panel=labels.condition(condition), kind="people")
                )
        cautions = [NOT_AGAINST_ZERO.format(term=labels.term(task.planning_term).lower())]
        if each_subject.suits(data):
            cautions.append(each_subject.CAUTION)
            for subject in reversed(data.participants):
                if len(rows := coefficients(each_subject.as_conditions(data), subject)):
                    whose = each_subject.alone(subject, rows["participants"].iloc[0])
                    findings.insert(0, f"{whose}. {_finding(rows, task.planning_term, null)}")
                    tables.insert(0, rows.assign(condition=subject, panel=subject, kind="people"))
        for agents, marks in self.crowds(data, fits):
            tables.append(coefficients(agents, raw_scores.pooled_name(agents)).assign(**marks))
        table = pd.concat(tables, ignore_index=True)
        printed, order = table.filter(PRINTED), [*main, task.split.predictor, "intercept"]
        drawn = table.sort_values("term", key=lambda terms: terms.map(order.index), kind="stable")

        caption = (
            "How a trial bears on aiming for the same final state 1 to 5 trials later, in log odds. Points "
            "are means of each participant's coefficients, with 95% intervals. The dashed line is that of "
            "model-free agents who were matched to the participants."
        )
        if self.agents:
            caption += f" Purple panels are simulated agents with {self.parameters_in_words}."
        figure = Figure(
            "lagged-regression",
            "Effects of the last five trials",
            lambda: charts.lags.lag_chart(drawn),
            caption,
            printed,
        )
        notes = []
        if short := len(data.participants) - _predicted(data)["participant"].nunique():
            notes.append(f"Left out for having too few trials: {labels.count(short, 'participant')}.")
        methods = self._methods(data, fits)
        return Section(self.label(), findings, [figure], notes, methods, [_equation(task)], printed, cautions)
