"""Which signs of the regression's coefficients each agent can produce, on the participants' own tasks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from mfwm.agents.fitted import own_tasks, stand_in_agents
from mfwm.agents.playing import play
from mfwm.analysis import statistics
from mfwm.arrays import Floats, Ints
from mfwm.models.regression.hierarchy import PRIOR_SD
from mfwm.rules import Parameter, Rule, adapted, names_for, rule_named
from mfwm.tasks.environment import Schedule
from mfwm.tasks.form import TaskForm
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import pairs, stays_after, tally
from mfwm.trials.sequences import sequences

TRIALS = 16_000  # for each set of parameters in the search
LONGEST = 200  # trials of one agent
REPEATS = 10  # of those trials, to confirm a set; its coefficients then have a standard error near 0.02
MOST_SETS = 128
CLEAR_EFFECT = 0.1  # a simulated coefficient smaller than this, or than 4 standard errors, counts as none

Values = Mapping[str, float]
Sign = tuple[str, str, int]  # subset, term, and 1 or -1


@dataclass(frozen=True, eq=False)
class Tasks:
    """A sample of the participants' tasks. Its size is the same whatever the study's."""

    form: TaskForm
    schedule: Schedule
    best_state: Ints  # on each trial, or -1
    first_trials: dict[str, Ints]  # of the pairs in each subset
    controls: bool


@lru_cache(maxsize=4)
def tasks_of(data: DataSet, subsets: tuple[str, ...], controls: bool) -> Tasks:
    sample = stand_in_agents(data, "model-based", TRIALS, longest=LONGEST)
    played = sequences(sample)
    schedule, _ = own_tasks(sample, played, np.arange(len(played.length)), played.length)
    return Tasks(
        data.task,
        schedule,
        best_state=sample.events.best_state[played.row],
        first_trials={subset: played.place[pairs(sample, subset)["first"]] for subset in subsets},
        controls=controls and data.knows_best_state,
    )


@lru_cache(maxsize=16)
def _cells(tasks: Tasks, subset: str) -> Floats:
    """(cells, terms): each of the task's cells, with the better choice at −1, 0 and 1."""
    x = tasks.form.coding(subset).merge(pd.Series([-1, 0, 1], name="best_choice"), how="cross")
    controls = x.assign(best_state=x["best_choice"] * x["transition"])
    return (controls if tasks.controls else x.drop(columns="best_choice")).to_numpy(float)


def coefficients(tasks: Tasks, rule: type[Rule], sets: list[Values], repeats: int, seed: int) -> pd.DataFrame:
    """set, subset, term, estimate, se: the pooled regression of agents with each set of parameters."""
    shape = (len(tasks.schedule.length), len(sets) * repeats)
    values = {
        name: np.broadcast_to(np.repeat([each[name] for each in sets], repeats), shape) for name in sets[0]
    }
    agents = play(rule, values, tasks.schedule, np.random.default_rng(seed))
    events, parts = agents.events(tasks.schedule, tasks.best_state), []
    for subset, first in tasks.first_trials.items():
        stay, predictors = stays_after(tasks.form, subset, events, first)
        x, cell = _cells(tasks, subset), 3 * tasks.form.cell_of(predictors) + predictors["best_choice"] + 1
        stays, total = np.reshape(tally(stay, cell, len(x)), (2, len(sets), repeats, -1)).sum(axis=2)
        mode, error = statistics.logistic_fit(x, total, stays, PRIOR_SD)
        for term in tasks.form.main_terms(subset):
            column = tasks.form.term_names(subset).index(term)
            own = {"estimate": mode[:, column], "se": error[:, column]}
            parts.append(pd.DataFrame({"set": range(len(sets)), "subset": subset, "term": term, **own}))
    table = pd.concat(parts, ignore_index=True)
    clear = table["estimate"].abs() > np.maximum(CLEAR_EFFECT, 4 * table["se"])
    return table.assign(sign=(np.sign(table["estimate"]) * clear).astype(int))


def _levels(parameter: Parameter) -> list[float]:
    """A low and a high value, and zero too for a weight."""
    low, high = parameter.slider
    return {"logit": [0.1, 0.9], "log": [high / 8, high / 2]}.get(parameter.link.name, [low / 2, 0, high / 2])


def parameter_sets(rule: type[Rule], second_choice: bool) -> list[Values]:
    """The defaults, and then every mix of levels. Too many mixes are sampled."""
    parameters = rule.parameters_for(second_choice)
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    levels = {name: _levels(each) for name, each in parameters.items() if not each.second_choice_only}
    if prod(map(len, levels.values())) <= MOST_SETS:
        mixes = list(product(*levels.values()))
    else:
        rng = np.random.default_rng(0)
        mixes = list(zip(*(rng.choice(values, MOST_SETS) for values in levels.values()), strict=True))
    return [defaults, *(defaults | dict(zip(levels, mix, strict=True)) for mix in mixes)]


@lru_cache(maxsize=64)
def _at_defaults(tasks: Tasks, rule: type[Rule]) -> pd.DataFrame:
    return coefficients(tasks, rule, parameter_sets(rule, tasks.form.second_choice)[:1], REPEATS, seed=1)


def _rules(tasks: Tasks) -> dict[str, type[Rule]]:
    return {name: rule_named(name) for name in (adapted(each, tasks.form) for each in names_for(tasks.form))}


def at_defaults(tasks: Tasks) -> pd.DataFrame:
    """agent, subset, term, estimate, se, sign."""
    parts = [_at_defaults(tasks, rule).assign(agent=name) for name, rule in _rules(tasks).items()]
    return pd.concat(parts, ignore_index=True)[["agent", "subset", "term", "estimate", "se", "sign"]]


@lru_cache(maxsize=64)
def _search(tasks: Tasks, rule: type[Rule], wanted: tuple[Sign, ...]) -> pd.DataFrame:
    """The best of many noisy estimates is too good, so each sign's best set plays again on fresh trials."""
    sets = parameter_sets(rule, tasks.form.second_choice)
    usual = _at_defaults(tasks, rule)
    shown = set(zip(usual["subset"], usual["term"], usual["sign"], strict=True))
    promising = set()
    if open_signs := [sign for sign in wanted if sign not in shown]:
        rough = coefficients(tasks, rule, sets, repeats=1, seed=2).set_index("set")
        for subset, term, sign in open_signs:
            rows = rough[(rough["subset"] == subset) & (rough["term"] == term)]
            lead = sign * rows["estimate"] - 2 * rows["se"]
            if lead.max() > 0:
                promising.add(int(lead.index[int(lead.argmax())]))
    confirmed = [usual]
    if chosen := sorted(promising - {0}):
        again = coefficients(tasks, rule, [sets[number] for number in chosen], REPEATS, seed=3)
        confirmed.append(again.assign(set=np.array(chosen)[again["set"]]))
    found = pd.concat(confirmed).merge(pd.DataFrame(list(wanted), columns=["subset", "term", "sign"]))
    found = found.drop_duplicates(["subset", "term", "sign"])  # the defaults come first
    values = pd.Series([sets[number] for number in found["set"]], found.index, dtype=object)
    return found.assign(values=values, parameters=values.map(_written), defaults=found["set"] == 0)


def _written(values: Values) -> str:
    return " ".join(f"{name}={value:g}" for name, value in values.items())


def producers(tasks: Tasks, wanted: Collection[Sign]) -> pd.DataFrame:
    """A row for each wanted sign and each agent that can produce it, with parameters at which it does."""
    signs = tuple(sorted(set(wanted)))
    parts = [_search(tasks, rule, signs).assign(agent=name) for name, rule in _rules(tasks).items()]
    columns = ["subset", "term", "sign", "agent", "estimate", "se", "defaults", "parameters", "values"]
    return pd.concat(parts).sort_values(["subset", "term", "sign"], kind="stable", ignore_index=True)[columns]
