"""What a data set holds, for checking that it was understood."""

import numpy as np
import pandas as pd

from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import absent_trials
from mfwm.trials.pairs import MissedRule, stay_counts, subsets
from mfwm.trials.table import SEQUENCE, aims, codes, names


def by_condition(data: DataSet) -> pd.DataFrame:
    trials = data.trials.assign(completed=~data.trials["missed"], absent=absent_trials(data.trials))
    table = trials.groupby("condition").agg(
        participants=("participant", "nunique"),
        completed_trials=("completed", "sum"),
        missed_trials=("missed", "sum"),
        absent_trials=("absent", "sum"),
        common_rate=("common", "mean"),
        reward_rate=("reward", "mean"),
    )
    table = (
        table.astype({"common_rate": float, "reward_rate": float}).reset_index().astype({"condition": str})
    )
    return table if table["absent_trials"].any() else table.drop(columns="absent_trials")


def pairs_by_subset(data: DataSet, missed: MissedRule = "bridge") -> pd.DataFrame:
    counts = stay_counts(data, missed).pivot_table("pairs", "condition", "subset", aggfunc="sum")
    return counts.loc[data.conditions, subsets(data)].rename_axis(columns=None).reset_index()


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


def design(data: DataSet) -> list[str]:
    states = data.initial_states
    known = "stated" if data.stated_common_probability else "from the observed rate"
    return [
        f"Initial states: {', '.join(states)}." if len(states) > 1 else "One initial state.",
        "Two options in each final state." if data.has_second_choice else "No second-stage choice.",
        f"Common transitions have probability {data.common_probability:g} ({known}).",
        "The better final state is known."
        if data.knows_best_state
        else "The reward probabilities are unknown.",
        *(["Conditions are within participants."] if data.paired else []),
        *([f"Covariates: {', '.join(data.covariates.columns)}."] if len(data.covariates.columns) else []),
    ]


def learning_curves(data: DataSet, bins: int = 25) -> pd.DataFrame:
    """condition, trial, measure, share: how often people aimed for the better state, and won."""
    done = data.completed
    position, best = done.groupby(SEQUENCE).cumcount().to_numpy(), codes(done["best_state"])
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
