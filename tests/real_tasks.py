"""Four public data sets as trial tables, made without mfwm. `real` is the folder that holds data/."""

import re

import numpy as np
import pandas as pd
from scipy.io import loadmat

PAYOFFS = ["reward_prob_a1", "reward_prob_a2", "reward_prob_b1", "reward_prob_b2"]


def _kool(folder, columns):
    """The real trials of one of Kool's cell arrays. A time of -1 is a miss."""
    cells = loadmat(folder / "data.mat", squeeze_me=True)["data"]
    trials = pd.DataFrame(cells, columns=columns).infer_objects().query("practice == 0")
    trials["missed"] = ((trials["rt1"] < 0) | (trials["rt2"] < 0)).astype(int)
    for time in ("rt1", "rt2"):
        trials[time] = trials[time].where(trials[time] >= 0) / 1000
    for response in trials.columns.intersection(["choice", "key", "final_state", "second_choice", "reward"]):
        trials[response] = trials[response].astype("Int64").mask(trials["missed"] == 1)
    return trials.reset_index(drop=True)


def kool_points(real):
    """Kool, Cushman & Gershman 2016. The payoff columns are in points, as the reward is."""
    columns = ["participant", "initial_state", "left", "right", "rt1", "choice", "rt2", "reward"]
    columns += ["final_state", "score", "practice", "reward_prob_a1", "reward_prob_b1", "trial", "time"]
    trials = _kool(real / "data" / "kool-points", columns)
    trials["key"] = (trials["choice"] == trials["left"]).map({True: "left", False: "right"})
    return trials.drop(columns=["left", "right", "score", "practice", "time"])


def kool_stakes(real):
    """Kool, Gershman & Cushman 2017."""
    columns = ["participant", "left", "right", "rt1", "choice", "key"]
    columns += ["left2", "right2", "rt2", "second_choice", "key2"]
    columns += ["reward", "final_state", "stake", "score", "practice", *PAYOFFS, "trial", "time"]
    trials = _kool(real / "data" / "kool-stakes", columns)
    trials["common"] = (trials["choice"] == trials["final_state"]).astype("Int64")
    return trials.drop(columns=["left", "right", "left2", "right2", "key2", "score", "practice", "time"])


def reversing(real):
    """Castro-Rodrigues et al. 2022, from their logs of events."""
    # Left's and Right's chances in each RewardBlock. Over all logs they paid 0.80 and 0.20 in block 0, and
    # 0.20 and 0.79 in block 2. Block 1 is neutral: 0.49 and 0.50.
    chances = {"0": (0.8, 0.2), "1": (0.5, 0.5), "2": (0.2, 0.8)}
    best_states = {"0": "Left", "1": None, "2": "Right"}
    rows = []
    for log in sorted((real / "data" / "reversing").iterdir()):
        participant, visit = re.match(r"(\d+)_session(\d+)", log.name).groups()
        for events in log.read_text().split(":trial-")[1:]:
            trial, block, mapping = re.match(r"(\d+)/RewardBlock:(\d)/TransitionBlock:(\d)", events).groups()
            (chosen_at, choice), (ended_at, final_state) = re.findall(r"(\S+) :triggered (\w+)", events)
            first_onset, second_onset = re.findall(r"(\S+) :ons_ms[12]", events)
            is_up_to_left = (choice == "Up") == (final_state == "Left")
            rows.append(
                {
                    "participant": participant,
                    "visit": visit,
                    "trial": int(trial),
                    "choice": choice,
                    "final_state": final_state,
                    "common": int(is_up_to_left == (mapping == "1")),
                    "reward": int("ons_msReward" in events),
                    "best_state": best_states[block],
                    "reward_prob_a1": chances[block][0],
                    "reward_prob_b1": chances[block][1],
                    "rt1": round((float(chosen_at) - float(first_onset)) / 1000, 3),
                    "rt2": round((float(ended_at) - float(second_onset)) / 1000, 3),
                }
            )
    return pd.DataFrame(rows)


def monkeys(real):
    """Miranda, Butler et al. 2025. Missed trials are gaps. There is no key, since there were three sides."""
    saved = loadmat(real / "data" / "monkeys" / "PreparedData.mat", squeeze_me=True, struct_as_record=False)
    amounts = np.array([np.nan, 1, 0.5, 0])  # of the levels 1, 2 and 3
    visits = []
    for name, sessions in zip(saved["subject_for_analysis"], saved["PreparedData"], strict=True):
        for number, session in enumerate(sessions, 1):
            picture = session.PicChosen2.astype(int)  # 3 and 4 are in one final state, 5 and 6 in the other
            columns = {
                "participant": name,
                "visit": number,
                "trial": session.indxGoodTrials.astype(int),
                "choice": session.PicChosen1.astype(int),
                "final_state": np.where(picture <= 4, "A", "B"),
                "common": (session.Transition == 1).astype(int),
                "second_choice": (picture - 3) % 2 + 1,
                "reward": amounts[session.LevelRew2.astype(int)],
                "forced": (session.TrialType == 2).astype(int),
                "second_forced": (session.TrialType == 3).astype(int),
                "rt1": session.RT1 / 1000,
                "rt2": session.RT2 / 1000,
                **dict(zip(PAYOFFS, amounts[session.RandomWalkLevelsRew2.astype(int)].T, strict=True)),
            }
            visits.append(pd.DataFrame(columns))
    return pd.concat(visits, ignore_index=True)
