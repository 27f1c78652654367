"""Researchers' words for the code's names. Only commands and CSV files keep the names."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import pandas as pd

from mfwm.errors import InputError

SUBSETS = {
    "same-letters": "Same letters",
    "same-first-letter": "Same first letter",
    "same-second-letter": "Same second letter",
    "different-letters": "Different letters",
    "all": "All trial pairs",
}
TERMS = {
    "intercept": "intercept",
    "reward": "reward",
    "transition": "transition",
    "best_choice": "better choice",
    "best_state": "better state",
}
TERM_MEANINGS = {
    "intercept": "The intercept is the tendency to stay, whatever happened.",
    "reward": "Reward is positive if a rewarded choice tends to be repeated.",
    "transition": "Transition is positive if stays are likelier after a common transition than a rare one.",
    "reward_x_transition": "Reward × transition is positive if a reward leads to a stay after a common "
    "transition but to a switch after a rare one.",
    "best_choice": "Better choice (aiming for the final state that pays more often) is a control predictor.",
    "best_state": "So is better state (reaching it).",
}
GROUP_QUANTITIES = {
    "_mean": "group mean",
    "_sd": "SD between people",
    "_sd_within": "SD within a person",
    "_concentration": "concentration",
}
SETTINGS = {
    "varying": "What differs between participants",
    "missed": "Missed trials",
    "controls": "Control predictors",
    "prior_sd": "Prior SD",
    "common_probability": "Probability of a common transition",
}
CHOICES = {
    "varying": {
        "all": "Every coefficient, correlated",
        "independent": "Every coefficient, uncorrelated",
        "intercept": "The intercept only",
    },
    "missed": {"bridge": "Pair across missed trials", "break": "Drop the pairs around missed trials"},
    "task": {"working-memory": "Working-memory task", "daw": "Daw's task"},
}
COLUMNS = {
    "sd": "SD",
    "se": "SE",
    "lower": "95% lower",
    "upper": "95% upper",
    "p_positive": "P(above zero)",
    "rhat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "elpd": "ELPD",
    "rt1": "First response time",
    "rt2": "Second response time",
}


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves "IQ" and the like alone."""
    return text[:1].upper() + text[1:]


def subset(name: str) -> str:
    return SUBSETS.get(name, name)


def condition(name: str) -> str:
    """Users' own names stay as they are. "all" is the one condition of a data set that has none."""
    return "Everyone" if name == "all" else name


def term(name: str, capital: bool = True) -> str:
    """reward_x_transition_x_age is "Reward × transition × age"."""
    text = " × ".join(TERMS.get(part, part) for part in name.split("_x_"))
    return capitalised(text) if capital else text


def _declared(rule: str) -> dict[str, str]:
    """The labels that a rule gives its parameters. A study can name a rule that isn't on this machine."""
    from mfwm.rules import rule_named  # a rule is written once, with its words, and the rules come after this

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
    from mfwm.rules import rule_named

    try:
        return rule_named(name).label
    except InputError:
        return capitalised(name)


def setting(name: str) -> str:
    return SETTINGS.get(name) or column(name)


def choice(name: str, value: str) -> str:
    """One value of the setting `name`."""
    return CHOICES[name].get(value, value)


def column(name: str) -> str:
    """Headings that are already in words stay as they are, since they may be users' own."""
    if name in COLUMNS:
        return COLUMNS[name]
    if name in TERM_MEANINGS:
        return term(name)
    if name in SUBSETS:
        return subset(name)
    if name.endswith("_mcse"):
        return f"{column(name.removesuffix('_mcse'))}, MCSE"
    return capitalised(name.replace("_x_", " × ").replace("_", " "))


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its headings and coded values in words.

    Its `attrs` can name the "rule" whose parameters it has, and "own_headings" that stay as they are.
    """
    rule = table.attrs.get("rule", "")
    translations: dict[str, Callable[[str], str]] = {
        "subset": subset,
        "condition": condition,
        "term": term,
        "parameter": lambda name: parameter(name, rule),
        "model": model,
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


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 fit" or "1,400 participants"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    names = list(names)
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def number(value: float, decimals: int = 2) -> str:
    """With the minus sign of print, which a spreadsheet never takes for the start of a formula."""
    return f"{value:z,.{decimals}f}".replace("-", "−")


NOT_ESTIMABLE = "can't be estimated"


def estimate(row: pd.Series, decimals: int = 2) -> str:
    """Such as "−0.20 [−0.39, −0.01]", from mean, lower and upper."""
    if pd.isna(row["mean"]):
        return NOT_ESTIMABLE
    mean, lower, upper = (number(row[name], decimals) for name in ("mean", "lower", "upper"))
    return mean if pd.isna(row["lower"]) else f"{mean} [{lower}, {upper}]"
