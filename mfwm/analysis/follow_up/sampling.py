"""How the sampler fared: its chains, the shape of the posterior, and what the priors alone allow."""

from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis.follow_up import prior_stays
from mfwm.analysis.follow_up.about_fit import AboutFit
from mfwm.analysis.section import Figure, Section, Table
from mfwm.models.posterior import Posterior

MOST_TRACED = 24  # group means
MOST_PAIRED = 8
MOST_DRAWS = 100  # of each chain, in a figure


def _group_means(posterior: Posterior) -> pd.DataFrame:
    """chain, draw, and a column for each group mean and each effect on the first, evenly thinned."""
    rows, draws = posterior.summary.rows, posterior.summary.draws
    quantities = list(posterior.fit.quantities.values())
    words = {
        each.group_mean: f"{each.label} ({each.scale} scale)" if each.scale else each.label
        for each in quantities
    }
    words = {
        name: each.label for name, each in posterior.coefficients.items() if each.quantity == quantities[0]
    } | words
    names = rows[posterior.fit.model.estimates].map(words)
    if len(posterior.design.conditions) > 1:
        names += ", " + rows["condition"]
    names = names[~rows["contrast"] & rows["mean"].notna()].dropna()[:MOST_TRACED]
    kept = np.arange(0, draws.shape[1], int(np.ceil(draws.shape[1] / MOST_DRAWS)))
    places = pd.MultiIndex.from_product([range(1, len(draws) + 1), kept + 1], names=["chain", "draw"])
    return pd.DataFrame(draws[:, kept][:, :, names.index].reshape(len(places), -1), places, names.to_list())


def _closest_pair(means: pd.DataFrame) -> list[str]:
    correlations = {pair: means[pair[0]].corr(means[pair[1]]) for pair in combinations(means.columns, 2)}
    if not correlations:
        return []
    one, other = max(correlations, key=lambda pair: abs(correlations[pair]))
    return [
        f"The group means that the data tell apart least are “{one}” and “{other}”: their draws correlate by "
        f"{labels.number(correlations[one, other], 1)}."
    ]


class Sampling(AboutFit):
    topic = "Diagnostics"
    has_one_sample = True

    kind: Literal["diagnostics"] = "diagnostics"

    def about(self, posterior: Posterior) -> Section:
        fit, means = posterior.fit, _group_means(posterior)
        traces = means.melt(var_name="parameter", ignore_index=False).reset_index()
        parts: list[Figure | Table] = [
            Figure(
                "traces",
                "Traces of the chains",
                lambda: charts.lines.trace_chart(traces),
                "The group means along each chain, thinned, with any covariates' effects on the leading "
                "one. Chains that agree look like one band of noise.",
            )
        ]
        if means.shape[1] > 1:
            first = f" These are the first {MOST_PAIRED}." if means.shape[1] > MOST_PAIRED else ""
            parts.append(
                Figure(
                    "pairs",
                    "Pairs of group means",
                    lambda: charts.lines.pair_chart(means.iloc[:, :MOST_PAIRED]),
                    "A point is one draw, coloured by its chain. A slanted cloud shows two means that "
                    "trade off "
                    f"against each other, and separate clouds show chains that disagree.{first}",
                )
            )
        if priors := prior_stays.figure(self.model, posterior.data):
            parts.append(priors)
        mixing = fit.table().filter(["condition", self.model.estimates, "rhat", "ess_bulk", "ess_tail"])
        parts.append(Table("mixing", "R-hat and effective sample sizes", mixing, folded=True))
        verdict = f"The fit {'passed' if fit.passed else 'FAILED'} its diagnostics: {fit.how_it_went}."
        return Section(
            self.label(), [verdict, *_closest_pair(means)], parts, methods=fit.description, printed=mixing
        )
