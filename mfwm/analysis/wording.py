"""How an interval is judged against zero, in the same words everywhere."""

from typing import Literal

import pandas as pd

from mfwm import labels
from mfwm.models.model import borderline, side

Verdict = Literal["positive", "negative", "borderline", "unclear", "not estimable"]
NEAR_ZERO = "the interval ends so near zero that a fit with another random seed could move it across"
BORDERLINE = f"This is borderline: {NEAR_ZERO}."


def verdict(row: pd.Series) -> Verdict:
    """From mean, lower and upper. One from posterior draws also has ess_tail, and can be borderline."""
    if pd.isna(row["mean"]):
        return "not estimable"
    if "ess_tail" in row and borderline(row):
        return "borderline"
    sides: dict[int, Verdict] = {1: "positive", -1: "negative", 0: "unclear"}
    return sides[side(row)]


def judged(row: pd.Series) -> str:
    """Words that can follow "Reward is", such as "positive, 0.23 [0.03, 0.43]"."""
    found = verdict(row)
    if found == "not estimable":
        return "not estimable from these trials"
    if found == "borderline":
        return f"borderline, {labels.estimate(row)} ({NEAR_ZERO})"
    return f"{'not clearly different from zero' if found == 'unclear' else found}, {labels.estimate(row)}"


def footnoted(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The rows with their borderline estimates marked for `tables.manuscript`, and the footnote if any is."""
    marks = [" †" if verdict(row) == "borderline" else "" for _, row in rows.iterrows()]
    footnote = f" † Borderline: {NEAR_ZERO}." if any(marks) else ""
    return rows.assign(mark=marks), footnote
