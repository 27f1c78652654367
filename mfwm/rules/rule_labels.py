"""Researchers' words for rules and their parameters, and for the tables that hold them."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from mfwm.errors import InputError
from mfwm.labels import capitalised, choice, column, condition, subset, term
from mfwm.rules import rule_named

GROUP_QUANTITIES = {
    "_mean": "group mean",
    "_sd": "SD between people",
    "_sd_within": "SD within a person",
    "_concentration": "concentration",
}


def _declared(rule: str) -> dict[str, str]:
    """The labels that a rule gives its parameters. A study can name a rule that isn't on this machine."""
    with suppress(InputError):
        declared = rule_named(rule).parameters_for(second_choice=True) if rule else {}
        return {name: parameter.label for name, parameter in declared.items()}
    return {}


def parameter(name: str, rule: str) -> str:
    """In the rule's own words. Also group parameters such as logit_alpha1_sd, and effects such as w_x_age."""
    first, *covariates = name.split("_x_")
    if covariates:
        return " × ".join([parameter(first, rule), *covariates])
    if label := _declared(rule).get(name):
        return label
    for ending, meaning in GROUP_QUANTITIES.items():
        if name.endswith(ending):
            return f"{parameter(name.removesuffix(ending), rule)}, {meaning}"
    for link in ("logit", "log"):
        if name.startswith(f"{link}_"):
            return f"{parameter(name.removeprefix(f'{link}_'), rule)} ({link} scale)"
    return capitalised(name.replace("_", " "))


def model(name: str) -> str:
    """An agent or a learning model. A study file can name a rule that isn't on this machine."""
    try:
        return rule_named(name).label
    except InputError:
        return capitalised(name)


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its headings and coded values in words.

    Its `attrs` can name the "rule" whose parameters it has, "words" for some of those, and "own_headings"
    that stay as they are.
    """
    rule = table.attrs.get("rule", "")
    translations: dict[str, Callable[[str], str]] = {
        "subset": subset,
        "condition": condition,
        "term": term,
        "parameter": lambda name: table.attrs.get("words", {}).get(name) or parameter(name, rule),
        "model": model,
        "runner_up": model,
        "agent": model,
        "simulated": model,
        "chosen": model,
        "varying": lambda value: choice("varying", value),
        "missed": lambda value: choice("missed", value),
    }
    worded = table.copy()
    for name in table.select_dtypes(["str", "object", "category"]).columns.intersection(list(translations)):
        words = {value: translations[name](str(value)) for value in table[name].dropna().unique()}
        worded[name] = table[name].astype(object).map(words)
    special = _declared(rule) | {name: name for name in table.attrs.get("own_headings", [])}
    headings = [special.get(name) or column(str(name)) for name in table.columns]
    return worded.set_axis(headings, axis=1) if len(set(headings)) == len(headings) else worded
