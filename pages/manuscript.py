import streamlit as st

from mfwm.analysis.manuscript.methods import Methods
from mfwm.analysis.manuscript.table_one import TableOne, describable
from mfwm.ui import address, grouping, report, sections, selection, widgets

widgets.heading("Table 1 and methods", "The parts of a paper that aren't results, ready to paste.")
chosen = selection.current()
data = chosen.data

start, known = address.start(TableOne.usual(data, chosen.usual_regression.missed)), describable(data)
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

usual = Methods.of(
    [result.analysis for result in report.shown_results(chosen.entry)], data, chosen.usual_regression
)
first = address.start(usual)
models = {model.full_title: model for model in [*usual.models, *first.models]}
picked = st.multiselect(
    "Models that the methods describe",
    list(models),
    [model.full_title for model in first.models],
    help="The list has the models of the results that you have kept for the report.",
    select_all=False,
    wrap=True,
    **address.control("described-models"),
)
if picked:
    rules = {models[title].rule_name for title in picked} - {""}
    methods = Methods(models=tuple(models[title] for title in picked), ranked=first.ranked and len(rules) > 1)
    address.show(methods)
    is_quick = all(model.is_quick for model in methods.models) and not chosen.entry.from_study
    sections.show(methods, data, button=None if is_quick else "Fit these models")
widgets.next_step("report", "write the report")
