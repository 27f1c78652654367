"""Finished runs on disk. Those that answer one question share a folder, whatever plan asked for them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from mfwm import paths
from mfwm.engine import programs
from mfwm.planning.plans import PLAN, AnyPlan, Run
from mfwm.rules import rule_named
from mfwm.settings import digest_of
from mfwm.store import archive

Result = dict[str, Any]  # "rows" from Plan.carry_out, and the "seconds" that they took
SIZES = {
    "participants": True,
    "trials": True,
    "repetitions": True,
    "task": {"trials"},
}  # these only choose runs


def root() -> Path:
    return paths.home() / "plans"


def folder(identity: str) -> Path:
    return root() / "runs" / identity


def file(identity: str, run: Run) -> Path:
    return folder(identity) / f"{'-'.join(map(str, run))}.json"


def identity_of(plan: AnyPlan) -> str:
    """Names all that a run's result depends on, beside its size and number. It checks the plan too."""
    rules = [rule_named(population.agent).digest() for population in plan.populations.values()]
    return _identity(plan.model_dump_json(), tuple(rules))


@lru_cache(maxsize=64)
def _identity(plan_json: str, rules: tuple[str, ...]) -> str:
    """The simulator is known by what it makes of a small study, so only a change in its behaviour counts."""
    plan = PLAN.validate_json(plan_json)
    plan.check()
    probes = [plan.simulated(Run(group, 10, 100, 0)) for group in range(len(plan.groups))]
    simulator = [(data.digest, truth.round(6).to_json(orient="values"), seed) for data, truth, seed in probes]
    models = [
        (model.definition(probes[0][0]), programs.source_digest(model.program)) for model in plan.models()
    ]
    settings = plan.model_dump(exclude=SIZES, exclude_defaults=True)  # type: ignore[arg-type]
    # As a list, since the order of the conditions sets a difference's sign.
    settings["populations"] = [
        population.written_out(plan.task).model_dump(exclude_defaults=True)
        for population in plan.populations.values()
    ]
    return digest_of(plan.kind, settings, rules, simulator, models)


def write(path: Path, content: Mapping[str, Any]) -> None:
    archive.write_whole(path, json.dumps({"format": archive.FORMAT, **content}).encode())


@lru_cache(maxsize=40_000)
def _result(path: Path, written: int) -> Result:
    content = json.loads(path.read_bytes())
    if archive.is_newer(content["format"]) or not all("passed" in row for row in content["rows"]):
        raise ValueError("not a run that this version can read")
    return {"rows": content["rows"], "seconds": float(content["seconds"])}


def read(path: Path) -> Result | None:
    """A damaged run counts as absent, so it is run again."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return _result(path, path.stat().st_mtime_ns)
    return None


def finished(identity: str) -> dict[Run, Result]:
    found = {}
    for path in folder(identity).glob("*.json"):
        with suppress(ValueError, TypeError):  # not one of our names
            if result := read(path):
                found[Run(*map(int, path.stem.split("-")))] = result
    return found


def rows_of(results: Mapping[Run, Result], wanted: Iterable[Run]) -> pd.DataFrame:
    rows = []
    for run in wanted:
        if run in results:
            rows += [{**run._asdict(), **row} for row in results[run]["rows"]]
    return pd.DataFrame(rows)
