"""Lists from which people pick covariates, interactions, the order of levels and the cuts of a number."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mfwm import labels
from mfwm.analysis import fitted_scores
from mfwm.analysis.covariates import Effects, leading_term
from mfwm.analysis.scores import Scores
from mfwm.analysis.section import Figure
from mfwm.analysis.slopes import Term
from mfwm.engine import results
from mfwm.errors import InputError, listed
from mfwm.models.covariates import MAX_LEVELS, Covariates, available, is_number
from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.models.response_times import ResponseTimes
from mfwm.rules import names_for
from mfwm.store.datasets import Entry
from mfwm.trials.dataset import DataSet, varies_by_visit
from mfwm.trials.table import names
from mfwm.ui import sections, widgets

STAYS, TIMES, LEARNING = "Stays", "Response times", "Learning model"
MOST_FOR_TRIPLES = 6  # covariates; more would make too long a list of three-way interactions
MOST_CUTS_LISTED = 100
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


def _interactions(chosen: list[str]) -> list[Term]:
    """The picked ones, with the lower interactions that they contain."""
    if len(chosen) < 2:
        return []
    sizes = (2, 3) if len(chosen) <= MOST_FOR_TRIPLES else (2,)
    options = {_words(term): term for size in sizes for term in combinations(chosen, size)}
    picked = st.multiselect(
        "Interactions",
        list(options),
        key="interactions",
        placeholder="None",
        select_all=False,
        help="An interaction asks whether one covariate's effect depends on another.",
        **widgets.KEPT,
    )
    return [term for words in picked for size in sizes for term in combinations(options[words], size)]


def _cut_points(column: pd.Series) -> list[float]:
    """Round values that leave someone on either side: whole years, for an age."""
    known = column[np.isfinite(column)]
    if known.nunique() < 2:
        return []
    step = 10 ** np.ceil(np.log10((known.max() - known.min()) / MOST_CUTS_LISTED))
    if (known % 1 == 0).all():
        step = max(step, 1)
    points = np.arange(np.floor(known.min() / step) + 1, np.floor(known.max() / step) + 1) * step
    return [float(f"{point:.10g}") + 0.0 for point in points]


def _cuts(column: pd.Series) -> tuple[float, ...]:
    picked = st.multiselect(
        f"Cut {widgets.literal(str(column.name))} into groups at",
        [f"{point:.10g}" for point in _cut_points(column)],
        key=f"cut-{column.name}",
        placeholder="No cuts: it stays a number",
        accept_new_options=True,
        select_all=False,
        help="A value at a cut joins the group above it. You can also type a value.",
        **widgets.KEPT,
    )
    points = pd.to_numeric(pd.Series(picked, dtype=str).str.replace(",", "."), errors="coerce")
    if not np.isfinite(points.astype(float)).all():
        raise InputError(f"{column.name} can be cut only at numbers. Look under “Levels and cuts”.")
    return tuple(map(float, points))


def _order(name: str, levels: list[str]) -> tuple[str, ...]:
    """All levels in the user's order. Those that aren't picked follow those that are."""
    first = st.multiselect(
        f"Order of the levels of {widgets.literal(name)}",
        levels,
        key=f"order-{name}",
        placeholder=", ".join(levels),
        select_all=False,
        help="Pick the first level, and then the next. The others are compared with the first.",
        **widgets.KEPT,
    )
    return tuple(dict.fromkeys([*first, *levels]))


def _arrangements(chosen: list[str], data: DataSet) -> dict[str, Any]:
    known, cuts, orders = available(data), {}, {}
    for name in chosen:
        column, usual = known[name], Covariates.of([[name]])
        if is_number(column) and column.nunique() > 2:
            cuts[name] = _cuts(column)
        arranged = usual.but(cuts=cuts).values(data)[name]
        if not is_number(arranged):
            order = _order(name, names(arranged))
            if list(order) != names(arranged):
                orders[name] = order
        elif arranged.nunique() <= MAX_LEVELS:
            label = f"Each value of {widgets.literal(name)} is a group of its own"
            if st.checkbox(label, key=f"levels-{name}", **widgets.KEPT):
                orders[name] = _order(name, [f"{value:.15g}" for value in np.unique(arranged.dropna())])
    return {"cuts": cuts, "orders": orders}


def picker(data: DataSet) -> Covariates:
    """Draws into the row that is open. The choice is the same on every page."""
    chosen = st.multiselect(
        "Covariates",
        offered(data),
        key="covariates",
        placeholder="Choose one or more",
        select_all=False,
        wrap=True,
        help="Each effect is adjusted for the other covariates. Put the one that you ask about first.",
        **widgets.KEPT,
    )
    if not chosen:
        return Covariates()
    terms = [*([name] for name in chosen), *_interactions(chosen)]
    with st.popover("Levels and cuts"):
        return Covariates.of(terms, **_arrangements(chosen, data))


def _picks(model: AnyModel) -> dict[str, Any]:
    """The values of the page's lists that give this model, by their keys."""
    stored = model.covariates
    picks: dict[str, Any] = {
        "outcome": TIMES,
        "covariates": stored.columns,
        "interactions": [
            _words(tuple(sorted(term, key=stored.columns.index))) for term in stored.terms if len(term) > 1
        ],
    }
    if isinstance(model, Learning):
        picks |= {"outcome": LEARNING, "covariate-model": model.name}
    elif isinstance(model, Regression):
        picks |= {"outcome": STAYS, "people-subset": model.subset}
    for name in stored.columns:
        picks[f"cut-{name}"] = [f"{point:.10g}" for point in stored.cuts.get(name, ())]
        picks[f"order-{name}"] = list(stored.orders.get(name, ()))
        picks[f"levels-{name}"] = name in stored.orders
    return picks


def open_on_stored(entry: Entry, data: DataSet) -> None:
    """On a first visit with nothing chosen, sets the lists to the data set's latest model of covariates."""
    visited = st.session_state.setdefault("covariates-visited", set())
    if entry.id in visited:
        return
    visited.add(entry.id)
    chosen = {*st.query_params.get_all("covariates"), *st.session_state.get("covariates", [])}
    stored = [settings for settings in entry.about.analyses if settings.get("kind") == "covariates"]
    if stored and chosen.isdisjoint(offered(data)):
        shown_as = {"covariate-model": labels.model, "people-subset": labels.subset}
        for key, value in _picks(Effects.checked(**stored[-1]).model).items():
            widgets.set_kept(key, value, shown_as[key](value) if key in shown_as else value)


def learning_model(
    data: DataSet, key: str, label: str = "Learning model", optional: bool = False
) -> str | None:
    """None stands for no model, if that is `optional`."""
    models = names_for(data.initial_states)
    picked = st.selectbox(
        label,
        ["", *models] if optional else models,
        0 if optional else models.index("two-weight"),
        format_func=lambda name: labels.model(name) if name else "None",
        key=key,
        width=220,
        **widgets.KEPT,
    )
    return picked or None


def _focus(analysis: Effects, fit: Fit) -> Effects:
    """Lists of what to describe and draw, which read as a sentence."""
    quantities, terms = fitted_scores.quantities(fit), fit.model.covariates.terms
    words = {_words(term): term for term in [leading_term(terms), *terms]}
    inline = {"width": 320, "label_visibility": "collapsed", **widgets.KEPT}
    st.markdown("Show", width="content")
    quantity = st.selectbox(
        "Show",
        list(quantities),
        format_func=lambda name: quantities[name].label,
        key=f"show-{fit.model.kind}",
        **inline,
    )
    shown = terms[0]
    if len(terms) > 1:
        st.markdown("against", width="content")
        shown = words[st.selectbox("against", list(words), key="against", **inline)]
    return analysis.but(quantity=quantity, shown=shown)


def _first_look(model: AnyModel, data: DataSet) -> None:
    """Raw scores against the leading covariate, which need no fit."""
    *others, last = leading_term(model.covariates.terms)
    raw = Scores(fitted=False, x=last, colour=others[0] if others else None)
    if isinstance(model, Regression):
        raw = raw.but(regression=model)
    elif isinstance(model, ResponseTimes):
        raw = raw.but(y="slowing")
    section = sections.section_of(raw, data, {})
    if isinstance(figure := section.parts[0], Figure):
        title = f"A first look, without a model: {figure.title}"
        caption = " ".join([*section.findings, figure.caption])
        widgets.part(replace(figure, title=title, caption=caption), widgets.Source(data.label))


def show(model: AnyModel, data: DataSet) -> None:
    """The effects of a model's covariates. It waits for a button, since people pick them one by one."""
    analysis = Effects(model=model)
    analysis.check(data)
    fit = results.load(Request(data, model))
    with st.container(horizontal=True, vertical_alignment="center"):
        if fit:
            analysis = _focus(analysis, fit)
    sections.show(analysis, data, button=None if fit else "Fit this model")
    if not fit:
        _first_look(model, data)
