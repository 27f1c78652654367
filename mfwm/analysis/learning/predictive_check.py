"""Whether a fitted account's free-running agents reproduce the participants' stay pattern."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mfwm import charts, labels
from mfwm.agents.fitted import own_medians
from mfwm.agents.stay_pattern import stay_pattern
from mfwm.analysis.assumptions.check import place
from mfwm.analysis.section import Figure
from mfwm.analysis.stays.observed import observed
from mfwm.errors import InputError
from mfwm.models.learning.model import PATTERN_DRAWS
from mfwm.models.model import INTERVAL
from mfwm.models.request import Fit
from mfwm.rules import rule_labels, rule_named
from mfwm.store import formats
from mfwm.tasks.form import ALL, outcomes
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import filled_subsets
from mfwm.trials.sequences import sequences

PLACE = ["subset", "condition"]
MOST_ROWS = 6  # of accounts in one figure
MOST_NAMED = 4  # missed scores in one sentence; the figure marks them all
METHOD = (
    "For each of a fit's posterior draws, agents with the participants' parameters played those "
    "participants' tasks, making their own choices. Rewards that the files don't give were "
    "inferred for each trial, as switching between a few regimes (a hidden Markov model). A score is the "
    "stay probabilities, signed by a term's ±1 coding and averaged. An account misses a score if the "
    "participants' lies further from its agents' than chance allows at the 5% level, corrected for the "
    "number of scores (Bonferroni)."
)


def people(data: DataSet) -> pd.DataFrame:
    """subset, condition, the cell's columns, mean: the mean of the participants' stay proportions."""
    parts = [observed(data, subset)[0].assign(subset=subset) for subset in filled_subsets(data, "bridge")]
    return pd.concat(parts, ignore_index=True)[[*PLACE, *data.task.cells(ALL), "mean"]]


@lru_cache(maxsize=16)
def agents(data: DataSet, fit: Fit) -> pd.DataFrame | None:
    """draw, subset, condition, the cell's columns, mean. None if there are none, and no rule to make them."""
    draws = formats.stored_agents(data, fit)
    if draws is None:
        try:
            rule = rule_named(fit.model.rule_name, data.task)
        except InputError:
            return None
        medians = own_medians(fit.tables["participants"], sequences(data))
        repeated = {name: np.repeat(own[:, None], PATTERN_DRAWS, axis=1) for name, own in medians.items()}
        draws = stay_pattern(data, rule, repeated, fit.model.seed)
    return draws.rename(columns={"mean_of_participants": "mean"})


def _scores(data: DataSet, cells: pd.DataFrame, by: list[str]) -> pd.Series:
    """Indexed by `by` and term. Where one of the cells is empty there is no score."""
    parts = []
    for subset, rows in cells.groupby("subset", sort=False):
        numbered = rows.merge(data.task.cells(str(subset)).reset_index(names="cell"))
        proportions = numbered.pivot_table("mean", by, "cell", sort=False)
        parts.append(data.task.scores(str(subset), proportions).rename_axis(columns="term").stack())
    return pd.Series(pd.concat(parts)).dropna()


def _summarised(draws: "pd.api.typing.SeriesGroupBy") -> pd.DataFrame:
    lower, upper = (draws.quantile(end) for end in INTERVAL)
    return pd.DataFrame({"mean": draws.mean(), "sd": draws.std(), "lower": lower, "upper": upper})


def scores(data: DataSet, draws: pd.DataFrame) -> pd.DataFrame:
    """A row for each subset, condition and term: the people's score, and the agents' with its interval."""
    agents = _scores(data, draws, [*PLACE, "draw"]).groupby([*PLACE, "term"], sort=False)
    table = _summarised(agents).assign(people=_scores(data, people(data), PLACE)).dropna()
    # Agents who always give one score would otherwise turn rounding error into a miss.
    table["distance"] = (table["people"] - table["mean"]) / table["sd"].clip(lower=1e-6)
    table["outside"] = (table["people"] < table["lower"]) | (table["people"] > table["upper"])
    table["missed"] = table["outside"] & (table["distance"].abs() > ndtri(1 - 0.025 / max(1, len(table))))
    return table.reset_index()[
        [*PLACE, "term", "people", "mean", "lower", "upper", "distance", "outside", "missed"]
    ]


def _score(row: pd.Series) -> str:
    if row["term"] == "intercept":
        return "the average stay probability"
    return f"the {labels.term(row['term'], capital=False)} score"


def missed(table: pd.DataFrame) -> str:
    """Which of an account's `scores` it misses, and in which direction. The clearest comes first."""
    rows = table[table["missed"]].sort_values("distance", key=abs, ascending=False)
    is_one_place = len(table[PLACE].drop_duplicates()) == 1
    named = [
        f"{_score(row)} "
        f"({'too low' if row['distance'] > 0 else 'too high'}{'' if is_one_place else f'; {place(row)}'})"
        for _, row in rows[:MOST_NAMED].iterrows()
    ]
    return labels.joined([*named, *([f"{len(rows) - MOST_NAMED} more"] if len(rows) > MOST_NAMED else [])])


def sentence(label: str, table: pd.DataFrame, ranked: bool) -> str:
    """About the best account, or the only one, from its `scores`."""
    misses = table[table["missed"]]
    if misses.empty:
        outside = int(table["outside"].sum())
        agents = f"The free-running agents of {label} show no clear departure from the participants' stay"
        count = labels.count(len(table), "score")
        if not outside:
            return f"{agents} pattern: none of {count} lies outside their 95% intervals."
        return (
            f"{agents} pattern. Of {count}, {outside} {'lie' if outside > 1 else 'lies'} outside their 95% "
            "intervals, but not far enough to count once the number of scores is allowed for."
        )
    worst = misses.iloc[misses["distance"].abs().argmax()]
    agents = f"{label} ranks first, but its free-running agents" if ranked else f"The agents of {label}"
    return (
        f"{agents} miss the participants' stay pattern in "
        f"{len(misses)} of {labels.count(len(table), 'score')}: {missed(table)}. The clearest miss is "
        f"{labels.number(worst['people'], 3)} in the participants, against "
        f"{labels.estimate(worst, 3)} in the agents."
    )


def _in_brief(terms: pd.Series) -> str:
    return ", ".join("average" if term == "intercept" else labels.term(term, capital=False) for term in terms)


def _figure(
    data: DataSet, cells: pd.DataFrame, name: str, title: str, folded: bool, width: int | None
) -> Figure:
    account, subset = cells["model"].map(rule_labels.model), cells["subset"].map(labels.subset)
    broken = account.str.replace("Transition-", "Transition-\n")  # too long for a row's label
    layout = {"panel": account} if subset.nunique() == 1 else {"panel": subset, "row": broken}
    outside = (cells["people"] < cells["lower"]) | (cells["people"] > cells["upper"])
    agents = cells.assign(**layout, series="Simulated agents, with 95% intervals", flagged=outside)
    bars = agents.drop(columns=["lower", "upper"]).assign(
        mean=cells["people"], warning=("Misses " + cells["misses"]).where(cells["misses"] != "")
    )
    height = 150 if "row" not in layout and account.nunique() <= 4 else None
    heights = cells[["people", "lower", "upper"]].stack().dropna()
    limits = (max(0, np.floor(4 * heights.min() - 0.1) / 4), min(1, np.ceil(4 * heights.max() + 0.01) / 4))
    return Figure(
        name,
        title,
        lambda: charts.stays.stay_chart(
            bars, overlay=agents, height=height, limits=limits, rewards=outcomes(data.task.graded)
        ),
        "Bars are the mean of the participants' stay probabilities. Diamonds are each fitted account's "
        "agents, making their own choices on the same tasks, with 95% intervals over posterior draws. They "
        "are red where the bar ends outside the interval, which chance alone does to one in twenty. Red "
        "words name the scores that an account misses.",
        cells,
        folded,
        width,
    )


def figures(
    data: DataSet, simulated: Mapping[str, pd.DataFrame], scored: pd.DataFrame, name: str, width: int | None
) -> list[Figure]:
    """Each account over the people, in every subset: a figure for each condition and six accounts.

    `scored` has all of their `scores`, under the column "model".
    """
    cell, own = list(data.task.cells(ALL)), people(data).rename(columns={"mean": "people"})
    parts = []
    for model, draws in simulated.items():
        agents = _summarised(draws.groupby([*PLACE, *cell])["mean"]).drop(columns="sd").reset_index()
        parts.append(own.merge(agents).assign(model=model))
    cells = pd.concat(parts, ignore_index=True)[["model", *PLACE, *cell, "people", "mean", "lower", "upper"]]
    terms = scored[scored["missed"]].groupby(["model", *PLACE])["term"]
    misses = terms.agg(_in_brief).astype(str)
    cells = cells.join(misses.rename("misses"), on=["model", *PLACE]).fillna({"misses": ""})
    batch = cells["model"].map(list(simulated).index) // MOST_ROWS
    found: list[Figure] = []
    for (number, condition), rows in cells.groupby([batch, "condition"], sort=False):
        title = "Each account's agents over the participants' stay pattern"
        if len(data.conditions) > 1:
            title += f": {condition}"
        if number:
            title += " (further accounts)"
        found.append(
            _figure(data, rows, f"{name}-{len(found) + 1}", title, len(found) >= 2, None if found else width)
        )
    return found
