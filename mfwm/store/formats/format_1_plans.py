"""Brings a plan of format 1 up to date, and finds its finished runs, which become earlier results."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.rules import rule_named
from mfwm.settings import digest_of
from mfwm.store.formats.format_1 import model_settings
from mfwm.tasks.task import Task

Stored = dict[str, Any]
# For a plan's identity and a `Run`, the places within the plans' folder where that run's file may be.
RunFiles = dict[tuple[str, tuple[int, ...]], list[str]]

# A run's file was named after these: the digests of the two Stan programs, and the CmdStan that ran it.
REGRESSION_SOURCE = "e7d1687cd02140aa06ebe73023bba1a3"
LEARNING_SOURCE = "41156c39665b0fc9faef1d66d4e5f17d"
CMDSTANS = ("2.39.0", "2.38.0", "2.37.0", "2.40.0")
BETA = 5.0  # its default
MAX_REPETITIONS = 20_000  # so that a damaged plan can't ask for an endless search
SHARED = ("task", "populations", "participants", "trials", "repetitions", "seed")

STICKINESS = (
    "The hybrid's perseveration, which was multiplied by β, has become stickiness = β × perseveration. "
    "It now has a spread of its own, whatever an agent's β is."
)
AIM = (
    "On this task the meaning differs too. Perseveration favoured the same key, and stickiness favours "
    "aiming for the same final state."
)
MEDIANS = (
    "Its agents were drawn from participants' fitted medians, and are now drawn from a population with those "
    "medians' mean and SD. Medians differ less than people do, so choose the fit again to get its population."
)
UNCORRELATED = "Its regression keeps the uncorrelated form, which is now called independent."


def _population(stored: Stored) -> Stored:
    values, people = dict(stored["values"]), pd.DataFrame(stored["people"])
    beta = values.get("beta", BETA)
    if "perseveration" in values:
        values["stickiness"] = round(beta * values.pop("perseveration"), 10)
    if "perseveration" in people:
        people["stickiness"] = people.get("beta", beta) * people.pop("perseveration")
    parameters, sds = rule_named(stored["agent"]).parameters_for(second_choice=True), {}
    for name in people.columns:
        link = parameters[name].link
        unbounded = link.unbounded(people[name].to_numpy())
        values[name] = round(float(link.natural(unbounded.mean())), 3)
        sds[name] = round(float(np.std(unbounded)), 3)
    return {"agent": stored["agent"], "values": values, "spread": 0 if sds else stored["spread"], "sds": sds}


def _notes(plan: Stored) -> list[str]:
    populations, notes = list(plan["populations"].values()), []
    if any(population["agent"] == "hybrid" for population in populations):
        notes.append(STICKINESS)
        if len(set(plan["task"]["destinations"].values())) > 1:
            notes.append(AIM)
    if any(population["people"] for population in populations):
        notes.append(MEDIANS)
    if plan.get("regression", {}).get("varying") == "all":
        notes.append(UNCORRELATED)
    return notes


def _heading(plan: Stored) -> Stored:
    """The fields of a Heading, in the terms of format 1, since its runs were made in them."""
    sentences = ["These runs were made by mfwm 1.0.", Task(**plan["task"]).describe()]
    for name, population in plan["populations"].items():
        values = ", ".join(f"{key} {value:g}" for key, value in population["values"].items())
        how = f"with {values or 'the default parameters'}, and a spread of {population['spread']:g}"
        if population["people"]:
            how = f"drawn from the medians of {labels.count(len(population['people']), 'fitted participant')}"
        sentences.append(f"{name}: {population['agent']} agents {how}.")
    if any(population["agent"] == "hybrid" for population in plan["populations"].values()):
        sentences.append("The hybrid's perseveration was multiplied by β, and favoured the same key.")
    sentences.append(f"The seed was {plan['seed']}.")
    if plan["kind"] == "parameters":
        return {"question": "parameter-recovery", "description": sentences}
    if plan["kind"] == "models":
        accounts = [population["agent"] for population in plan["populations"].values()]
        return {"question": "model-recovery", "accounts": accounts, "description": sentences}
    (first, second), model = plan["populations"], plan["regression"]
    varying = "every coefficient, uncorrelated" if model["varying"] == "all" else "the intercept only"
    sentences.append(
        f"The difference was {second} less {first}, in the stay regression "
        f"({labels.subset(model['subset']).lower()}) {'with' if model['controls'] else 'without'} the "
        f"control predictors. What differed between participants: {varying}."
    )
    measure = f"the difference in {labels.term(plan['term'], capital=False)}"
    difference = {"question": "contrast-precision", "measure": measure, "in_each_group": True}
    return {**difference, "description": sentences}


def _run_files(plan: Stored, identity: str) -> RunFiles:
    question = {name: value for name, value in plan.items() if name not in SHARED}
    groups = [{name: population} for name, population in plan["populations"].items()]
    sources = [LEARNING_SOURCE]
    if plan["kind"] == "precision":
        groups, sources = [plan["populations"]], [REGRESSION_SOURCE]
    elif plan["kind"] == "models":
        question["candidates"] = [population["agent"] for population in plan["populations"].values()]
        sources = [LEARNING_SOURCE] * len(groups)
    repetitions = range(min(plan["repetitions"], MAX_REPETITIONS))
    files: RunFiles = {}
    for run in product(range(len(groups)), plan["participants"], plan["trials"], repetitions):
        group, participants, trials, repetition = run
        settings: Stored = {"populations": groups[group], "task": {**plan["task"], "trials": trials}}
        settings |= {"participants": participants, "repetition": repetition, "seed": plan["seed"]}
        keys = [digest_of(question, settings, list(groups[group]), sources, cmdstan) for cmdstan in CMDSTANS]
        files[identity, run] = [f"runs/{key}.json" for key in keys]
    return files


def upgrade(content: Stored) -> tuple[Stored, RunFiles]:
    plan = content["plan"]
    today = {**plan, "populations": {name: _population(each) for name, each in plan["populations"].items()}}
    if "regression" in plan:
        # Simulated agents have no covariates, so a plan that named one could never run.
        today["regression"] = model_settings({**plan["regression"], "covariate": None})
    identity, heading = f"format-1-{digest_of(plan)}", _heading(plan)
    fields = {"name": content["name"], "plan": today, "versions": {identity: heading}, "notes": _notes(plan)}
    return fields, _run_files(plan, identity)
