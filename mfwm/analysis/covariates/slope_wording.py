"""Covariates' effects as sentences that could stand in a paper."""

import pandas as pd

from mfwm import labels
from mfwm.analysis.covariates.slopes import Slopes, Term
from mfwm.analysis.wording import BORDERLINE, clear, judged, verdict
from mfwm.models.design import Effect
from mfwm.models.model import side
from mfwm.models.posterior import simple_effects
from mfwm.trials.coding import Coding


def _sd(coding: Coding) -> str:
    return f"SD of {float(f'{coding.sd:.3g}'):,g}"


def _step(coding: Coding, level: str | None) -> str:
    """What one unit of an effect is."""
    return f"for each {_sd(coding)}" if level is None else f"{level} minus {coding.levels[0]}"


def _change(coding: Coding, level: str | None, row: pd.Series, estimate: str) -> str:
    """How something depends on one covariate, in words that can follow its name."""
    found, name, up = verdict(row), coding.name, row["mean"] > 0
    if level is None:
        step = _step(coding, None)
        return {
            "positive": f"rises with {name}, by {estimate} {step}",
            "negative": f"falls with {name}, with a slope of {estimate} {step}",
            "borderline": f"may {'rise' if up else 'fall'} with {name}, with a slope of {estimate} {step}",
            "unclear": f"does not clearly change with {name}: the slope is {estimate} {step}",
        }[found]
    compared = f"when {name} is {level} than when it is {coding.levels[0]}"
    return {
        "positive": f"is higher {compared}, by {estimate}",
        "negative": f"is lower {compared}, with a difference of {estimate}",
        "borderline": f"may be {'higher' if up else 'lower'} {compared}, with a difference of {estimate}",
        "unclear": f"does not clearly differ by {name}: {_step(coding, level)} is {estimate}",
    }[found]


def _subject(slopes: Slopes, effect: Effect) -> tuple[str, str]:
    """What is said to change, and the covariate with which it does."""
    quantity, levels = slopes.quantity.within_sentence, dict(effect.parts)
    main, others = slopes.split(effect.covariates)
    if not others:
        return quantity, main
    steps = [f"{name} ({_step(slopes.design.codings[name], levels[name])})" for name in [*others[1:], main]]
    if len(steps) == 1:
        return f"the effect of {steps[0]} on {quantity}", others[0]
    return f"the effect of {' × '.join(steps)} on {quantity}", others[0]


def _setting(slopes: Slopes, term: Term) -> str:
    """What the other covariates do to an effect's meaning, as in ", adjusted for IQ"."""
    partners = set()
    for other in slopes.design.terms:
        if set(term) < set(other):
            partners |= set(other)
    others = [name for name in slopes.design.codings if name not in term]
    kinds = {
        "averaged over the levels of": [n for n in others if n in partners and not slopes.is_number(n)],
        "at the mean of": [n for n in others if n in partners and slopes.is_number(n)],
        "adjusted for": [n for n in others if n not in partners],
    }
    return "".join(f", {words} {labels.joined(names)}" for words, names in kinds.items() if names)


def _in_one_condition(slopes: Slopes, effect: Effect, row: pd.Series) -> str:
    subject, name = _subject(slopes, effect)
    if len(slopes.design.conditions) > 1:
        subject = f"in the condition {row['condition']}, {subject}"
    if verdict(row) == "not estimable":
        return (
            f"{labels.capitalised(subject)} can't be estimated from these trials, nor its change with {name}."
        )
    coding, level = slopes.design.codings[name], dict(effect.parts)[name]
    change = _change(coding, level, row, slopes.quantity.estimate(row))
    if len(effect.parts) == 2 and all(level is not None for _, level in effect.parts):
        change += " (a difference of differences)"
    sentence = f"{labels.capitalised(subject)} {change}{_setting(slopes, effect.covariates)}."
    return f"{sentence} {BORDERLINE}" if verdict(row) == "borderline" else sentence


def _between_conditions(slopes: Slopes, effect: Effect, row: pd.Series) -> str:
    differs = {"unclear": "does not clearly differ", "borderline": "may differ"}.get(verdict(row), "differs")
    sentence = (
        f"The effect of {slopes.design.label(effect)} on {slopes.quantity.within_sentence} {differs} "
        f"between the conditions: "
        f"{row['condition']} is {slopes.quantity.estimate(row)}."
    )
    return f"{sentence} {BORDERLINE}" if verdict(row) == "borderline" else sentence


def sentences(slopes: Slopes, term: Term, only_clear: bool = False) -> list[str]:
    """One for each of the term's effects in each condition, and for its differences between conditions.

    Of more than two conditions' many differences, only the clear ones get a sentence.
    """
    said = []
    for effect in slopes.design.effects:
        if effect.covariates != term:
            continue
        for _, row in slopes.rows(effect).iterrows():
            if only_clear and not side(row):
                continue
            if not row["contrast"]:
                said.append(_in_one_condition(slopes, effect, row))
            elif side(row) or (len(slopes.design.conditions) == 2 and pd.notna(row["mean"])):
                said.append(_between_conditions(slopes, effect, row))
    return said


def group_means(slopes: Slopes) -> list[str]:
    """Where they differ clearly between the conditions."""
    return [
        f"{slopes.quantity.label} differs between the conditions: {row['condition']} is "
        f"{judged(row, slopes.quantity.estimate)}."
        for row in clear(slopes.rows(slopes.design.effects[0]).query("contrast"))
    ]


def at_each_level(slopes: Slopes, term: Term) -> list[str]:
    """For an interaction with one category: the other covariate's effect at each of its levels."""
    main, others = slopes.split(term)
    coding = slopes.design.codings[main]
    if len(others) != 1 or slopes.is_number(others[0]) or len(coding.levels) > 2:
        return []
    name = Effect(coding.effect_name(coding.compared[0]), ((main, coding.compared[0]),)).on(
        slopes.quantity.name
    )
    rows = simple_effects(slopes.fit, slopes.posterior.data, (others[0],)).rows
    rows = rows[(rows[slopes.fit.model.estimates] == name) & (rows["less"] == "") & ~rows["contrast"]]
    said = []
    for condition, own in slopes.quantity.shown(rows.dropna(subset="mean")).groupby("condition", sort=False):
        each = [f"{slopes.quantity.estimate(row)} {row['when']}" for _, row in own.iterrows()]
        where = f" in the condition {condition}" if len(slopes.design.conditions) > 1 else ""
        step = _step(coding, coding.compared[0])
        said.append(f"The effect of {main} ({step}){where} is {labels.joined(each)}.")
    return said
