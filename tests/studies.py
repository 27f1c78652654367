"""Simulated studies whose stays and response times follow known coefficients, with no learning rule."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table


def people(count, visits=1, seed=1):
    """A row for each participant and visit. `trait` is a standard normal that the visits share."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "participant": [f"who-{number:04}" for number in range(count)],
            "group": np.resize(["control", "patient"], count),
            "site": np.resize(["Bern", "Leeds", "Oslo"], count),
            "age": rng.integers(8, 26, count).astype(float),
            "IQ": rng.normal(100, 15, count).round(),
            "trait": rng.normal(size=count),
        }
    )
    return table.merge(pd.DataFrame({"visit": [str(v + 1) for v in range(visits)]}), how="cross")


def z(values):
    return (values - values.mean()) / values.std()


def trials(sessions, interaction, slowing=0.1, count=120, seed=1, reward_effect=0.3):
    """Each session's trials. `interaction` is its reward × transition effect; `slowing` is in seconds."""
    rng, shape = np.random.default_rng(seed), (count, len(sessions))
    intercept, reward_effect = rng.normal(0.7, 0.3, shape[1]), rng.normal(reward_effect, 0.15, shape[1])
    common, reward, choice = rng.random(shape) < 0.7, rng.random(shape) < 0.5, rng.integers(0, 2, shape)
    for trial in range(1, count):
        r, t = 2.0 * reward[trial - 1] - 1, 2.0 * common[trial - 1] - 1
        stay = rng.random(shape[1]) < expit(intercept + reward_effect * r + np.asarray(interaction) * r * t)
        choice[trial] = np.where(stay, choice[trial - 1], 1 - choice[trial - 1])
    time = rng.normal(0.8, 0.05, shape[1]) + np.asarray(slowing) * ~common + rng.normal(0, 0.1, shape)
    played = {
        "trial": np.arange(1, count + 1)[:, None] + np.zeros(shape, int),
        "choice": np.where(choice, "b", "a"),
        "final_state": np.where(choice ^ ~common, "y", "x"),
        "common": common.astype(int),
        "second_choice": rng.choice(["1", "2"], shape),
        "reward": reward.astype(int),
        "rt2": time.round(3),
    }
    repeated = sessions.loc[sessions.index.repeat(count)].reset_index(drop=True)
    return repeated.assign(**{name: values.T.ravel() for name, values in played.items()})


def data_set(frame, covariates=()):
    known = frame.groupby(["participant", "visit"])[list(covariates)].first()
    return DataSet(trial_table(frame), "A study", simulated=True, covariates=known)


def clinic(count=40):
    """A drug that raises reward × transition by 0.8 in patients only, and an age slope of 0.3 per SD."""
    sessions = people(count, visits=2)
    first = (sessions.index // 2) % 4 < 2
    sessions["drug"] = np.where(first == (sessions["visit"] == "1"), "on", "off")
    helped = (sessions["group"] == "patient") & (sessions["drug"] == "on")
    interaction = 0.3 + 0.3 * z(sessions["age"]) + 0.8 * helped + 0.15 * sessions["trait"]
    slowing = 0.1 + 0.04 * z(sessions["age"]) + 0.01 * sessions["trait"]
    sessions.loc[sessions["participant"].isin(["who-0003", "who-0008"]), "IQ"] = np.nan
    sessions["student number"] = 7_654_000.0 + sessions.index // 2
    frame = trials(sessions, interaction, slowing)
    return data_set(frame, ["group", "drug", "age", "IQ", "site", "student number"])
