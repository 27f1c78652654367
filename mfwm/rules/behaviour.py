"""Shows a rule made-up trials, to try it out and to tell one version of it from another."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mfwm.rules.trial import FACTS, NUMBERS, Situation, Trial

if TYPE_CHECKING:
    from mfwm.rules.rule import Rule

AGENTS = 64
STATES = 2


def made_up_trial(rng: np.random.Generator, graded: bool = False) -> Trial:
    # What only some tasks have is drawn apart, so that adding to it changes no rule's fingerprint.
    apart = rng.spawn(1)[0]
    seen: dict[str, Any] = {
        field.name: (apart if field.kw_only else rng).random(AGENTS) < 0.5
        for field in fields(Trial)
        if field.name in FACTS
    }
    seen.update({name: 1.0 * seen[name] for name in NUMBERS}, common_probability=np.full(AGENTS, 0.7))
    return replace(Trial(**seen), reward=apart.random(AGENTS)) if graded else Trial(**seen)


def fingerprint(rule: "type[Rule]", graded: bool = False, turned_round: tuple[str, ...] = ()) -> list[str]:
    """Totals of its logits on fixed trials. They change with what it does, and not with how it is worded.

    The trials stay the same, but the rule is told the opposite of each fact in `turned_round`.
    """
    rng, totals = np.random.default_rng(1), []
    for second_choice in (False, True):
        declared = sorted(rule.parameters_for(second_choice).items())
        p = {name: each.link.natural(4 * rng.random(AGENTS) - 2) for name, each in declared}
        learner, total = rule(STATES, second_choice), 0.0
        with np.errstate(all="ignore"):
            for _ in range(20):
                trial = made_up_trial(rng, graded)
                trial = replace(trial, **{name: ~getattr(trial, name) for name in turned_round})
                total += np.nansum(rng.random(AGENTS) * learner.logit(p, Situation.of(trial)))
                if second_choice:
                    total += np.nansum(rng.random(AGENTS) * learner.second_logit(p, trial.final))
                learner.learn(p, trial)
        totals.append(f"{total:.7g}")  # rounded, since processors differ in the last digits
    return totals
