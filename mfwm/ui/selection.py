"""The data set and the analysis settings that all pages share. They live in the URL."""

from dataclasses import dataclass

import streamlit as st

from mfwm.errors import InputError
from mfwm.models.regression import VARYING, Regression
from mfwm.store import datasets, examples
from mfwm.store.datasets import Entry
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MISSED_RULES
from mfwm.ui import widgets

NO_COVARIATE = "(none)"


@dataclass(frozen=True)
class Selection:
    entry: Entry
    data: DataSet  # with its exclusions applied
    model: Regression


def entries() -> dict[str, Entry]:
    return {entry.label: entry for entry in datasets.listing()[0]}


def panel_names(*shown: Entry) -> list[str]:
    return [f"{condition} · {entry.label}" for entry in shown for condition in entry.conditions]


def panel_options() -> dict[str, tuple[Entry, str]]:
    return {
        name: (entry, condition)
        for entry in entries().values()
        for name, condition in zip(panel_names(entry), entry.conditions, strict=True)
    }


def usual_panels(entry: Entry) -> list[str]:
    """Its conditions beside the starting agents. A study stands alone, since there may be no Stan."""
    agents = None if entry.from_study else examples.reference_agents(entry, list(entries().values()))
    return panel_names(entry, *filter(None, [agents]))


def choose(entry: Entry) -> None:
    """Makes `entry` the data set from the next run on, with its own preselected settings."""
    model = entry.about.regression
    st.session_state["chosen"] = {
        "data": entry.label,
        "varying": model.varying,
        "missed": model.missed,
        "controls": model.controls,
        "covariate": model.covariate or NO_COVARIATE,
    }
    st.session_state.update(subset=entry.subsets[0], panels=usual_panels(entry))


def go(page: str, entry: Entry) -> None:
    choose(entry)
    st.switch_page(widgets.page_path(page))


def compare_with(agents: Entry) -> None:
    """Opens Compare with new agents beside the chosen data set, whose settings stay as they are."""
    panels = list(dict.fromkeys(panel_names(entry() or agents, agents)))
    st.switch_page(widgets.page_path("compare"), query_params={"panels": panels})


def _data_changed() -> None:
    if entry := entries().get(st.session_state["data"]):
        choose(entry)


def sidebar() -> None:
    # Widgets' values can be set only before they are drawn.
    st.session_state.update(st.session_state.pop("chosen", {}))
    known = entries()
    with st.sidebar:
        asked = st.query_params.get("data")
        if "data" not in st.session_state and asked and asked not in known:
            widgets.notice(f"The link asks for the data set {asked!r}, which isn't in this store.", "warning")
        entry = known.get(
            st.selectbox("Data set", known, key="data", bind="query-params", on_change=_data_changed) or ""
        )
        usual = entry.about.regression if entry else Regression()
        st.radio(
            "What varies by participant",
            VARYING,
            VARYING.index(usual.varying),
            key="varying",
            bind="query-params",
            horizontal=True,
            help="**all**: every coefficient. People differ in these effects, and ignoring that makes "
            "intervals too narrow. **intercept**: the form behind the paper's numbers.",
        )
        st.radio(
            "Missed trials",
            MISSED_RULES,
            MISSED_RULES.index(usual.missed),
            key="missed",
            bind="query-params",
            horizontal=True,
            help="**bridge** drops them and pairs across the gap, as in the paper. **break** drops the "
            "pairs around them.",
        )
        st.toggle(
            "Control predictors",
            usual.controls,
            key="controls",
            bind="query-params",
            help="best_choice and best_state. Without them, model-free learning alone can produce a reward "
            "× transition interaction.",
        )
        if entry and entry.covariates:
            options = [NO_COVARIATE, *entry.covariates]
            index = options.index(usual.covariate) if usual.covariate in options else 0
            st.selectbox(
                "Covariate",
                options,
                index,
                key="covariate",
                bind="query-params",
                help="Interacts with every term.",
            )


def regression() -> Regression:
    state = st.session_state
    return Regression(varying=state["varying"], missed=state["missed"], controls=state["controls"])


def entry() -> Entry | None:
    return entries().get(st.session_state.get("data") or "")


def required_entry() -> Entry:
    if not (chosen := entry()):
        raise InputError(
            "There is no data set yet. Under 1 Data, load the published study or upload your own."
        )
    return chosen


def current() -> Selection:
    chosen = required_entry()
    covariate = st.session_state.get("covariate")
    model = regression().but(covariate=covariate if covariate in chosen.covariates else None)
    return Selection(chosen, chosen.analysed(), model)


def introduce(chosen: Selection) -> None:
    """One line on whose numbers follow."""
    data = chosen.data
    widgets.small(
        " ".join(
            [
                f"{chosen.entry.label}: {len(data.participants):,} participants.",
                *chosen.entry.about.exclusions.describe(),
            ]
        )
    )
