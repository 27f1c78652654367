"""Lets the user see, before saving a report or a study file, what it will hold."""

from collections.abc import Sequence

import streamlit as st

from mfwm.analysis.section import Analysis
from mfwm.sharing import door
from mfwm.sharing.contents import contents
from mfwm.store.datasets import Entry
from mfwm.ui import widgets


def choose(entry: Entry, analyses: Sequence[Analysis]) -> door.Shared:
    with st.container(border=True, key="what-is-shared", gap="xsmall"):
        widgets.title("What the files will hold")
        place = st.container()
        # Not kept in the URL, and apart for each data set, so that it is never ticked unawares.
        keep_ids = st.checkbox(
            "Keep participant ids, all covariates and the original files",
            key=f"keep-ids-{entry.id}",
            help="For a colleague who may see everything, or for your own archive.",
        )
        shared = door.shared(entry.stored(), entry.about, entry.left_out(), analyses, keep_ids)
        with place:
            widgets.lines(contents(shared, entry))
    return shared
