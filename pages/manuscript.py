import streamlit as st

from mfwm.analysis import kept
from mfwm.analysis.manuscript.methods import Methods
from mfwm.analysis.manuscript.table_one import TableOne
from mfwm.ui import address, grouping, report, sections, selection, widgets

widgets.heading("Table 1 and methods", "The parts of a paper that aren't results, ready to paste.")
chosen = selection.current()
data = chosen.data

whole = TableOne.usual(data, chosen.usual_regression.missed)
start, known = address.start(whole), whole.covariates
with st.container(horizontal=True, vertical_alignment="bottom"):
    by = grouping.picker(data, start.by, only_covariates=True)
    described = st.multiselect(
        "Covariates in the table",
        known,
        [name for name in start.covariates if name in known],
        placeholder="None",
        help="If the table is kept, a study file holds everyone's values of these.",
        select_all=False,
        wrap=True,
        **address.control("described"),
    )
table = start.but(by=by, covariates=described)
address.show(table)
sections.show(table, data)

usual = kept.models_in(report.shown_results(chosen.entry), data) or [chosen.usual_regression]
first = address.start(Methods(models=tuple(usual))).models
models = {model.full_title: model for model in [*usual, *first]}
picked = st.multiselect(
    "Models that the methods describe",
    list(models),
    [model.full_title for model in first],
    help="The list has the models of the results that you have kept for the report.",
    select_all=False,
    wrap=True,
    **address.control("described-models"),
)
if picked:
    methods = Methods(models=tuple(models[title] for title in picked))
    address.show(methods)
    is_quick = all(model.is_quick for model in methods.models) and not chosen.entry.from_study
    sections.show(methods, data, button=None if is_quick else "Fit these models")
widgets.next_step("report", "write the report")
