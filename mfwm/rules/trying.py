"""Tries a researcher's rule when its file is read, so that a mistake shows at once and not in a fit."""

import inspect
from typing import Any

import numpy as np

from mfwm.errors import InputError
from mfwm.rules.behaviour import AGENTS, STATES, made_up_trial
from mfwm.rules.mistakes import explained
from mfwm.rules.parameters import Parameter
from mfwm.rules.rule import Rule
from mfwm.rules.tracing import traced
from mfwm.rules.trial import Situation

TRIALS = 5


def _refusal(rule: type[Rule], cause: str, method: Any = None) -> InputError:
    file, line = next(iter(rule.files)), ""
    if inspect.isfunction(method) and method.__code__.co_filename == str(file):
        line = f", line {method.__code__.co_firstlineno}"
    return InputError(f"{file}{line}: {cause}.")


def _play(rule: type[Rule], second_choice: bool) -> None:
    rng = np.random.default_rng(1)
    p = {name: np.full(AGENTS, each.default) for name, each in rule.parameters_for(second_choice).items()}
    with explained(rule.files):
        learner = rule(STATES, second_choice)
    for _ in range(TRIALS):
        trial, before = made_up_trial(rng), dict(vars(learner))
        with explained(rule.files), np.errstate(all="ignore"):
            logit = learner.logit(p, Situation.of(trial))
            learner.learn(p, trial)
        if logit is None or not np.isfinite(logit).all():
            raise _refusal(rule, "logit must return a finite number at the default parameters", rule.logit)
        if changed := [name for name, value in vars(learner).items() if before.get(name) is not value]:
            cause = (
                f"self.{changed[0]} is assigned in a trial. Keep what is learnt in a Table made in start()"
            )
            raise _refusal(rule, cause, rule.learn)


def try_out(rule: type[Rule]) -> None:
    parameters = getattr(rule, "parameters", None)
    if not isinstance(parameters, tuple | list) or not all(
        isinstance(each, Parameter) for each in parameters
    ):
        raise _refusal(rule, f"{rule.name} needs `parameters`, a list made with rate, temperature and weight")
    if len({each.name for each in parameters}) < len(parameters):
        raise _refusal(rule, f"two of {rule.name}'s parameters have the same name")
    for second_choice in (False, True):
        _play(rule, second_choice)
        traced(rule, STATES, second_choice)
    with explained(rule.files):
        rule.digest()
