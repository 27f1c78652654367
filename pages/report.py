from functools import partial

import streamlit as st

from mfwm.analysis import registry
from mfwm.analysis.assumptions import Assumptions
from mfwm.analysis.compare import Compare
from mfwm.analysis.section import Analysis
from mfwm.errors import InputError
from mfwm.report import contents, html
from mfwm.settings import digest_of
from mfwm.sharing import door, study
from mfwm.ui import downloads, sections, selection, sharing, widgets

widgets.heading(
    "Report and study file",
    "There are two things to send a reviewer. The **report** opens in any browser, offline. The **study "
    "file** holds the data and the fits, and opens in mfwm without Stan.",
)
chosen, model = selection.current(), selection.regression()
entry, data = chosen.entry, chosen.data
main = Compare(regression=model)
found = sections.fitted(main, data)
sections.failures(found)
buttons = st.container(horizontal=True)

left, right = st.columns([2, 3], gap="medium")
analyses: list[Analysis] = [main]
with left, st.container(border=True, gap="xsmall", key="analyses"):
    widgets.title("Analyses to include")
    st.checkbox(contents.title_of(main), value=True, disabled=True)
    offered: list[Analysis] = [Assumptions(regression=model)]
    for settings in entry.about.analyses:
        try:
            if not isinstance(analysis := registry.parse(settings), Compare | Assumptions):
                offered.append(analysis)
        except InputError as error:
            widgets.notice(str(error), "warning")
    usual = door.preselected(offered, data)
    for analysis in sorted(offered, key=lambda each: each.place):
        key = f"include-{digest_of(entry.id, analysis.model_dump(mode='json'))[:6]}"
        if st.checkbox(
            widgets.literal(contents.title_of(analysis)), analysis in usual, key=key, **widgets.KEPT
        ):
            analyses.append(analysis)
    st.caption(
        "An analysis joins this list when you run it on its own page, with the settings that you last used "
        "there. The report also lists every other stored fit of these data, unless it has a covariate that "
        "stays here."
    )
with right:
    shared = sharing.choose(entry.model_copy(update={"about": entry.about.but(regression=model)}), analyses)

with buttons:
    waiting = any(request not in found for request in main.requests(data, found))
    name = shared.about.name
    downloads.button(
        "Download the report",
        partial(html.report, shared),
        f"{name}-report",
        ".html",
        type="primary",
        disabled=waiting,
    )
    downloads.button(
        "Download the study file", lambda: study.to_bytes(shared, entry.originals()), name, study.SUFFIX
    )
widgets.link("upload", "A reviewer opens the study file on the Upload page")
