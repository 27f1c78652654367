"""The controls that pages share: the data set, the subset of trial pairs and the regression's settings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from mfwm import labels
from mfwm.errors import InputError, listed
from mfwm.models.regression import Regression
from mfwm.models.regression.hierarchy import VARYING
from mfwm.store import datasets
from mfwm.store.datasets import Entry
from mfwm.tasks.form import ALL, TaskForm
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import CONDITION, available
from mfwm.trials.pairs import MISSED_RULES
from mfwm.ui import address, widgets


@dataclass(frozen=True)
class Selection:
    entry: Entry
    data: DataSet  # with its exclusions applied

    @property
    def usual_regression(self) -> Regression:
        usual = self.entry.about.regression
        return Regression(varying=usual.varying, missed=usual.missed, controls=usual.controls)


def entries() -> dict[str, Entry]:
    """By id."""
    return {entry.id: entry for entry in datasets.listing()[0]}


def _named(asked: str) -> Entry | None:
    """By id, or by name for links that people write themselves. If none is asked for, the first."""
    known = entries()
    return known.get(asked) or next((entry for entry in known.values() if asked in ("", entry.label)), None)


def entry() -> Entry | None:
    """The chosen data set. Draws nothing."""
    return _named(address.view().data)


def upcoming_entry() -> Entry | None:
    """What `entry` will give once the view has begun. The menu needs it, and is drawn first."""
    if upcoming := st.session_state.get("next-view"):
        return _named(upcoming.data)
    return _named(st.query_params.get("data") or address.view().data)


def _picked(key: str, keeps_settings: bool) -> None:
    address.next_view(address.view().now if keeps_settings else None, data=st.session_state[key])


def picker(keeps_settings: bool = False) -> Entry | None:
    """Draws the data sets beside the page's title. `keeps_settings` is for pages that use no data."""
    known, chosen = entries(), entry()
    if chosen:
        address.pin(chosen.id)
        widgets.this_run()["data set"] = chosen.label
    if known:
        names, key = {key: each.label for key, each in known.items()}, address.control("data-set")["key"]
        widgets.toolbar().selectbox(
            "Data set",
            list(names),
            list(names).index(chosen.id) if chosen else None,
            names.__getitem__,
            key=f"{key}-{bool(chosen)}",
            on_change=_picked,
            args=(f"{key}-{bool(chosen)}", keeps_settings),
            placeholder="Choose a data set",
            label_visibility="collapsed",
            icon=":material/database:",
            width=min(640, max(300, 110 + 7 * max(map(len, names.values())))),
        )
    return chosen


def required_entry() -> Entry:
    """No other data set ever stands in for one that has gone, or a click would act on it."""
    if chosen := picker():
        return chosen
    if entries():
        raise InputError(
            "The data set that was chosen is not in this store. It may have been deleted. Choose another."
        )
    raise InputError("There is no data set yet. Start from the first page, or upload your own files.")


def current() -> Selection:
    chosen = required_entry()
    return Selection(chosen, chosen.analysed())


def position(options: Sequence[Any], wanted: Any) -> int:
    """Where a list begins: at what is wanted, or else at its first option."""
    return list(options).index(wanted) if wanted in options else 0


def subset(task: TaskForm, start: str, others: Mapping[str, str] | None = None) -> str:
    """Draws nothing if there is no choice. `others` are further options with their labels."""
    if len(subsets := task.subsets) == 1:
        return subsets[0]
    words = {name: labels.subset(name) for name in subsets} | dict(others or {})
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        picked = st.segmented_control(
            "Trial pairs",
            list(words),
            default=start if start in words else ALL,
            required=True,
            format_func=words.__getitem__,
            label_visibility="collapsed",
            **address.control("subset"),
        )
        widgets.small(task.about_subsets)
    return picked


def _note_form(key: str) -> None:
    st.session_state[address.control("chosen-form")["key"]] = st.session_state[key]


def chosen_form() -> str | None:
    """What the user has picked to differ between participants in this view, if anything."""
    return st.session_state.get(address.control("chosen-form")["key"])


def regression(
    start: Regression, datas: Sequence[DataSet], acting: Collection[str] = ("varying", "missed", "controls")
) -> Regression:
    """The settings that are `acting` on the page, and matter in these data, get a control by its title."""
    applies = {
        "varying": True,
        "missed": any(data.trials["missed"].any() or data.absent.any() for data in datas),
        "controls": any(data.knows_best_state and data.task.has_transitions for data in datas),
    }
    shown, changes = [name for name in acting if applies[name]], dict[str, object]()
    if not shown:
        return start
    widgets.this_run()["options"] = widgets.toolbar().popover("Regression settings", icon=":material/tune:")
    with regression_options():
        if "varying" in shown:
            changes["varying"] = st.radio(
                labels.setting("varying"),
                VARYING,
                VARYING.index(start.varying),
                format_func=partial(labels.choice, "varying"),
                help="People differ in their effects, and a model that ignores this gives intervals that are "
                "too narrow. Most studies let every coefficient differ. The paper lets only the intercept "
                "differ.",
                on_change=_note_form,
                args=(address.control(f"varying-{start.varying}")["key"],),
                **address.control(f"varying-{start.varying}"),
            )
        if "missed" in shown:
            changes["missed"] = st.radio(
                labels.setting("missed"),
                MISSED_RULES,
                MISSED_RULES.index(start.missed),
                format_func=partial(labels.choice, "missed"),
                help="The paper leaves a missed trial out, and pairs the trials on either side of it.",
                **address.control("missed"),
            )
        if "controls" in shown:
            changes["controls"] = st.toggle(
                labels.setting("controls"),
                start.controls,
                help="Whether the choice aimed for the better final state, and whether it got there. Without "
                "these, model-free learning alone can produce a reward × transition interaction.",
                **address.control("controls"),
            )
    return start.but(**changes)


def moderators(data: DataSet, start: tuple[str, ...], conditions_too: bool = False) -> tuple[str, ...]:
    """A regression has no use for the condition as a moderator."""
    known = [name for name in available(data) if conditions_too or name != CONDITION]
    picked = st.multiselect(
        "Moderators",
        known,
        [name for name in start if name in known],
        placeholder=f"None. Choose from: {listed(known, 3)}",
        help="What differs from trial to trial and may change behaviour. Progress runs over a visit.",
        select_all=False,
        width=330,
        **address.control("moderators"),
    )
    return tuple(picked)


def regression_options() -> Any:
    """The inside of that control, for a page's own further settings."""
    return widgets.this_run()["options"]
