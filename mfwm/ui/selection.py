"""What pages share: the data set, Compare's panels and the regression's settings. All live in the URL.

Streamlit writes an option's shown text into the URL, and a data set can be renamed. So a hidden widget
carries the id, and the one that users see follows it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.errors import InputError
from mfwm.models.regression import VARYING, Regression
from mfwm.store import datasets, examples
from mfwm.store.datasets import Entry
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MISSED_RULES
from mfwm.trials.table import NO_CONDITION
from mfwm.ui import widgets


@dataclass(frozen=True)
class Selection:
    entry: Entry
    data: DataSet  # with its exclusions applied


def entries() -> dict[str, Entry]:
    """By id."""
    return {entry.id: entry for entry in datasets.listing()[0]}


def carry() -> None:
    """Every page begins with this, which keeps the data set in the URL."""
    st.session_state.update(st.session_state.pop("chosen", {}))  # values can be set only before drawing
    with st.container(key="carried-data"):
        st.text_input("data", key="data", **widgets.KEPT)


def _asked_for(known: dict[str, Entry]) -> Entry | None:
    """By id, or by name for links that people write themselves."""
    asked = st.session_state.get("data", "")
    return known.get(asked) or next((entry for entry in known.values() if entry.label == asked), None)


def entry() -> Entry | None:
    """The chosen data set, or else the first. Draws nothing."""
    known = entries()
    return _asked_for(known) or next(iter(known.values()), None)


def upcoming_entry() -> Entry | None:
    """What `entry` will give after `carry`. The menu needs it, and is drawn first."""
    known = entries()
    asked = st.session_state.get("chosen", {}).get("data") or st.query_params.get("data")
    return known.get(asked or st.session_state.get("data", "")) or entry()


def choose(entry: Entry, panels: list[str] | None = None) -> None:
    """Makes `entry` the data set from the next run on, with its own preselected settings."""
    model = entry.about.regression
    st.session_state["chosen"] = {
        "data": entry.id,
        "varying": model.varying,
        "missed": model.missed,
        "controls": model.controls,
        "panels": panels or usual_panels(entry),
    }


def go(page: str, entry: Entry) -> None:
    choose(entry)
    st.switch_page(widgets.page_path(page))


def compare_with(agents: Entry) -> None:
    """Opens Compare with new agents beside the chosen data set, whose settings stay as they are."""
    panels = list(dict.fromkeys(_panel_ids(entry() or agents, agents)))
    st.session_state["chosen"] = {"panels": panels}
    st.switch_page(widgets.page_path("compare"), query_params={"panels": panels})  # for a reload


def _picked() -> None:
    if picked := entries().get(st.session_state["data-shown"]):
        choose(picked)


def required_entry() -> Entry:
    """The chosen data set, with the picker drawn beside the page's title."""
    known, chosen = entries(), entry()
    if not chosen:
        raise InputError("There is no data set yet. Start from the first page, or upload your own files.")
    if not widgets.this_run().get("data set"):
        widgets.this_run()["data set"] = chosen.label
        st.session_state["data-shown"] = chosen.id
        names = {key: entry.label for key, entry in known.items()}
        widgets.toolbar().selectbox(
            "Data set",
            list(names),
            format_func=names.__getitem__,
            key="data-shown",
            on_change=_picked,
            label_visibility="collapsed",
            icon=":material/database:",
            width=min(640, max(300, 110 + 7 * max(map(len, names.values())))),
        )
        if st.session_state.get("data") and not _asked_for(known):
            widgets.notice(
                f"The data set that was chosen is not in this store, so {chosen.label} is shown.", "warning"
            )
    return chosen


def current() -> Selection:
    chosen = required_entry()
    return Selection(chosen, chosen.analysed())


def regression(acting: Collection[str] = ("varying", "missed", "controls")) -> Regression:
    """The regression's settings. Those `acting` on the page get a control beside its title."""
    if "regression" in widgets.this_run():
        return widgets.this_run()["regression"]
    chosen = required_entry()
    data, usual = chosen.analysed(), chosen.about.regression
    model = Regression(varying=usual.varying, missed=usual.missed, controls=usual.controls)
    applies = {
        "varying": True,
        "missed": data.trials["missed"].any() or data.absent.any(),
        "controls": data.knows_best_state,
    }
    shown = [name for name in acting if applies[name]]
    if not shown:
        return model
    changes: dict[str, object] = {}
    widgets.this_run()["options"] = widgets.toolbar().popover("Regression settings", icon=":material/tune:")
    with regression_options():
        if "varying" in shown:
            changes["varying"] = st.radio(
                labels.setting("varying"),
                VARYING,
                VARYING.index(usual.varying),
                format_func=partial(labels.choice, "varying"),
                key="varying",
                help="People differ in their effects, and a model that ignores this gives intervals that are "
                "too narrow. Most studies let every coefficient differ. The paper lets only the intercept "
                "differ.",
                **widgets.KEPT,
            )
        if "missed" in shown:
            changes["missed"] = st.radio(
                labels.setting("missed"),
                MISSED_RULES,
                MISSED_RULES.index(usual.missed),
                format_func=partial(labels.choice, "missed"),
                key="missed",
                help="The paper leaves a missed trial out, and pairs the trials on either side of it.",
                **widgets.KEPT,
            )
        if "controls" in shown:
            changes["controls"] = st.toggle(
                labels.setting("controls"),
                usual.controls,
                key="controls",
                help="Whether the choice aimed for the better final state, and whether it got there. Without "
                "these, model-free learning alone can produce a reward × transition interaction.",
                **widgets.KEPT,
            )
    model = model.but(**changes)
    widgets.this_run()["regression"] = model
    return model


def regression_options() -> Any:
    """The inside of that control, for a page's own further settings."""
    return widgets.this_run()["options"]


def _panel_ids(*shown: Entry) -> list[str]:
    return [f"{entry.id}.{condition}" for entry in shown for condition in entry.conditions]


def usual_panels(entry: Entry) -> list[str]:
    """Its conditions beside the starting agents. A study stands alone, since there may be no Stan."""
    agents = None if entry.from_study else examples.reference_agents(entry, list(entries().values()))
    return _panel_ids(entry, agents) if agents else _panel_ids(entry)


def _panels_picked(key: str) -> None:
    st.session_state["panels"] = st.session_state[key]


def panels(chosen: Entry) -> list[tuple[Entry, str]]:
    """A picker of any conditions of any data sets."""
    options, names = {}, {}
    for entry in entries().values():
        for key, condition in zip(_panel_ids(entry), entry.conditions, strict=True):
            options[key] = (entry, condition)
            if condition == NO_CONDITION:
                names[key] = entry.label
            else:
                names[key] = condition if entry.id == chosen.id else f"{condition} · {entry.label}"
    with st.container(key="carried-panels"):
        carried = st.multiselect("panels", list(options), usual_panels(chosen), key="panels", **widgets.KEPT)
    st.session_state[f"panels-of-{chosen.id}"] = [key for key in carried if key in options]
    picked = st.multiselect(
        "Panels",
        list(options),
        format_func=names.__getitem__,
        key=f"panels-of-{chosen.id}",
        on_change=partial(_panels_picked, f"panels-of-{chosen.id}"),
        placeholder="Add any conditions of any data sets",
        label_visibility="collapsed",
        select_all=False,
        wrap=True,
    )
    return [options[key] for key in picked]
