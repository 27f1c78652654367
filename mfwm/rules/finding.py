"""Finds rules by name: mfwm's own, a researcher's, and any of them with modifiers.

A name is only ever looked up. The only files that are run are those in the rules folder and those that
MFWM_RULES names, so nothing that is uploaded or comes in a study file can be.
"""

import ast
import copy
import importlib
import os
import pkgutil
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from mfwm import paths
from mfwm.errors import InputError, listed
from mfwm.rules import library
from mfwm.rules.mistakes import explained, time_limit
from mfwm.rules.modifiers import MODIFIERS, VIEWS, ChoiceTrace, KeyStickiness, LearntTransitions, Stickiness
from mfwm.rules.rule import Rule
from mfwm.tasks.form import TaskForm

NAMED_FILES = "MFWM_RULES"  # paths, separated as in PATH; workers inherit it
FIRST = ["model-free", "model-based", "hybrid", "two-weight"]  # in lists; the others follow by name


def folder() -> Path:
    return paths.home() / "rules"


def _defined_in(namespace: dict[str, Any]) -> list[type[Rule]]:
    return [
        value
        for value in namespace.values()
        if isinstance(value, type)
        and issubclass(value, Rule)
        and value.__module__ == namespace["__name__"]
        and "name" in vars(value)
    ]


@cache
def built_in() -> dict[str, type[Rule]]:
    modules = [f"{library.__name__}.{module.name}" for module in pkgutil.iter_modules(library.__path__)]
    found = {rule.name: rule for name in modules for rule in _defined_in(vars(importlib.import_module(name)))}
    return {name: found[name] for name in [*FIRST, *sorted(found)]}


class _NeverInPlace(ast.NodeTransformer):
    """Reads `a += b` as `a = a + b`. On arrays, the first would also change every other name for `a`."""

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.Assign:
        old = copy.deepcopy(node.target)
        old.ctx = ast.Load()
        return ast.copy_location(ast.Assign([node.target], ast.BinOp(old, node.op, node.value)), node)


def _run(file: Path, content: bytes) -> list[type[Rule]]:
    from mfwm.rules.trying import try_out  # it needs SymPy, which is slow to import

    namespace: dict[str, Any] = {"__name__": "own_rule", "__file__": str(file)}
    with explained([file]):
        program = ast.fix_missing_locations(_NeverInPlace().visit(ast.parse(content, str(file))))
        exec(compile(program, file, "exec"), namespace)
    if not (rules := _defined_in(namespace)):
        raise InputError(f"{file} defines no rule. It needs a subclass of mfwm.rules.Rule that has a name.")
    for rule in rules:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", str(rule.name)):
            raise InputError(f"{file}: the name {rule.name!r} should be small letters, digits and hyphens.")
        if rule.name in built_in() or rule.name in VIEWS:
            raise InputError(f"{file}: mfwm already has {rule.name!r}. Give your rule another name.")
        rule.files = {file: "\n".join(content.decode(errors="replace").splitlines())}
        rule.label = vars(rule).get("label", rule.name)
        try_out(rule)
    return rules


@lru_cache(maxsize=64)
def _rules_or_refusal(file: Path, content: bytes) -> list[type[Rule]] | str:
    """A refusal is remembered too, since one for an endless loop takes a while."""
    try:
        with time_limit(file):
            return _run(file, content)
    except InputError as error:
        return str(error)


def _read(file: Path) -> list[type[Rule]]:
    try:
        found = _rules_or_refusal(file, file.read_bytes())
    except OSError as error:
        raise InputError(f"The rule file {file} can't be read ({error.strerror}).") from None
    if isinstance(found, str):
        raise InputError(found)
    return found


def use_file(file: Path | str) -> list[str]:
    """Makes a file's rules known to this process and to the workers that it starts. Returns their names."""
    file = Path(file).resolve()
    names = [rule.name for rule in _read(file)]
    os.environ[NAMED_FILES] = os.pathsep.join(filter(None, [os.environ.get(NAMED_FILES), str(file)]))
    return names


def own_rules() -> tuple[dict[str, type[Rule]], list[str]]:
    """The researcher's rules, and what is wrong with the files that give none. A named file wins."""
    named = [Path(name) for name in os.environ.get(NAMED_FILES, "").split(os.pathsep) if name]
    found: dict[str, type[Rule]] = {}
    wrong = []
    for file in dict.fromkeys([*sorted(folder().glob("*.py")), *named]):
        try:
            for rule in _read(file):
                if rule.name in found and file not in named:
                    raise InputError(f"{file}: {listed(found[rule.name].files)} already has {rule.name!r}.")
                found[rule.name] = rule
        except InputError as error:
            wrong.append(str(error))
    return found, wrong


def problems() -> list[str]:
    """A message for each of the researcher's files that can't be used."""
    return own_rules()[1]


def names_for(task: TaskForm) -> list[str]:
    """The rules that make sense on the task. Each can take modifiers, and may need to be `adapted`."""
    names = [*built_in(), *VIEWS, *own_rules()[0]]
    return [name for name in names if not _makes_no_sense(rule_named(name), task)]


def _base(name: str) -> type[Rule]:
    if name in built_in():
        return built_in()[name]
    own, wrong = own_rules()
    if name not in own:
        known = listed([*built_in(), *VIEWS, *own], most=30)
        raise InputError(" ".join([*wrong, f"There is no learning rule {name!r}. Choose from: {known}."]))
    return own[name]


@lru_cache(maxsize=256)
def _modified(rule: type[Rule], modifier: type[Rule], name: str) -> type[Rule]:
    described = {
        "__module__": "modified_rule",
        "name": name,
        "label": f"{rule.label}, {modifier.label}"
        if modifier.name in VIEWS
        else f"{rule.label} + {modifier.label}",
        "belief": f"{rule.belief} {modifier.belief}",
        "equations": (*rule.equations, *modifier.equations),
        "parameters": (*rule.parameters, *modifier.parameters),
        "files": rule.files,
    }
    return type(rule.__name__, (modifier, rule), described)


def rule_named(name: str, task: TaskForm | None = None) -> type[Rule]:
    """The rule for a name such as model-based+stickiness. With a task, it must suit that."""
    first, *modifiers = name.split("+")
    if first in VIEWS:
        first, modifiers = "model-free", [first, *modifiers]
    rule = _base(first)
    if unknown := [each for each in modifiers if each not in MODIFIERS]:
        raise InputError(f"There is no modifier {unknown[0]!r}. Choose from: {listed(MODIFIERS)}.")
    if sum(each in VIEWS for each in modifiers) > 1:
        raise InputError(f"{name!r} has two views of the state. Choose one of: {listed(VIEWS)}.")
    if ChoiceTrace.name in modifiers:  # it changes what stickiness sees, so it needs that, and comes after it
        modifiers = [
            *(each for each in modifiers if each != ChoiceTrace.name),
            Stickiness.name,
            ChoiceTrace.name,
        ]
    for modifier in (MODIFIERS[each] for each in dict.fromkeys(modifiers)):
        if not _is_built_into(rule, modifier):
            rule = _modified(rule, modifier, name)
    if task and (cause := _unsuited(rule, _base(first), task)):
        raise InputError(f"The rule {name!r} {cause}")
    return rule


def _is_built_into(rule: type[Rule], modifier: type[Rule]) -> bool:
    """As the hybrid has its stickiness."""
    return any(each.name in rule.parameters_for(second_choice=True) for each in modifier.parameters)


def _makes_no_sense(rule: type[Rule], task: TaskForm) -> str:
    if rule.needs_rare_transitions and task.certain:
        return "needs rare transitions"
    return rule.unsuited(list(task.initial_states))


def _unsuited(rule: type[Rule], base: type[Rule], task: TaskForm) -> str:
    if cause := _makes_no_sense(rule, task):
        return f"{cause}. On this task choose from: {listed(names_for(task), 30)}."
    if issubclass(rule, KeyStickiness) and not task.keys:
        return "needs the key of every first choice, which this task doesn't give. Add a column `key`."
    if issubclass(rule, LearntTransitions) and not base.plans():
        return f"doesn't plan, so it has no use for learnt transitions. Leave out +{LearntTransitions.name}."
    if issubclass(rule, LearntTransitions) and rule_named(f"{base.name}+{LearntTransitions.name}").plans():
        return "reads the true transitions, so it can't learn them. Have it plan with trial.reach."
    if task.reverses and base.plans() and not issubclass(rule, LearntTransitions):
        return (
            "plans with transitions that it is told. These transitions reverse, and no learner could know "
            f"when. Use {rule.name}+{LearntTransitions.name}."
        )
    return ""


def modifiers_for(name: str, task: TaskForm) -> list[str]:
    """Those that would change the rule, once it is `adapted`, and that make sense on the task."""
    found, name = [], adapted(name, task)
    for modifier in MODIFIERS.values():
        with suppress(InputError):
            rule_named(f"{name}+{modifier.name}", task)
            if not _is_built_into(rule_named(name), modifier):
                found.append(modifier.name)
    return found


def adapted(name: str, task: TaskForm) -> str:
    """Where transitions reverse, an account that plans must learn them."""
    first, *modifiers = name.split("+")
    with suppress(InputError):  # a study file can name a rule that isn't on this machine
        if task.reverses and LearntTransitions.name not in modifiers and rule_named(first).plans():
            return f"{name}+{LearntTransitions.name}"
    return name


def has_stickiness(name: str) -> bool:
    return "stickiness" in rule_named(name).parameters_for(second_choice=True)
