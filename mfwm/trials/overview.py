"""What a data set holds, for checking that it was understood."""

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.errors import listed
from mfwm.trials import moderators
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
    if data.task.graded:
        rates = rates.rename(columns={"reward_rate": "mean_reward"})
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
    """By participant and initial state: where each choice commonly leads at first, and how often it did."""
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
    if data.task.certain:
        return "Transitions are certain."
    if len(set(probabilities.values())) == 1:
        return f"Common transitions have probability {data.common_probability:g} ({known})."
    each = ", ".join(f"{probability:g} in {name}" for name, probability in probabilities.items())
    return f"Common transitions have probability {each} ({known})."


def rewards(data: DataSet) -> list[str]:
    """A sentence on graded rewards."""
    if not data.reward_range:
        return []
    lowest, highest = (f"{amount:g}".replace("-", "−") for amount in data.reward_range)
    scaled = "" if data.reward_range == (0, 1) else ", which the models take as 0 to 1"
    return [f"Rewards are amounts from {lowest} to {highest}{scaled}."]


def forced(data: DataSet) -> list[str]:
    stages = {"first": data.flagged("forced").sum(), "second": data.flagged("second_forced").sum()}
    counts = [labels.count(int(count), f"{stage} choice") for stage, count in stages.items() if count]
    return [f"Forced, and so teaching but not scored: {labels.joined(counts)}."] if counts else []


def runs(data: DataSet) -> list[str]:
    """Sentences on what crosses into a new run, and into another condition within a visit."""
    said = (
        ["No pair of trials crosses into a new run of a visit, but learning does."]
        if "run" in data.trials
        else []
    )
    if data.is_running_task:
        return [
            *said,
            "The conditions are parts of one running task: learning carries on across a change of "
            "condition, and a pair of trials belongs to the condition of its second trial.",
        ]
    if data.conditions_share_visits:
        return [
            *said,
            "Each block of a condition starts afresh: no pair of trials and no learning crosses into it.",
        ]
    return said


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
    if data.task.reverses:
        sentences.append("The transitions reverse.")
    elif data.task.blocks:
        sentences.append("The better final state changes in blocks.")
    sentences += [*rewards(data), *forced(data)]
    if data.paired:
        sentences.append("Conditions are within participants.")
    sentences += runs(data)
    if len(data.covariates.columns):
        sentences.append(f"Covariates: {', '.join(data.covariates.columns)}.")
    if differing := moderators.own_names(data):
        sentences.append(f"Moderators, which differ by trial: {listed(differing)}.")
    return sentences


def learning_curves(data: DataSet, bins: int = 25) -> pd.DataFrame:
    """condition, trial, measure, share: how often people aimed for the better state, and won."""
    done = data.completed
    position = done.groupby(data.of_completed(data.sequence)).cumcount().to_numpy()
    best = codes(done["best_state"])
    width = max(1, int(np.ceil((position.max() + 1) / bins)))
    frame = pd.DataFrame(
        {
            "condition": done["condition"],
            "trial": position // width * width + (width + 1) / 2,
            "aimed for the better state": np.where(
                (best < 0) | data.flagged("forced"), np.nan, aims(done) == best
            ),
            "highly rewarded" if data.task.graded else "rewarded": data.events.reward > 0.5,
        }
    )
    means = frame.groupby(["condition", "trial"]).mean().reset_index().astype({"condition": str})
    return means.melt(["condition", "trial"], var_name="measure", value_name="share").dropna()
