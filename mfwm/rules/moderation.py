"""Lets moderators shift a rule's parameters trial by trial: logit w(t) = logit w + w_x_stake · code(t)."""

from functools import lru_cache

from mfwm.errors import InputError, listed
from mfwm.rules.parameters import IDENTITY, Parameter, Prior, Shift
from mfwm.rules.rule import Rule

# What a moderator shifts unless the user says otherwise: the first of these that the rule has.
USUALLY_ON = [("w",), ("beta_mb", "beta_mf"), ("beta",)]


def usually_on(rule: type[Rule]) -> tuple[str, ...]:
    own = rule.parameters_for(second_choice=False)
    return next((names for names in USUALLY_ON if own.keys() >= set(names)), ())


def _shift(parameter: Parameter, effect: str, place: int) -> Shift:
    between = parameter.prior.between  # as for a covariate's effect
    scale = "" if parameter.link is IDENTITY else f", on the {parameter.link.name} scale"
    return Shift(
        f"{parameter.name}_x_{effect}",
        f"{parameter.label} × {effect}",
        f"How far {effect} shifts {parameter.name}{scale}.",
        default=0.0,
        link=IDENTITY,
        prior=Prior(0, between, between),
        slider=(-3.0 * between, 3.0 * between),
        spread=parameter.spread / 2,
        of=parameter,
        effect=place,
    )


@lru_cache(maxsize=64)
def moderated(
    rule: type[Rule],
    second_choice: bool,
    moderators: tuple[str, ...],
    effects: tuple[str, ...],
    on: tuple[str, ...],
) -> type[Rule]:
    """With a slope for each of the `effects` on each parameter in `on`, or else on the usual ones."""
    if not moderators:
        return rule
    own, on = rule.parameters_for(second_choice), on or usually_on(rule)
    if not on or not own.keys() >= set(on):
        raise InputError(
            f"Say which parameters of {rule.name} the moderator shifts (--on). Choose from: "
            f"{listed(own, 20)}."
        )
    shifts = tuple(_shift(own[name], effect, place) for place, effect in enumerate(effects) for name in on)
    return type(rule.__name__, (rule,), {"moderators": moderators, "shifts": shifts})
