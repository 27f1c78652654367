"""What a data set holds, for checking that it was understood."""

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule, stay_counts
from mfwm.trials.table import SEQUENCE, aims, codes, names


def by_condition(data: DataSet) -> pd.DataFrame:
    """Skipped first trials have a column of their own, and count in no other."""
    trials, counts = data.trials, ~data.is_skipped
    each = pd.DataFrame(
        {
            "completed_trials": counts & ~trials["missed"],
            "missed_trials": counts & trials["missed"],
            "absent_trials": counts * data.absent,
            "skipped_trials": data.is_skipped,
        }
    )
    rates = trials[["common", "reward"]].astype(float)[counts].add_suffix("_rate")
    condition = trials["condition"]
    people = trials.groupby(condition)["participant"].nunique().rename("participants")
    table = pd.concat([people, each.groupby(condition).sum(), rates.groupby(condition).mean()], axis=1)
    unused = [name for name in ("absent_trials", "skipped_trials") if not table[name].any()]
    return table.drop(columns=unused).reset_index().astype({"condition": str})


def pairs_by_subset(data: DataSet, missed: MissedRule = "bridge") -> pd.DataFrame:
    counts = stay_counts(data, missed).pivot_table("pairs", "condition", "subset", aggfunc="sum")
    return (
        counts.loc[data.conditions, data.task.subsets]
        .rename(columns=labels.subset)
        .rename_axis(columns=None)
        .reset_index()
    )


def mappings(data: DataSet) -> pd.DataFrame:
    """By participant and initial state: where each choice commonly leads, and how often it did."""
    done, states, choices = data.completed, names(data.trials["final_state"]), names(data.trials["choice"])
    table = (
        done.assign(destination=aims(done) ^ codes(done["choice"]))
        .groupby([*SEQUENCE, "initial_state"])
        .agg(destination=("destination", "first"), trials=("common", "size"), common_rate=("common", "mean"))
        .reset_index()
    )
    routes = [
        ", ".join(f"{choice} → {[*states, '?'][first ^ number]}" for number, choice in enumerate(choices))
        for first in (0, 1)
    ]
    table.insert(4, "commonly", np.array(routes)[table.pop("destination")])
    unused = [name for name in ("visit", "initial_state") if names(table[name]) == [""]]
    return table.drop(columns=unused).astype({"common_rate": float})


def transitions(data: DataSet) -> str:
    """A sentence on the probability of a common transition, and how it is known."""
    stated, probabilities = data.stated_common_probability, data.common_probabilities
    if isinstance(stated, dict) and set(probabilities) - set(stated):
        known = "from the observed rate where it wasn't stated"
    else:
        known = "stated" if stated else "from the observed rate"
    if len(set(probabilities.values())) == 1:
        return f"Common transitions have probability {data.common_probability:g} ({known})."
    each = ", ".join(f"{probability:g} in {name}" for name, probability in probabilities.items())
    return f"Common transitions have probability {each} ({known})."


def runs(data: DataSet) -> list[str]:
    """A sentence on what crosses a change of condition, if conditions ever change within a visit."""
    if data.is_running_task:
        return [
            "The conditions are parts of one running task: learning carries on across a change of "
            "condition, and a pair of trials belongs to the condition of its second trial."
        ]
    if data.conditions_share_visits:
        return ["Each block of a condition starts afresh: no pair of trials and no learning crosses into it."]
    return []


def design(data: DataSet) -> list[str]:
    states = data.task.initial_states
    sentences = [
        f"Initial states: {', '.join(states)}." if len(states) > 1 else "One initial state.",
        "Two options in each final state." if data.task.second_choice else "No second-stage choice.",
        transitions(data),
        "The better final state is known."
        if data.knows_best_state
        else "The reward probabilities are unknown.",
    ]
    if data.paired:
        sentences.append("Conditions are within participants.")
    sentences += runs(data)
    if len(data.covariates.columns):
        sentences.append(f"Covariates: {', '.join(data.covariates.columns)}.")
    return sentences


def learning_curves(data: DataSet, bins: int = 25) -> pd.DataFrame:
    """condition, trial, measure, share: how often people aimed for the better state, and won."""
    done = data.completed
    position = done.groupby(data.sequence[~data.trials["missed"].to_numpy()]).cumcount().to_numpy()
    best = codes(done["best_state"])
    width = max(1, int(np.ceil((position.max() + 1) / bins)))
    frame = pd.DataFrame(
        {
            "condition": done["condition"],
            "trial": position // width * width + (width + 1) / 2,
            "aimed for the better state": np.where(best < 0, np.nan, aims(done) == best),
            "rewarded": done["reward"].astype(float),
        }
    )
    means = frame.groupby(["condition", "trial"]).mean().reset_index().astype({"condition": str})
    return means.melt(["condition", "trial"], var_name="measure", value_name="share").dropna()
