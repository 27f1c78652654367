import streamlit as st

from mfwm.analysis import paper
from mfwm.charts import intervals, stays, task
from mfwm.engine import results
from mfwm.trials.pairs import LETTER_SUBSETS, SUBSET_MEANINGS
from mfwm.ui import selection, waiting, widgets

widgets.heading(
    "The paper",
    "Feher da Silva, Yao & Hare asked whether model-free learning can work on information held in working "
    "memory. People saw two symbols, together (*simultaneous*) or one after the other (*sequential*), and "
    "chose left or right. A **model-free** learner repeats rewarded choices, but only when the same "
    "symbols return: a reward effect. A **model-based** learner aims for the rewarding state whatever the "
    "symbols: a reward × transition interaction. The figures put agents of both kinds, fitted to the "
    "participants, beside the participants themselves.",
)
widgets.figure(task.task_diagram(), "task")
widgets.notice(paper.CAUTION, "warning")
chosen = selection.current()
data = chosen.data
selection.introduce(chosen)
paper.check_design(data)

requests = paper.requests(data)
stored = {request: fit for request in requests if (fit := results.load(request))}
with st.container():
    again = waiting.show(requests, "paper", paper.FITS)
    idle = len(stored) < len(requests) and not waiting.jobs_of(requests)
    if again or (
        idle
        and st.button("Run the whole study", type="primary", help="Two learning fits and twelve regressions")
    ):
        paper.start(data)
        st.rerun()
with st.expander(
    f"Diagnostics of {len(stored)} fits", expanded=not all(fit.passed for fit in stored.values())
):
    waiting.diagnostics(
        (f"{request.model.title}{', agents' * (request.data is not data)}", fit)
        for request, fit in stored.items()
    )

if stored:
    st.subheader("The reward coefficient", anchor=False)
    st.caption(
        "The paper lets only the intercept vary between people. Letting every coefficient vary widens the "
        "intervals. This page ignores the sidebar's settings and keeps to the paper's."
    )
    widgets.table(paper.beside_the_paper(data, chosen.entry.about.published), "beside-the-paper")

figures = {subset: paper.figures(data, subset) for subset in LETTER_SUBSETS}
st.subheader("Stay probabilities", anchor=False)
st.caption(
    f"{stays.HOW_TO_READ} Panels A and B come once the models are fitted: an agent for each participant, "
    "playing that person's task many times."
)
for number, (subset, figure) in enumerate(figures.items(), start=3):
    table = figure.stays.stays()
    chart = stays.stay_chart(
        table, title=f"Figure {number}. Stay probabilities, {subset.replace('-', ' ')}", height=220
    )
    widgets.figure(chart, f"figure-{number}", table, SUBSET_MEANINGS[subset])
if stored:
    st.subheader("Coefficients", anchor=False)
for number, (subset, figure) in enumerate(figures.items(), start=7):
    if len(figure.coefficients):
        title = f"Figure {number}. Coefficients with 95% intervals, {subset.replace('-', ' ')}"
        widgets.figure(
            intervals.paper_coefficient_chart(figure.coefficients, title),
            f"figure-{number}",
            figure.coefficients,
        )
widgets.next_step("assumptions", "see which effects the standard account can't explain")
