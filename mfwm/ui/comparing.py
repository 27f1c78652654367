"""The controls of the Compare page: its panels, their one model, and the subsets."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import streamlit as st

from mfwm.analysis.grouping import Grouping
from mfwm.analysis.kept import with_others
from mfwm.analysis.stays.compare import Compare, PanelName
from mfwm.models.covariates import Covariates
from mfwm.models.regression.hierarchy import Varying
from mfwm.store import examples
from mfwm.store.datasets import Entry
from mfwm.tasks.form import ALL, TaskForm
from mfwm.trials.moderators import available, own_names
from mfwm.trials.table import NO_CONDITION
from mfwm.ui import address, grouping, selection, widgets
from mfwm.ui.selection import Selection

TOGETHER, AS_KEPT = "together", "as kept"


def _all_of(entry: Entry) -> tuple[PanelName, ...]:
    return tuple(PanelName(data_set=entry.id, condition=condition) for condition in entry.conditions)


def _first_view(own: Selection, agents: Entry | None) -> Compare:
    subsets = () if own.data.task.subsets == [ALL] else own.data.task.first_view
    return Compare(regression=own.usual_regression, subsets=subsets, beside=_all_of(agents) if agents else ())


def usual(own: Selection) -> Compare:
    """Its conditions beside the starting agents. A study stands alone, since there may be no Stan."""
    agents = None if own.entry.from_study else examples.starting_agents(own.data.task.name)
    suit = agents and agents.id != own.entry.id and agents.subsets == own.data.task.subsets
    return _first_view(own, agents if suit else None)


def open_beside(agents: Entry) -> NoReturn:
    """Opens Compare with new agents beside the chosen data set."""
    own = selection.entry() or agents
    if own.analysed().task.split != agents.analysed().task.split:  # their regressions have different terms
        own = agents
    view = _first_view(Selection(own, own.analysed()), agents if own.id != agents.id else None)
    address.go("compare", address.entries(view), data=own.id)


def _panels(start: Compare, own: Selection, known: Mapping[str, Entry]) -> list[PanelName]:
    """A picker of any conditions of any data sets."""
    words = {PanelName(condition=name): name for name in own.data.conditions}
    if own.data.conditions == [NO_CONDITION]:
        words = dict.fromkeys(words, own.entry.label)
    for entry in known.values():
        for panel in _all_of(entry) if entry.id != own.entry.id else ():
            words[panel] = (
                entry.label if panel.condition == NO_CONDITION else f"{panel.condition} · {entry.label}"
            )
    first = start.whole_panels(own.data)
    if any(panel not in words for panel in first):
        widgets.notice(
            "A panel of this comparison is left out, since its data are no longer here.", "warning"
        )
    options = {f"{panel.data_set}.{panel.condition}": panel for panel in words}
    picked = st.multiselect(
        "Panels",
        list(options),
        [key for panel in first for key, option in options.items() if option == panel],
        lambda key: words[options[key]],
        placeholder="Add any conditions of any data sets",
        label_visibility="collapsed",
        select_all=False,
        wrap=True,
        **address.control("panels"),
    )
    return [options[key] for key in picked if key in options]


def _having(
    moderators: Sequence[str], panels: list[PanelName], known: Mapping[str, Entry]
) -> list[PanelName]:
    """Without the panels of other data sets that lack a moderator, as the starting agents do."""
    for key in dict.fromkeys(panel.data_set for panel in panels if panel.data_set):
        if lacking := [name for name in moderators if name not in available(known[key].analysed())]:
            widgets.small(f"{known[key].label} has no {lacking[0]}, so its panels are left out.")
            panels = [panel for panel in panels if panel.data_set != key]
    return panels


def _usual_form(panels: Sequence[PanelName], known: Mapping[str, Entry], by: Grouping) -> Varying:
    """The panels decide it, and not the picker. The paper's form is for the paper's study only."""
    if by:  # groups can be compared only if people may differ in their effects
        return "all"
    shown = [known[panel.data_set] for panel in panels if panel.data_set in known]
    deciding = [entry for entry in shown if not entry.simulated] or shown[:1]
    forms = {entry.about.regression.varying for entry in deciding}
    return forms.pop() if len(forms) == 1 else "all"


def _covariates(start: Covariates, entries: Sequence[Entry]) -> Covariates:
    known = list(dict.fromkeys([*(name for entry in entries for name in entry.covariates), *start.columns]))
    if not known:
        return start
    named = st.multiselect(
        "Covariates",
        known,
        start.columns,
        placeholder="None",
        select_all=False,
        **address.control("adjusted-for"),
    )
    return start if named == start.columns else Covariates.of([name] for name in named)


def _subsets(start: Compare, own: Entry, task: TaskForm) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The chosen subsets, and the other choices."""
    if task.subsets == [ALL]:
        return (), []
    views = {name: (name,) for name in task.subsets} | {TOGETHER: tuple(task.subsets[:-1])}
    wanted = start.subsets or ((ALL,) if own.subsets == [ALL] else ())
    first = next((name for name, subsets in views.items() if subsets == wanted), AS_KEPT)
    others = {TOGETHER: {2: "Both subsets", 4: "All four subsets"}.get(len(views[TOGETHER]), "Every subset")}
    if first == AS_KEPT:
        others[AS_KEPT] = "As it was kept"
    picked = selection.subset(task, first, others)
    return views.pop(picked, start.subsets), list(views.values())


def choose(own: Selection) -> tuple[Compare, list[Compare]]:
    """The comparison, and the same in its other subsets."""
    start, known = address.start(usual(own)), selection.entries()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # Its own come first.
        panels = sorted(_panels(start, own, known), key=lambda panel: bool(panel.data_set))
        moderators = start.regression.moderators
        if in_view := bool(own_names(own.data)):
            moderators = selection.moderators(own.data, moderators)
        by = grouping.picker(own.data, start.by)
    panels = _having(moderators, panels, known)
    conditions = tuple(panel.condition for panel in panels if not panel.data_set)
    comparison = start.but(
        conditions=None if list(conditions) == own.data.conditions else conditions,
        beside=tuple(panels[len(conditions) :]),
        baseline=None,
        by=by,
    )
    comparison, known = with_others(comparison), {**known, "": own.entry}
    entries = [known[key] for key in dict.fromkeys(panel.data_set for panel in panels)]

    model = start.regression
    if form := selection.chosen_form():
        model = model.but(varying=form)
    elif model.varying == _usual_form(start.whole_panels(own.data), known, start.by):  # so nobody chose it
        model = model.but(varying=_usual_form(panels, known, by))
    model = selection.regression(model, comparison.data_sets(own.data))
    with selection.regression_options():
        moderators = moderators if in_view else selection.moderators(own.data, moderators)
        model = model.but(covariates=_covariates(model.covariates, entries), moderators=moderators)
        if len(named := comparison.but(regression=model).named_panels(own.data)) > 1:
            names, titles = list(named), [panel.label for panel in named.values()]
            first = selection.position(names, start.baseline)
            picked = titles.index(
                st.selectbox("Take differences from", titles, first, **address.control("baseline"))
            )
            comparison = comparison.but(baseline=names[picked] if picked else None)
    chosen, others = _subsets(start, own.entry, comparison.task(own.data))
    comparison = comparison.but(regression=model, subsets=chosen)
    return comparison, [comparison.but(subsets=subsets) for subsets in others]
