"""The controls of the Learning models page: which accounts to compare, and what to do with a fitted one."""

import streamlit as st

from mfwm import labels
from mfwm.agents.fitted import fitted_agents
from mfwm.agents.task import own_task
from mfwm.analysis.learning import accounts, advice
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.best_accounts import BestAccounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.learning.values import TrialValues
from mfwm.analysis.section import Fits
from mfwm.models.learning import Learning
from mfwm.models.learning.population import population
from mfwm.models.request import Fit, Request
from mfwm.rules import finding, names_for, rule_labels, rule_named
from mfwm.rules.finding import has_stickiness, modifiers_for
from mfwm.settings import DEFAULT_SEED, MAX_SEED
from mfwm.store import datasets
from mfwm.store.datasets import About
from mfwm.tasks.form import TaskForm
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import own_names
from mfwm.ui import address, comparing, downloads, kept, sections, selection, widgets
from mfwm.ui.agents import modifier_pills, plan_button, rule_problems
from mfwm.ui.selection import Selection

WHY_STICKINESS = (
    "People tend to aim for the same final state as last time, whatever they have learnt. An account with a "
    "term for this habit would win for that reason alone, so all of the accounts have one or none does. The "
    "hybrids have it built in."
)


def _added_to_all(start: Accounts, task: TaskForm) -> tuple[list[str], list[str]]:
    """The modifiers that are chosen now, and those that `start` has."""
    possible = [each for each in accounts.FOR_ALL if each in modifiers_for("model-based", task)]
    before = [each for each in possible if any(accounts.has(name, each) for name in start.names)]
    return modifier_pills("Add to every account", possible, before, "added"), before


def _moderated(start: Accounts, ticked: list[str], data: DataSet) -> Accounts:
    moderators = selection.moderators(data, start.moderators, conditions_too=True)
    if not (moderators and ticked):
        return start.but(moderators=moderators, on=())
    each = [rule_named(name).parameters_for(data.task.second_choice) for name in ticked]
    shared = {
        name: parameter.label for name, parameter in each[0].items() if all(name in own for own in each)
    }
    on = st.multiselect(
        "What they shift",
        list(dict.fromkeys([*shared, *start.on])),
        start.on,
        lambda name: shared.get(name, name),
        placeholder="w, or else the two weights, or else β",
        help="Only parameters that all of the ticked accounts have can be chosen.",
        select_all=False,
        width=380,
        **address.control("on"),
    )
    return start.but(moderators=moderators, on=on)


def choose(chosen: Selection) -> Accounts | None:
    """Tick boxes for the rules, and the modifiers behind a button. None if nothing is ticked."""
    task = chosen.data.task
    usual = Accounts(names=accounts.as_usual(accounts.preselected(task), task))
    start = address.start(kept.latest(usual, chosen.entry))
    before = list(map(accounts.bare, start.names))
    rules, variants, ticked = names_for(task), accounts.variants(task), []
    with st.container(horizontal=True, vertical_alignment="center", key="accounts-ticked"):
        for name in rules:
            label, belief = widgets.literal(rule_labels.model(name)), rule_named(name).belief
            if st.checkbox(label, name in before, help=belief, **address.control(f"tick-{name}")):
                ticked.append(name)
        more = st.popover("Modifiers and your own rules", icon=":material/tune:")
    with more:
        ticked += st.multiselect(
            "Also fit these variants",
            variants,
            [name for name in before if name in variants],
            format_func=rule_labels.model,
            help="With forgetting, unused values fade. The others change what counts as a state.",
            select_all=False,
            wrap=True,
            **address.control("variants"),
        )
        built_in = any(map(has_stickiness, ticked))
        was_sticky = any(has_stickiness(name) for name in start.names if _has_rule(name, chosen.data))
        sticky = st.toggle(
            "Give every account stickiness",
            value=was_sticky or built_in,
            disabled=built_in,
            help=WHY_STICKINESS,
            **address.control(f"stickiness-{built_in}"),
        )
        if built_in:
            st.caption("A ticked account has stickiness built in, so every account gets it.")
        added, was_added = _added_to_all(start, task)
        st.markdown("A rule of your own gets a tick box when its file is in this folder:")
        st.code(str(finding.folder()), language=None, wrap_lines=True)
    rule_problems()
    if task.reverses:
        widgets.small("These transitions reverse, so every account that plans has to learn them.")
    in_view = own_names(chosen.data) or chosen.data.is_running_task
    with st.container() if in_view else more, st.container(horizontal=True, vertical_alignment="bottom"):
        start = _moderated(start, ticked, chosen.data)
    if set(ticked) == set(before) & {*rules, *variants} and (sticky, added) == (was_sticky, was_added):
        return start  # as a command ranked them, and with any account whose rule file stayed with its author
    if not ticked:
        widgets.notice("Tick at least one account.")
        return None
    return start.but(names=accounts.alike(ticked, task, sticky, added))


def best_of_each(compared: Accounts, data: DataSet, fits: Fits) -> None:
    best = BestAccounts(**compared.model_dump(exclude={"kind"}))
    opened = bool(address.given(best.kind))
    if not opened and len(compared.fitted(data, fits)) < 2:
        return
    if st.toggle(
        widgets.worded("Show each participant's best account"), opened, **address.control(best.kind)
    ):
        address.put(best.kind, "shown")
        with widgets.errors_shown():
            sections.show(best, data, button="Fit these accounts")
    else:
        address.put(best.kind, "")


def estimates(ranked: list[str], compared: Accounts, data: DataSet) -> Estimates | None:
    """Of the account that is picked, or else of the best. None until there is one."""
    start = address.start(Estimates(model=Learning(name=""))).model
    if not (names := ranked or [name for name in compared.names if name == start.name]):
        return None
    st.subheader("Each account's estimates", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The list follows the ranking, so an empty choice stands for the best account.
        name = st.selectbox(
            "Account",
            names,
            names.index(start.name) if start.name in names else None,
            lambda name: rule_labels.model(compared.short(name)),
            placeholder=rule_labels.model(compared.short(names[0])),
            width=420,
            **address.control("account"),
        )
        by_condition = len(data.conditions) > 1 and st.toggle(
            "Group values for each condition", start.by_condition, **address.control("by-condition")
        )
    model = start.but(
        name=name or "",
        by_condition=by_condition,
        moderators=compared.moderators,
        on=compared.on,
        seed=compared.seed,
    )
    address.show(Estimates(model=model))
    return Estimates(model=model.but(name=name or names[0]))


def explain(compared: Accounts, data: DataSet) -> None:
    """What each ticked account believes, and what fitting them will show."""
    known = [name for name in compared.names if _has_rule(name, data)]
    beliefs = [rule_named(accounts.bare(name)) for name in known]
    widgets.lines(f"{rule.label}. {rule.belief}" for rule in beliefs)
    alone = len(compared.names) == 1
    if any(map(has_stickiness, known)):
        habit = "stickiness, the habit of aiming for the same final state as last time"
        if all(accounts.has(name, "bias") for name in known):
            habit += ", and a bias, which is a steady preference for one aim"
        widgets.small(f"{'It' if alone else 'Each'} has {habit}.")
    if alone:
        widgets.small("You will get its estimates, and a check of whether it reproduces the stay pattern.")
    else:
        widgets.small(
            "You will get a ranking of the accounts, a check of whether each one reproduces the "
            "participants' stay pattern, and each one's estimates."
        )


def _has_rule(name: str, data: DataSet) -> bool:
    """A study file can hold fits of its author's own rules."""
    return name.split("+")[0] in names_for(data.task)


def _send_to_compare(fit: Fit, model: Learning, data: DataSet) -> None:
    with st.popover("Compare its agents with the people", disabled=not fit.passed):
        st.caption("Each agent has one participant's posterior medians, and plays that participant's task.")
        copies = st.number_input("Agents for each participant", 1, 100, 3, **address.control("copies"))
        seed = st.number_input("Seed", 0, MAX_SEED, DEFAULT_SEED, **address.control("agents-seed"))
        if st.button("Simulate and open Compare", type="primary"):
            agents = fitted_agents(data, {model.rule(data): fit.tables["participants"]}, copies, seed)
            name = f"{rule_labels.model(model.name)} agents fitted to {data.name}"[: datasets.MAX_NAME]
            note = (
                f"{labels.count(copies, 'agent')} for each participant, with that participant's posterior "
                f"medians. Seed {seed}."
            )
            comparing.open_beside(datasets.save(agents, About(name=name, notes=[note])))


def offer_nearest(compared: Accounts, data: DataSet, fits: Fits) -> None:
    """A button that puts a likelier account in the place of each one that failed."""
    if not all(_has_rule(name, data) for name in compared.names):
        return
    done = compared.fitted(data, fits)
    nearest = {name: advice.nearest(fit, data) for name, fit in done.items() if not fit.passed}
    others = {name: other for name, other in nearest.items() if other and other not in compared.names}
    if not others:
        return
    # The rest gain and lose the same modifiers, so that like is still compared with like.
    added = [each for each in accounts.FOR_ALL if any(accounts.has(other, each) for other in others.values())]
    names = [accounts.bare(others.get(name, name)) for name in compared.names]
    instead = compared.but(names=accounts.alike(names, data.task, stickiness=True, added=added))
    words = labels.joined(dict.fromkeys(map(rule_labels.model, others.values())))
    if instead != compared and st.button(widgets.literal(f"Try {words} instead")):
        address.go("learning", address.entries(instead))


def uses(model: Learning, fit: Fit, data: DataSet) -> None:
    """Sends the fit's agents to Compare or to a plan, and saves its trial-wise values."""
    if not _has_rule(model.name, data):
        widgets.small("Its agents and trial-wise values need its rule file, which is not on this machine.")
        return
    source = widgets.Source(data.label, {"model": model.name}, Estimates(model=model).choices())

    def values() -> bytes:
        table = TrialValues(model=model).section(data, {Request(data, model): fit}).printed
        assert table is not None
        return source.csv(table)

    with st.container(horizontal=True, vertical_alignment="center"):
        _send_to_compare(fit, model, data)
        if fit.passed and not (model.by_condition or model.moderators):
            plan_button(population(fit), own_task(data), key="plan-from-fit")
        downloads.button(
            "Trial-wise values and prediction errors",
            values,
            source.file_name("trial-values"),
            ".csv",
            help="Regressors for fMRI or EEG, from each participant's posterior medians.",
        )
