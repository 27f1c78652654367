"""What was understood of a data set's files."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from mfwm.trials import overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule
from mfwm.ui import widgets


def show(data: DataSet, notes: Sequence[str], left_out: pd.DataFrame, missed: MissedRule) -> None:
    widgets.lines([" ".join(overview.design(data)), *notes])
    widgets.table(overview.by_condition(data), "summary")
    st.markdown(f"**Pairs in each subset**, with missed trials by the rule *{missed}*")
    widgets.table(overview.pairs_by_subset(data, missed), "pairs")
    if len(left_out):
        whole = int((left_out["rows"] == "whole file").sum())
        rows = int(left_out.loc[left_out["rows"] != "whole file", "count"].sum())
        st.markdown(f"**Left out:** {whole:,} whole files, and {rows:,} rows of the others")
        widgets.table(left_out, "left-out", most_rows=5)
    with st.expander(
        "Where each participant's choices commonly lead", on_change="rerun", key="mappings-open"
    ) as mappings:
        if mappings.open:
            widgets.table(overview.mappings(data), "mappings")
