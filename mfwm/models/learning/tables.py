"""A learning model's draws as tidy tables."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mfwm.arrays import Floats, Ints
from mfwm.models.design import Design
from mfwm.models.learning.priors import Hierarchy
from mfwm.models.model import Draws, draws_table, participant_draws, summary, with_contrasts
from mfwm.rules.parameters import LOGIT, Shift
from mfwm.trials.table import NO_CONDITION


def mean_rate(mu: Floats, sd: Floats) -> Floats:
    """The mean of a logit-normal variable, by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    return expit(mu[..., None] + sd[..., None] * nodes) @ (weights / weights.sum())


def _group_quantities(
    draws: Draws, groups: Design, hierarchy: Hierarchy
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Those of each condition, as (chain, draw, condition), and those that all share, as (chain, draw)."""
    own, shared = {}, {}
    for k, parameter in enumerate(hierarchy.betas):
        own[f"{parameter.name}_mean"] = expit(draws["logit_mean"][..., k, None])
        shared[f"{parameter.name}_concentration"] = np.exp(draws["log_concentration"][..., k])
    group = draws["group"].reshape(*draws["group"].shape[:2], len(groups.conditions), len(groups.effects), -1)
    for k, parameter in enumerate(hierarchy.normals):
        linked = parameter.link.prefix + parameter.name
        sd = shared[f"{linked}_sd"] = np.abs(draws["sigma"][..., k])
        if groups.paired:
            shared[f"{linked}_sd_within"] = np.abs(draws["tau"][..., k])
            sd = np.hypot(sd, draws["tau"][..., k])
        if parameter.link is LOGIT:
            own[f"{parameter.name}_mean"] = mean_rate(group[..., 0, k], sd[..., None])
        own[parameter.name if isinstance(parameter, Shift) else f"{linked}_mean"] = group[..., 0, k]
    for number, effect in enumerate(groups.effects[1:], start=1):
        for k, parameter in enumerate(hierarchy.normals):
            own[effect.on(parameter.name)] = group[..., number, k]
    return own, shared


def group_tables(draws: Draws, groups: Design, hierarchy: Hierarchy) -> dict[str, pd.DataFrame]:
    """The summary has condition, parameter and contrast. A covariate's effect is on the link's scale."""
    own, shared = _group_quantities(draws, groups, hierarchy)
    conditions, by_condition = with_contrasts(groups.conditions, np.stack(list(own.values()), axis=3))
    rows = [
        (condition, name, number >= len(groups.conditions))
        for number, condition in enumerate(conditions)
        for name in own
    ]
    rows += [(NO_CONDITION, name, False) for name in shared]
    flat = by_condition.reshape(*by_condition.shape[:2], -1)
    every = np.concatenate([flat, np.stack(list(shared.values()), axis=2)], axis=2)
    table = summary(pd.DataFrame(rows, columns=["condition", "parameter", "contrast"]), every)
    return {"summary": table.assign(p_positive=(every > 0).mean(axis=(0, 1))), "draws": draws_table(every)}


def participant_table(own: Floats, groups: Design, hierarchy: Hierarchy) -> pd.DataFrame:
    """Each unit's estimates on the parameters' own scales, from (chain, draw, unit, parameter)."""
    parts = []
    for k, parameter in enumerate(hierarchy.parameters):
        values = parameter.link.natural(own[..., k].astype(float))
        table = summary(groups.units.assign(parameter=parameter.name), values)
        parts.append(table.assign(median=np.median(values, axis=(0, 1))))
    return pd.concat(parts, ignore_index=True)


def own_draws(own: Floats, groups: Design, hierarchy: Hierarchy) -> pd.DataFrame:
    """The `participant_draws` of each unit and parameter, on the parameters' own scales."""
    parts = [
        participant_draws(groups.units.assign(name=each.name), each.link.natural(own[..., k]), own.shape[3])
        for k, each in enumerate(hierarchy.parameters)
    ]
    return pd.concat(parts, ignore_index=True)


def evenly_spaced(draws: Floats, count: int) -> Floats:
    """From (chain, draw, ...) to (`count` or fewer draws, ...)."""
    flat = draws.reshape(-1, *draws.shape[2:])
    return flat[np.linspace(0, len(flat), min(count, len(flat)), endpoint=False).astype(int)]


def spaced_draws(own: Floats, hierarchy: Hierarchy, unit: Ints, count: int) -> dict[str, Floats]:
    """Each parameter as (sequences, draws), from draws that lie evenly apart. NaN where the unit is -1."""
    some, values = evenly_spaced(own, count), {}
    for k, parameter in enumerate(hierarchy.parameters):
        values[parameter.name] = parameter.link.natural(some[:, unit, k].T.astype(float, order="C"))
        values[parameter.name][unit < 0] = np.nan
    return values
