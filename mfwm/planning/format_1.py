"""Brings a plan of format 1 up to date, and keeps its finished runs as earlier results."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.agents.task import Task
from mfwm.analysis.planned import Heading
from mfwm.planning import runs
from mfwm.planning.plans import MAX_RUNS, Run
from mfwm.rules import rule_named
from mfwm.settings import digest_of
from mfwm.store.format_1 import model_settings

Stored = dict[str, Any]

# A run's file was named after these: the digests of the two Stan programs, and the CmdStan that ran it.
REGRESSION_SOURCE = "e7d1687cd02140aa06ebe73023bba1a3"
LEARNING_SOURCE = "41156c39665b0fc9faef1d66d4e5f17d"
CMDSTANS = ("2.39.0", "2.38.0", "2.37.0", "2.40.0")
BETA = 5.0  # its default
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
        values[name], sds[name] = (
            round(float(link.natural(unbounded.mean())), 3),
            round(float(np.std(unbounded)), 3),
        )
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


def _heading(plan: Stored) -> Heading:
    """In the terms of format 1, since its runs were made in them."""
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
        return Heading(question="parameter-recovery", description=tuple(sentences))
    if plan["kind"] == "models":
        accounts = [population["agent"] for population in plan["populations"].values()]
        return Heading(question="model-recovery", accounts=tuple(accounts), description=tuple(sentences))
    (first, second), model = plan["populations"], plan["regression"]
    varying = "every coefficient, uncorrelated" if model["varying"] == "all" else "the intercept only"
    sentences.append(
        f"The difference was {second} less {first}, in the stay regression "
        f"({labels.subset(model['subset']).lower()}) {'with' if model['controls'] else 'without'} the "
        f"control predictors. What differed between participants: {varying}."
    )
    measure = f"the difference in {labels.term(plan['term'], capital=False)}"
    return Heading(
        question="contrast-precision", measure=measure, in_each_group=True, description=tuple(sentences)
    )


def _copy_runs(plan: Stored, identity: str) -> None:
    question = {name: value for name, value in plan.items() if name not in SHARED}
    groups = [{name: population} for name, population in plan["populations"].items()]
    sources = [LEARNING_SOURCE]
    if plan["kind"] == "precision":
        groups, sources = [plan["populations"]], [REGRESSION_SOURCE]
    elif plan["kind"] == "models":
        question["candidates"] = [population["agent"] for population in plan["populations"].values()]
        sources = [LEARNING_SOURCE] * len(groups)
    repetitions = range(min(plan["repetitions"], MAX_RUNS))
    for run in map(Run._make, product(range(len(groups)), plan["participants"], plan["trials"], repetitions)):
        settings = {
            "populations": groups[run.group],
            "task": {**plan["task"], "trials": run.trials},
            "participants": run.participants,
            "repetition": run.repetition,
            "seed": plan["seed"],
        }
        for cmdstan in CMDSTANS:
            key = digest_of(question, settings, list(groups[run.group]), sources, cmdstan)
            if result := runs.read(runs.root() / "runs" / f"{key}.json"):
                runs.write(runs.file(identity, run), result)
                break


def migrated(content: Stored) -> Stored:
    """The fields of a SavedPlan."""
    plan = content["plan"]
    today = {**plan, "populations": {name: _population(each) for name, each in plan["populations"].items()}}
    if "regression" in plan:
        # Simulated agents have no covariates, so a plan that named one could never run.
        today["regression"] = model_settings({**plan["regression"], "covariate": None})
    identity, heading = f"format-1-{digest_of(plan)}", _heading(plan)
    _copy_runs(plan, identity)
    return {"name": content["name"], "plan": today, "versions": {identity: heading}, "notes": _notes(plan)}
