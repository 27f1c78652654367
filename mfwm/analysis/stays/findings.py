"""A comparison of panels, in sentences."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from mfwm import labels
from mfwm.analysis.stays.figures import Shown
from mfwm.analysis.stays.panels import Comparison, Panel
from mfwm.analysis.wording import clear, judged, uncorrected, verdict
from mfwm.models.request import FAILED


def findings(shown: Shown, own: Sequence[Panel]) -> list[str]:
    """Each panel's main terms, and then whatever else is clear. `own` are the data set's own panels."""
    said = [f"{panel.label}: {_finding(shown.comparisons, panel)}" for panel in shown.panels]
    if shown.several and any(verdict(row) == "unclear" for _, row in shown.coefficients.iterrows()):
        said.append("In the subsets that aren't named, the interval includes zero.")
    return [*said, *_between_panels(shown, own), *_of_covariates(shown)]


def _sound(rows: pd.DataFrame, terms: Sequence[str]) -> pd.DataFrame:
    return rows[rows["term"].isin(terms) & (rows["diagnostics"] != FAILED) & rows["mean"].notna()]


def _listed(shown: Shown, rows: Sequence[pd.Series]) -> str:
    said = []
    for row in rows:
        term = shown.in_words(row["term"])
        where = f" for {labels.subset(row['subset']).lower()}" if shown.several else ""
        said.append(f"{term[:1].lower()}{term[1:]}{where} is {judged(row)}")
    return "; ".join(said)


def _between_panels(shown: Shown, own: Sequence[Panel]) -> list[str]:
    """Agents from elsewhere are there to be unlike the people, so only the figure shows their differences."""
    own_labels = [panel.label for panel in own]
    places = [
        k for k, panel in enumerate(shown.panels) if panel.kind == "people" or panel.label in own_labels
    ]
    said, looks = [], 0
    for first, second in combinations(places, 2):
        one, other = shown.panels[first], shown.panels[second]
        if one.group and other.group and one.group != other.group and one.condition != other.condition:
            continue  # it would change two things at once
        parts = [each.difference(each.panels[second], each.panels[first]) for each in shown.subtracted]
        if not (parts := [_sound(part, shown.studied) for part in parts if len(part)]):
            continue
        rows = pd.concat(parts)
        looks += len(rows)
        if found := clear(rows):
            said.append(f"“{other.label}” less “{one.label}”: {_listed(shown, found)}.")
    if not said:
        return [f"No coefficient differs clearly between {_whose(shown, places)}."] if looks else []
    return [*said[:-1], f"{said[-1]} {uncorrected(looks)}"]


def _whose(shown: Shown, places: Sequence[int]) -> str:
    if len(places) == len(shown.panels):
        return "the panels"
    return labels.joined(f"“{shown.panels[place].label}”" for place in places)


def _of_covariates(shown: Shown) -> list[str]:
    """And the moderators' effects on the terms that aren't main ones."""
    terms = pd.concat([each.terms for each in shown.comparisons]).query("is_main or moderator == ''")["term"]
    rows = _sound(shown.coefficients, [term for term in shown.studied if term not in set(terms)])
    said = [
        f"Also clear in {panel}: {_listed(shown, found)}."
        for panel, own in rows.groupby("panel", sort=False)
        if (found := clear(own))
    ]
    return [*said[:-1], f"{said[-1]} {uncorrected(len(rows))}"] if said else []


def _finding(comparisons: Sequence[Comparison], panel: Panel) -> str:
    filled = [comparison for comparison in comparisons if comparison.pairs(panel)]
    if not filled:
        return "there are no pairs of trials to analyse here."
    fits = [comparison.fit(panel) for comparison in filled]
    if not all(fits):
        pairs = max(comparison.pairs(panel) for comparison in filled)
        counted = f"{labels.count(pairs, 'pair')} of trials, " if len(filled) == 1 else ""
        return f"{counted}not fitted yet."
    if not all(fit and fit.passed for fit in fits):
        return "a fit failed its diagnostics, so its estimates must not be reported."
    rows = pd.concat([comparison.coefficients for comparison in filled])
    rows = rows[rows["panel"] == panel.label].drop_duplicates(["subset", "term"])
    with_numbers = len(comparisons[0].panels) <= 2 or len(comparisons) <= 2
    terms = pd.concat([comparison.terms for comparison in filled]).query("is_main")
    words = dict(terms.loc[terms["term"].isin(rows["term"]), ["term", "label"]].to_numpy())
    found = {term: _term_finding(rows[rows["term"] == term], with_numbers) for term in words}
    reward = found.pop("reward")
    return " ".join(
        [f"the reward effect is {reward}.", *(f"{words[term]} is {text}." for term, text in found.items())]
    )


def _term_finding(rows: pd.DataFrame, with_numbers: bool) -> str:
    """One term of one panel, with a row for each subset."""
    if len(rows) == 1:
        return judged(rows.iloc[0])
    places: dict[str, list[str]] = {}
    for _, row in rows.iterrows():
        numbers = f" ({labels.estimate(row)})" if with_numbers and pd.notna(row["mean"]) else ""
        places.setdefault(verdict(row), []).append(labels.subset(row["subset"]).lower() + numbers)
    clauses = [f"{found} for {labels.joined(where)}" for found, where in places.items() if found != "unclear"]
    return ", ".join(clauses) or "never clearly different from zero"
