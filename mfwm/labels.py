"""Researchers' words for the code's names. Only commands and CSV files keep the names."""

import re
from collections.abc import Iterable

import pandas as pd

TERMS = {
    "intercept": "intercept",
    "reward": "reward",
    "transition": "transition",
    "same_state": "same state",
    "best_choice": "better choice",
    "best_state": "better state",
}
TERM_MEANINGS = {
    "intercept": "The intercept is the tendency to stay, whatever happened.",
    "reward": "Reward is positive if a rewarded choice tends to be repeated.",
    "transition": "Transition is positive if stays are likelier after a common transition than a rare one.",
    "reward_x_transition": "Reward × transition is positive if a reward leads to a stay after a common "
    "transition but to a switch after a rare one.",
    "same_state": "Same state is positive if stays are likelier when the initial state repeats.",
    "reward_x_same_state": (
        "Reward × same state is positive if a reward counts for more when the initial state repeats."
    ),
    "best_choice": "Better choice (aiming for the final state that pays more often) is a control predictor.",
    "best_state": "So is better state (reaching it).",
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
}
COLUMNS = {
    "sd": "SD",
    "se": "SE",
    "lower": "95% lower",
    "upper": "95% upper",
    "p_positive": "P(above zero)",
    "p_equivalent": "P(within the bound)",
    "rhat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "elpd": "ELPD",
    "rt1": "First response time",
    "rt2": "Second response time",
}
SUBJECTS = {
    "participants": "subjects",
    "participant": "subject",
    "people's": "subjects'",
    "people": "subjects",
    "person": "subject",
}
PEOPLE = "|".join(SUBJECTS)


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves "IQ" and the like alone."""
    return text[:1].upper() + text[1:]


def subset(name: str) -> str:
    return "All trial pairs" if name == "all" else capitalised(name.replace("-", " "))


def condition(name: str) -> str:
    """Users' own names stay as they are. "all" is the one condition of a data set that has none."""
    return "Everyone" if name == "all" else name


def term(name: str, capital: bool = True) -> str:
    """reward_x_transition_x_age is "Reward × transition × age"."""
    text = " × ".join(TERMS.get(part, part) for part in name.split("_x_"))
    return capitalised(text) if capital else text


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
    if name.endswith("_mcse"):
        return f"{column(name.removesuffix('_mcse'))}, MCSE"
    return capitalised(name.replace("_x_", " × ").replace("_", " "))


def for_subjects(text: str, own_names: Iterable[str]) -> str:
    """With "subjects" wherever it has people or participants, except within the user's own names."""
    own = sorted(filter(re.compile(PEOPLE, re.IGNORECASE).search, own_names), key=len, reverse=True)

    def reworded(found: re.Match[str]) -> str:
        if found[0] in own:
            return found[0]
        word = SUBJECTS.get(found[0].lower(), found[0])
        return capitalised(word) if found[0][0].isupper() else word

    return re.sub("|".join([*map(re.escape, own), rf"(?<![\w-])(?i:{PEOPLE})\b"]), reworded, text)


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
