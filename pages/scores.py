from functools import partial

import streamlit as st

from mfwm.analysis.registry import gather
from mfwm.analysis.scores import Scores, column_label
from mfwm.trials.pairs import subsets
from mfwm.ui import covariates, sections, selection, widgets

widgets.heading("Scores", "Each participant's scores, to plot here or to take to R or SPSS.")
data = selection.current().data
regression = selection.regression().but(subset=widgets.subset_picker(subsets(data)[::-1], "people-subset"))

row = st.container(horizontal=True, vertical_alignment="bottom")
axes = row.container(horizontal=True)
with row:
    learning = covariates.learning_model(data, "scores-model", "Add a learning model", optional=True)
analysis = Scores(regression=regression, learning=learning)

table = analysis.columns(data, gather(analysis, data).fits).drop(columns="participant")
words = partial(column_label, data=data)
names = sorted(table.columns, key=lambda name: name.endswith(("_lower", "_upper")))
if names:
    # The first view has no covariate, because one that is plotted goes into the report.
    y_first, x_first = (name if name in names else names[0] for name in (analysis.y, analysis.x))
    y = axes.selectbox("Plot", names, names.index(y_first), format_func=words, key="y", **widgets.KEPT)
    x = axes.selectbox("against", names, names.index(x_first), format_func=words, key="x", **widgets.KEPT)
    analysis = analysis.but(x=x, y=y)
    if groups := list(table.select_dtypes(exclude="number").columns):
        colour = axes.selectbox(
            "Split by",
            ["", *groups],
            format_func=lambda name: words(name) if name else "Nothing",
            key="split",
            width=170,
            **widgets.KEPT,
        )
        analysis = analysis.but(colour=colour if colour not in ("", x, y) else None)
sections.show(analysis, data)
widgets.next_step("reliability", "see how reliable these scores are")
