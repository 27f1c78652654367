"""Lists from which people pick covariates, interactions, the order of levels and the cuts of a number."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mfwm.analysis.covariates.effects import Effects, leading_term
from mfwm.analysis.covariates.slopes import Term
from mfwm.analysis.learning import accounts
from mfwm.analysis.scores.table import COVARIATE, Scores
from mfwm.analysis.section import Figure
from mfwm.engine import results
from mfwm.errors import listed
from mfwm.models.covariates import Covariates, available
from mfwm.models.formula import Terms
from mfwm.models.learning import Learning
from mfwm.models.learning.model import has_own_means
from mfwm.models.regression import Regression
from mfwm.models.regression.response_times import STAGES, ResponseTimes, stages
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.rules import names_for, rule_labels
from mfwm.settings import digest_of
from mfwm.trials.coding import MAX_LEVELS, is_number, plain
from mfwm.trials.dataset import DataSet, varies_by_visit
from mfwm.trials.moderators import own_names
from mfwm.trials.table import names
from mfwm.ui import address, follow_up, grouping, sections, selection, widgets
from mfwm.ui.selection import Selection

MOST_FOR_TRIPLES = 6  # covariates; more would make too long a list of three-way interactions
NONE = (
    "This data set has no covariates. A covariate is a column with one value for each participant or visit, "
    "such as age, group or drug. Add such columns, or a table of participants, on the Upload page."
)


def offered(data: DataSet) -> list[str]:
    known = available(data)
    return [name for name in known.columns if known[name].nunique() > 1]


def overview(data: DataSet) -> None:
    """What there is to choose from."""
    known, rows = available(data), []
    for name in offered(data):
        column = known[name]
        if is_number(column):
            values = f"{column.min():,.6g} to {column.max():,.6g}".replace("-", "−")
        else:
            values = listed(names(column), 6)
        rows.append(
            {
                "covariate": name,
                "values": values,
                "differs": "between a person's visits" if varies_by_visit(column) else "between people",
                "participants_without_a_value": int(column.isna().groupby(level="participant").any().sum()),
            }
        )
    widgets.table(pd.DataFrame(rows), "covariates-overview", source=widgets.Source(data.label))


def _words(term: Term) -> str:
    return " × ".join(term)


def _interactions(chosen: list[str], start: Covariates) -> list[Term]:
    if len(chosen) < 2:
        return []
    sizes = (2, 3) if len(chosen) <= MOST_FOR_TRIPLES else (2,)
    options = {_words(term): term for size in sizes for term in combinations(chosen, size)}
    picked = st.multiselect(
        "Interactions",
        list(options),
        [words for words, term in options.items() if set(term) in map(set, start.terms)],
        placeholder="None",
        select_all=False,
        help="An interaction asks whether one covariate's effect depends on another.",
        **address.control("interactions"),
    )
    return [options[words] for words in picked]


def _order(name: str, levels: list[str], start: tuple[str, ...]) -> tuple[str, ...]:
    """All levels in the user's order. Those that aren't picked follow those that are."""
    first = st.multiselect(
        f"Order of the levels of {widgets.literal(name)}",
        levels,
        list(start) if set(start) <= set(levels) else [],
        placeholder=", ".join(levels),
        select_all=False,
        help="Pick the first level, and then the next. The others are compared with the first.",
        **address.control(f"order-{name}-{digest_of(levels)[:4]}"),
    )
    return start if start and tuple(first) == start else tuple(dict.fromkeys([*first, *levels]))


def _arrangements(chosen: list[str], data: DataSet, start: Covariates) -> dict[str, Any]:
    known, cuts, orders = available(data), {}, {}
    for name in chosen:
        column, usual, before = known[name], Covariates.of([[name]]), start.orders.get(name, ())
        if is_number(column) and column.nunique() > 2:
            cuts[name] = grouping.cuts(column, start.cuts.get(name, ()))
        arranged = usual.but(cuts=cuts).values(data)[name]
        if not is_number(arranged):
            order = _order(name, names(arranged), before)
            if list(order) != names(arranged) or order == before:
                orders[name] = order
        elif arranged.nunique() <= MAX_LEVELS:
            label = f"Each value of {widgets.literal(name)} is a group of its own"
            if st.checkbox(
                label, bool(before) and name not in start.cuts, **address.control(f"levels-{name}")
            ):
                orders[name] = _order(name, list(map(plain, np.unique(arranged.dropna()))), before)
    return {"cuts": cuts, "orders": orders, "scales": start.scales}


def picker(data: DataSet, start: Covariates) -> Covariates:
    """Draws into the row that is open."""
    known = offered(data)
    chosen = st.multiselect(
        "Covariates",
        known,
        [name for name in start.columns if name in known],
        placeholder="Choose one or more",
        select_all=False,
        wrap=True,
        help="Each effect is adjusted for the other covariates. Put the one that you ask about first.",
        **address.control("covariates"),
    )
    if not chosen:
        return Covariates()
    picked, before = _interactions(chosen, start), [term for term in start.terms if len(term) > 1]
    within_them = [part for term in picked for size in (2, 3) for part in combinations(term, size)]
    terms: Terms = (*((name,) for name in chosen), *within_them)
    if chosen == start.columns and set(picked) == set(before):
        terms = start.terms  # a command's formula may lack terms that the lists would add
    with st.popover("Levels and cuts"):
        return Covariates.of(terms, **_arrangements(chosen, data, start))


def learning_model(data: DataSet, start: str | None, optional: bool = False) -> str | None:
    """None stands for no model, if that is `optional`."""
    usual = {
        accounts.as_usual([name], data.task)[0]: rule_labels.model(name) for name in names_for(data.task)
    }
    words = ({"": "None"} if optional else {}) | usual
    if start and start not in words:  # as a command or an earlier release had it
        words[start] = f"{rule_labels.model(start)}, as named"
    picked = st.selectbox(
        "Add a learning model" if optional else "Learning model",
        list(words),
        selection.position(list(words), start or ""),
        words.__getitem__,
        help="Each has stickiness and a bias, unless it says “as named”.",
        width=220,
        **address.control("learning-model"),
    )
    return picked or None


def timed_stage(data: DataSet, start: ResponseTimes) -> ResponseTimes:
    """Which response, and whether the previous outcome counts. Draws into the row that is open."""
    known = stages(data)
    stage = st.selectbox(
        "Response",
        known,
        selection.position(known, start.stage),
        lambda stage: f"{STAGES[stage].capitalize()} stage",
        width=160,
        **address.control("stage"),
    )
    previous = stage == 2 and st.toggle(
        "By the previous outcome", start.previous_outcome, **address.control("previous-outcome")
    )
    return start.but(stage=stage, previous_outcome=previous)


def model(chosen: Selection, start: AnyModel) -> AnyModel:
    """The outcome, the covariates and the model's settings."""
    data = chosen.data
    outcomes = {"regression": "Stays", "response-times": "Response times", "learning": "Learning model"}
    if not stages(data):
        del outcomes["response-times"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = selection.position(list(outcomes), start.kind)
        kind = st.selectbox(
            "Outcome", list(outcomes), first, outcomes.__getitem__, width=170, **address.control("outcome")
        )
        usual: list[AnyModel] = [
            chosen.usual_regression,
            ResponseTimes(stage=(stages(data) or [2])[0]),
            Learning(name=accounts.as_usual(["two-weight"], data.task)[0], by_condition=has_own_means(data)),
        ]
        found = next(each for each in [start, *usual] if each.kind == kind)
        if found.kind == "learning":
            found = found.but(name=learning_model(data, found.name) or found.name)
        if found.kind == "response-times":
            found = timed_stage(data, found)
        found = found.but(covariates=picker(data, start.covariates))
        if own_names(data) or data.is_running_task or found.moderators:
            chosen_moderators = selection.moderators(
                data, found.moderators, conditions_too=found.kind == "learning"
            )
            found = found.but(moderators=chosen_moderators)
    if found.kind == "regression":
        return selection.regression(found, [data]).but(subset=selection.subset(data.task, found.subset))
    return found


def focused(analysis: Effects, fit: Fit, data: DataSet) -> Effects:
    """Lists of what to describe and draw, which read as a sentence. They start again with every model."""
    quantities, terms = fit.quantities, fit.model.design(data).terms

    def picked(label: str, words: dict[Any, str], start: Any, default: Any) -> Any:
        """The first option stands for the `default`."""
        st.markdown(label, width="content")
        options, key = list(words), f"{label}-{digest_of(fit.model.model_dump())[:6]}"
        shown = list(words.values())
        found = st.selectbox(
            label,
            shown,
            selection.position(options, start),
            width=320,
            label_visibility="collapsed",
            **address.control(key),
        )
        option = options[shown.index(found)]
        return default if option == options[0] != start else option

    with st.container(horizontal=True, vertical_alignment="center"):
        quantity = picked(
            "Show", {name: each.label for name, each in quantities.items()}, analysis.quantity, default=""
        )
        analysis = analysis.but(quantity=quantity)
        if len(terms) > 1:
            words = {term: _words(term) for term in [leading_term(terms), *terms]}
            analysis = analysis.but(shown=picked("against", words, analysis.shown, default=()))
    return analysis


def _first_look(model: AnyModel, data: DataSet) -> None:
    """Raw scores against the leading covariate, which need no fit."""
    *others, last = (
        name if name == "visit" else COVARIATE + name for name in leading_term(model.covariates.terms)
    )
    raw = Scores.usual(Regression(), data.task).but(
        fitted=False, x=last, colour=others[0] if others else None
    )
    if model.kind == "regression":
        raw = raw.but(regression=model, y=f"raw_{data.task.planning_term}")
    elif model.kind == "response-times" and model.stage == 2:
        raw = raw.but(y="slowing")
    section = sections.section_of(raw, data, {})
    if isinstance(figure := section.parts[0], Figure):
        title = f"A first look, without a model: {figure.title}"
        caption = " ".join([*section.findings, figure.caption])
        widgets.part(replace(figure, title=title, caption=caption), widgets.Source(data.label))


def show(analysis: Effects, data: DataSet) -> None:
    """The effects of a model's covariates. It waits for a button, since people pick them one by one."""
    analysis.check(data)
    fit = results.load(Request(data, analysis.model))
    with st.container():
        if fit:
            analysis = focused(analysis, fit, data)
            address.show(analysis)
    found = sections.show(analysis, data, button=None if fit else "Fit this model")
    follow_up.show(analysis, data, found)
    if not fit:
        _first_look(analysis.model, data)
