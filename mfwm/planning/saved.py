"""The user's named plans. Each remembers what it has been, so no change or upgrade hides a run."""

import json
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from mfwm import labels
from mfwm.analysis.simulated.planned import Heading, Planned
from mfwm.errors import ChangedError, InputError
from mfwm.planning import running, runs, summaries
from mfwm.planning.plans import AnyPlan, Run
from mfwm.rules import rule_labels
from mfwm.settings import Settings, digest_of
from mfwm.store import archive, formats

MAX_NAME = 80
Identifier = Annotated[str, StringConstraints(pattern=r"^[0-9a-z-]+$")]  # it becomes part of a path
KINDS = {
    "precision": "Difference",
    "slope": "Slope",
    "parameters": "Parameter recovery",
    "models": "Model recovery",
}


class NewerError(Exception):
    """The file is sound, but of a later format."""


class SavedPlan(Settings):
    id: Identifier
    name: str = Field(min_length=1, max_length=MAX_NAME + 10)  # with room for a number
    created: float
    plan: AnyPlan = Field(discriminator="kind")
    versions: dict[Identifier, Heading] = Field(default_factory=dict)  # by identity, the oldest first
    notes: tuple[str, ...] = ()  # what an upgrade changed in it

    @property
    def revision(self) -> str:
        return digest_of(self.name, self.plan.model_dump(mode="json"))[:8]

    @property
    def file(self) -> Path:
        return runs.root() / f"{self.id}.json"


def _write(saved: SavedPlan) -> SavedPlan:
    runs.write(saved.file, saved.model_dump(mode="json"))
    return saved


def _read(file: Path) -> SavedPlan:
    content = json.loads(file.read_bytes())
    written_as = content.pop("format")
    if archive.is_newer(written_as):
        raise NewerError
    if not (upgrade := formats.plan_upgrade(content, written_as)):
        return SavedPlan.checked(**{**content, "id": file.stem})
    fields, run_files = upgrade
    saved = SavedPlan.checked(id=file.stem, created=file.stat().st_mtime, **fields)
    for (identity, run), names in run_files.items():
        if found := [result for name in names if (result := runs.read(runs.root() / name))]:
            runs.write(runs.file(identity, Run(*run)), found[0])
    return _write(saved)


def listing() -> tuple[list[SavedPlan], dict[Path, str]]:
    """The plans, the newest first, and what is wrong with each file that holds none."""
    found, unreadable = [], {}
    for file in sorted(runs.root().glob("*.json")):
        try:
            found.append(_read(file))
        except NewerError:
            unreadable[file] = "it was written by a newer mfwm"
        except (InputError, OSError, ValueError, LookupError, TypeError, AttributeError):
            unreadable[file] = "it is damaged"
    return sorted(found, key=lambda saved: -saved.created), unreadable


def find(id_or_name: str) -> SavedPlan | None:
    return next((saved for saved in listing()[0] if id_or_name in (saved.id, saved.name)), None)


def usual_name(plan: AnyPlan) -> str:
    agents = dict.fromkeys(rule_labels.model(population.agent) for population in plan.populations.values())
    kind = (
        "Paired difference" if plan.kind == "precision" and plan.correlation is not None else KINDS[plan.kind]
    )
    return f"{kind}, {len(agents)} accounts" if plan.kind == "models" else f"{kind}: {labels.joined(agents)}"


def _free_name(name: str, others: list[SavedPlan]) -> str:
    taken, free, number = {saved.name for saved in others}, name, 1
    while free in taken:
        number += 1
        free = f"{name} ({number})"
    return free


def _refuse_if_changed(saved: SavedPlan, began_from: str = "") -> None:
    latest = find(saved.id)
    if latest is None or latest.revision != (began_from or saved.revision):
        raise ChangedError


def rename(saved: SavedPlan, name: str) -> SavedPlan:
    """It needs no rule file, and changes nothing else."""
    _refuse_if_changed(saved)
    if not (name := " ".join(name.split())[:MAX_NAME]):
        raise InputError("A plan needs a name.")
    return _write(saved.but(name=_free_name(name, [each for each in listing()[0] if each.id != saved.id])))


def save(
    plan: AnyPlan, name: str = "", replacing: SavedPlan | None = None, began_from: str = ""
) -> SavedPlan:
    """As a new plan, or in another's place. An equal plan that is already there is not saved twice.

    `began_from` is the revision of that other plan from which the change was made.
    """
    identity, name = running.steps(plan)[0].identity, " ".join(name.split())[:MAX_NAME]
    known = listing()[0]
    if replacing:
        _refuse_if_changed(replacing, began_from)
    else:
        same = [each for each in known if each.plan.model_dump_json() == plan.model_dump_json()]
        replacing = next((each for each in same if name in ("", each.name)), None)
    base = replacing or SavedPlan(
        id=uuid.uuid4().hex[:12], name=usual_name(plan)[:MAX_NAME], created=time.time(), plan=plan
    )
    name = _free_name(name or base.name, [each for each in known if each.id != base.id])
    versions, notes = {**base.versions, identity: plan.heading()}, base.notes if plan == base.plan else ()
    return _write(base.but(name=name, plan=plan, versions=versions, notes=notes))


def earlier(saved: SavedPlan) -> list[Planned]:
    """Results from before the plan, its rules or mfwm changed, the latest first."""
    today = ""
    with suppress(InputError):  # such as a rule whose file has gone
        today = runs.identity_of(saved.plan)
    found = []
    for identity, heading in reversed(saved.versions.items()):
        if identity != today and (results := runs.finished(identity)):
            rows = runs.rows_of(results, sorted(results))
            found.append(summaries.planned(f"{saved.name} (earlier results)", heading, rows))
    return found


def delete(saved: SavedPlan) -> None:
    """With its runs, finished or not, except those that another plan shares."""
    shared = {identity for other in listing()[0] if other.id != saved.id for identity in other.versions}
    for identity in set(saved.versions) - shared:
        running.queue.cancel(job for job in running.queue.active() if job.work.key.startswith(identity))
        shutil.rmtree(runs.folder(identity), ignore_errors=True)
    saved.file.unlink(missing_ok=True)
