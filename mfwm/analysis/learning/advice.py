"""What to do about a learning model that failed its diagnostics, or that lacks a bias which people have."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from mfwm import labels
from mfwm.agents.fitted import own_medians
from mfwm.agents.values import trial_values
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.request import MAX_RHAT, MIN_ESS, Fit
from mfwm.rules import adapted, rule_labels
from mfwm.rules.finding import has_stickiness
from mfwm.tasks.form import plus_or_minus
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import sequences

HABITS = ("stickiness", "bias")
MOST_NAMED = 3  # parameters
EVIDENT = 0.001  # the chance of preferences as uneven as the participants', if nobody had a bias
# These have one rate for both stages. A first-stage rate of its own is what real choices pin down least.
SIMPLER = {
    "hybrid": "two-weight+bias",
    "model-free": "two-weight+bias",
    "transition-dependent": "model-based+stickiness+bias",
}


def disagreement(fit: Fit) -> str:
    rows = fit.tables["summary"].query("not contrast").sort_values("rhat", ascending=False)
    worst = rows[~(rows["rhat"] <= MAX_RHAT) | (rows[["ess_bulk", "ess_tail"]] < MIN_ESS).any(axis=1)]
    if worst.empty:
        return "The chains agree, but the sampler could not follow every part of the posterior."
    named = [f"“{fit.model.label(name)}”" for name in worst["parameter"].unique()[:MOST_NAMED]]
    trouble = "move too slowly through" if fit.diagnostics.rhat <= MAX_RHAT else "disagree on"
    return f"The chains {trouble} {labels.joined(named)}."


def nearest(fit: Fit, data: DataSet) -> str | None:
    """The account that is most like this one, and likely to pass. None if there is no simpler one."""
    rule, *modifiers = fit.model.rule_name.split("+")
    # Without a term for a habit, a tiny rate with a huge beta stands in for it, as a second mode.
    if lacking := [name for name in HABITS if name not in fit.quantities]:
        return "+".join([rule, *modifiers, *lacking])
    try:
        is_sticky = has_stickiness(rule)
    except InputError:  # its file stayed with a study's author
        return None
    habits_only = f"{rule}+bias" if is_sticky else f"{rule}+stickiness+bias"
    for simpler in filter(None, [habits_only, SIMPLER.get(rule)]):
        if set(adapted(simpler, data.task).split("+")) != {rule, *modifiers}:
            return adapted(simpler, data.task)
    return None


def after_failure(fit: Fit, data: DataSet, tried: Collection[str] = ()) -> str:
    """Accounts that were `tried` beside it, and failed too, are not suggested."""
    if (other := nearest(fit, data)) and other not in tried:
        return f"{disagreement(fit)} The nearest account that is likely to pass is {other}."
    return f"{disagreement(fit)} Another seed may pass if it missed narrowly. Otherwise it needs more data."


@lru_cache(maxsize=8)
def lacks_a_bias(fit: Fit, data: DataSet) -> bool:
    """A score test.

    Each participant's choices of one aim, less the fitted model's, should be about normal.
    """
    if "bias" in fit.quantities or not isinstance(fit.model, Learning):
        return False
    try:
        rule = fit.model.rule(data)
    except InputError:  # its file stayed with a study's author
        return False
    values = trial_values(data, rule, own_medians(fit.tables["participants"], sequences(data)))
    chance = values.loc[~data.trials["missed"].to_numpy(), "choice_probability"].to_numpy(float)
    trials = pd.DataFrame(
        {
            "excess": plus_or_minus(data.task.aim(data.events)) * (1 - chance),
            "variance": chance * (1 - chance),
        }
    )
    counted = data.is_scored & ~data.flagged("forced") & np.isfinite(chance)
    people = trials[counted].groupby(data.completed["participant"].array[counted]).sum()
    return bool(chdtrc(len(people), (people["excess"] ** 2 / (people["variance"] + 1e-9)).sum()) < EVIDENT)


def on_bias(fits: list[Fit], data: DataSet) -> list[str]:
    names = [fit.model.rule_name for fit in fits if lacks_a_bias(fit, data)]
    sentence = (
        "Participants clearly have steady preferences for one aim, and there is no term for that in "
        f"{labels.joined(f'“{rule_labels.model(name)}”' for name in names)}. Leaving it out can distort "
        f"the other estimates, such as w. Use {labels.joined(f'{name}+bias' for name in names)}."
    )
    return [sentence] if names else []
