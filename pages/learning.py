import streamlit as st

from mfwm import labels
from mfwm.analysis.learning import Estimates
from mfwm.models.learning import Learning
from mfwm.models.request import Request
from mfwm.ui import accounts, sections, selection, widgets

widgets.heading(
    "Learning models",
    "**Which account fits these data?** Each account is a learning rule that is fitted to every choice.",
)
chosen = selection.current()
data = chosen.data
if compared := accounts.choose(chosen):
    button = "Fit these accounts" if len(compared.names) > 1 else "Fit this account"
    fits = sections.show(compared, data, button=button)
    if ranked := list(compared.fitted(data, fits)):
        st.subheader("Each account's estimates", anchor=False)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            # The list follows the ranking, so an empty choice stands for the best account.
            name = st.selectbox(
                "Account",
                ranked,
                index=None,
                format_func=labels.model,
                placeholder=labels.model(ranked[0]),
                key="account",
                width=420,
                **widgets.KEPT,
            )
            by_condition = False
            if len(data.conditions) > 1 and not data.runs_on:
                by_condition = st.toggle(
                    "Group values for each condition", key="by-condition", **widgets.KEPT
                )
        model = Learning(name=name or ranked[0], by_condition=by_condition, seed=compared.seed)
        found = sections.show(Estimates(model=model), data, button="Fit it by condition")
        if fit := found.get(Request(data, model)):
            accounts.uses(fit, data)
    else:
        accounts.explain(compared, data)
widgets.next_step("assumptions", "check the assumptions behind these models")
