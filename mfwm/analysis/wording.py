"""How an interval is judged against zero, in the same words everywhere."""

from collections.abc import Callable
from typing import Literal

import pandas as pd

from mfwm import labels
from mfwm.models.model import borderline, side

Verdict = Literal["positive", "negative", "borderline", "unclear", "not estimable"]
FIRM = {"positive", "negative", "unclear"}  # verdicts that another seed would repeat
NEAR_ZERO = "the interval ends so near zero that a fit with another random seed could move it across"
MUST_NOT_REPORT = "The fit failed its diagnostics, so its estimates must not be reported."
BORDERLINE = f"This is borderline: {NEAR_ZERO}."


def verdict(row: pd.Series) -> Verdict:
    """From mean, lower and upper. One from posterior draws also has ess_tail, and can be borderline."""
    if pd.isna(row["mean"]):
        return "not estimable"
    if "ess_tail" in row and borderline(row):
        return "borderline"
    sides: dict[int, Verdict] = {1: "positive", -1: "negative", 0: "unclear"}
    return sides[side(row)]


def judged(row: pd.Series, estimate: Callable[[pd.Series], str] = labels.estimate) -> str:
    """Words that can follow "Reward is", such as "positive, 0.23 [0.03, 0.43]"."""
    found = verdict(row)
    if found == "not estimable":
        return "not estimable from these trials"
    if found == "borderline":
        return f"borderline, {estimate(row)} ({NEAR_ZERO})"
    return f"{'not clearly different from zero' if found == 'unclear' else found}, {estimate(row)}"


def clear(rows: pd.DataFrame) -> list[pd.Series]:
    """Those that must be mentioned, because their intervals exclude zero."""
    return [row for _, row in rows.iterrows() if side(row)]


def uncorrected(looks: int) -> str:
    return f"(That is among {looks:,} intervals, and by chance alone one in twenty excludes zero.)"


def probability(value: float) -> str:
    """Draws can't show that anything is certain."""
    return "over 0.99" if value > 0.99 else "under 0.01" if value < 0.01 else f"{value:.2f}"


def footnoted(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The rows with their borderline estimates marked for `tables.manuscript`, and the footnote if any is."""
    marks = [" †" if verdict(row) == "borderline" else "" for _, row in rows.iterrows()]
    footnote = f" † Borderline: {NEAR_ZERO}." if any(marks) else ""
    return rows.assign(mark=marks), footnote
