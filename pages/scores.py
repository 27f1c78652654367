import streamlit as st

from mfwm.analysis.registry import gather
from mfwm.analysis.scores.table import Scores
from mfwm.ui import address, covariates, sections, selection, widgets

widgets.heading("Scores", "Each participant's scores, to plot here or to take to R or SPSS.")
chosen = selection.current()
data, start = chosen.data, address.start(Scores.usual(chosen.usual_regression, chosen.data.task))
subset = selection.subset(data.task, start.regression.subset)
regression = selection.regression(start.regression, [data]).but(subset=subset)
row = st.container(horizontal=True, vertical_alignment="bottom")
axes = row.container(horizontal=True)
with row:
    analysis = start.but(
        regression=regression, learning=covariates.learning_model(data, start.learning, optional=True)
    )
gathered = gather(analysis, data)
table = analysis.columns(data, gathered.fits).drop(columns="participant")
names = sorted(table.columns, key=lambda name: name.endswith(("_lower", "_upper")))


def column(label: str, axis: str, options: list[str]) -> str:
    """While fits are running, a column that they will bring back stays chosen."""
    control = address.control(axis)
    wanted = st.session_state.get(control["key"], getattr(start, axis) or "")
    options = list(dict.fromkeys([*options, wanted])) if gathered.missing else options
    first = selection.position(options, getattr(start, axis) or "")
    return axes.selectbox(
        label, options, first, lambda name: analysis.column_label(name) or "Nothing", **control
    )


if names:
    y, x = column("Plot", "y", names), column("against", "x", names)
    analysis = analysis.but(x=x, y=y)
    if groups := list(table.select_dtypes(exclude="number").columns):
        colour = column("Split by", "colour", ["", *groups])
        analysis = analysis.but(colour=colour if colour not in ("", x, y) else None)
address.show(analysis)
sections.show(analysis, data)
widgets.next_step("reliability", "see how reliable these scores are")
