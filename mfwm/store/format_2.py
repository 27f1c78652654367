"""What release 2.0 stored, in today's terms."""

from collections.abc import Collection, Iterable
from typing import Any

Stored = dict[str, Any]

PATTERN = "pattern_of_format_2"  # its agents had constant reward rates wherever the files stated none
# Its reports had their analyses in this order.
ORDER = [
    "compare",
    "paper",
    "rival-accounts",
    "covariates",
    "assumptions",
    "robustness",
    "accounts",
    "estimates",
]
ORDER += ["response-times", "lags", "scores", "reliability", "plan"]


def _with_covariates_marked(plot: Stored, covariates: Collection[str]) -> Stored:
    """A plot of scores named a covariate just as it named a score."""
    axes = [axis for axis in ("x", "y", "colour") if plot.get(axis) in covariates]
    return plot | {axis: f"covariate:{plot[axis]}" for axis in axes}


def kept_results(analyses: Iterable[Stored], covariates: Collection[str]) -> list[Stored]:
    """Its analyses as kept results. A renamed plan stood among them twice, and its last name holds."""
    distinct = {repr({**each, "title": ""}): each for each in analyses}.values()
    in_order = sorted(distinct, key=lambda each: ORDER.index(each["kind"]))
    return [
        {"settings": _with_covariates_marked(each, covariates) if each["kind"] == "scores" else each}
        for each in in_order
    ]


def about_settings(stored: Stored, covariates: Collection[str]) -> Stored:
    today = dict(stored)
    today["kept"] = kept_results(today.pop("analyses", []), covariates)
    return today


def table_name(name: str) -> str:
    """Of one of a fit's tables."""
    return PATTERN if name == "pattern" else name
