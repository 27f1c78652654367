"""A simulated study, saved in a shape that a seed picks from the habits of many labs."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
from support import table

NAMES = {
    "who": ["subject", "subjID", "Participant Private ID", "worker_id", "ID", "participant"],
    "trial": ["trial", "TrialNum", "trial_number", "trials.thisN", "t"],
    "choice": ["choice1", "stim_selected_first", "level1_choice", "Stage1Choice", "a1", "rocket"],
    "state": ["state2", "planet", "stage_second", "state", "s2", "where"],
    "option": ["choice2", "stim_selected_second", "level2_choice", "Stage2Choice", "a2", "alien"],
    "reward": ["reward", "money", "win", "feedback", "outcome", "r"],
    "common": ["transition", "common", "trans", "stage_transition"],
    "rt1": ["rt1", "rt_first", "RT_1"],
    "rt2": ["rt2", "rt_second", "RT_2"],
}
TWO = [(1, 2), (0, 1), (2, 3), ("left", "right"), ("a.png", "b.png"), (-1, 1), (37, 39)]
REWARDS = [(0, 1), (0, 1), (-1, 1), (0, 25), ("False", "True"), ("loss", "win"), (0, 0.25), (1, 2)]
TRANSITIONS = [(0, 1), (1, 0), ("rare", "common"), ("false", "true"), (2, 1), ("infrequent", "frequent")]
AGENTS = ["hybrid", "model-free", "model-based", "hybrid+stickiness"]


def study(seed, count, trials):
    """0 and 1 for each response, and -1 from the stage at which a trial was missed."""
    rng = np.random.default_rng(seed)
    frame = table(count=count, trials=trials, agent=AGENTS[seed % 3], seed=seed)
    coded = pd.DataFrame(
        {
            "who": pd.factorize(frame["participant"])[0] + 101,
            "trial": frame["trial"].astype(int),
            "choice": (frame["choice"] == "right").astype(int),
            "state": (frame["final_state"] == "pink").astype(int),
            "option": frame["second_choice"].astype(int) - 1,
            "reward": frame["reward"].astype(int),
            "common": frame["common"].astype(int),
        }
    )
    coded[["p1", "p2", "p3", "p4"]] = frame.filter(like="reward_prob").round(4).to_numpy()
    missed = rng.random(len(coded))
    coded.loc[missed < 0.02, ["choice", "state", "common"]] = -1
    coded.loc[missed < 0.035, ["option", "reward"]] = -1
    return coded


def expected(coded):
    """Stays and pairs under both rules for missed trials, counted in the plainest way."""
    found = [np.zeros((2, 2, 2), int), np.zeros((2, 2, 2), int)]
    for _, person in coded[coded["reward"] >= 0].groupby("who"):
        rows = list(person.itertuples())
        for this, following in pairwise(rows):
            for counts in found if following.trial == this.trial + 1 else found[:1]:
                counts[this.reward, 1 - this.common] += [this.choice == following.choice, 1]
    return [counts.reshape(4, 2).tolist() for counts in found]


class Shape:
    def __init__(self, seed):
        self.rng, self.habits = np.random.default_rng([seed, 1]), []
        self.coded = study(seed, self.pick([4, 8, 12]), self.pick([100, 150, 200]))

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def has(self, habit, chance):
        if found := self.rng.random() < chance:
            self.habits.append(habit)
        return found

    def spelled(self, codes, values, missing):
        return pd.Series([missing if code < 0 else values[code] for code in codes], dtype=object)

    def columns(self):
        """With the values as this lab spells them."""
        coded, rng = self.coded.copy(), self.rng
        if self.has("counterbalanced", 0.5):
            coded["choice"] = np.where(coded["choice"] < 0, -1, coded["choice"] ^ (coded["who"] % 2))
        missing = self.pick(["", "NA", -1, 0, -99, "timeout"])
        usable = [two for two in TWO if missing not in two]
        frame = coded[["who", "trial"]].assign(trial=coded["trial"] - self.pick([0, 1]))
        frame["choice"] = self.spelled(coded["choice"], self.pick(usable), missing)
        four = self.has("options 1 to 4", 0.3)
        option = np.where(coded["option"] < 0, -1, coded["option"] + 2 * coded["state"] * four)
        frame["option"] = self.spelled(option, (1, 2, 3, 4) if four else self.pick(usable), missing)
        if not (four and self.has("no state", 0.5)):
            frame["state"] = self.spelled(coded["state"], self.pick(usable), missing)
        rewards = self.pick(REWARDS)
        stale = missing in rewards or self.has("no reward on a miss is a loss", 0.4)
        frame["reward"] = self.spelled(coded["reward"], rewards, rewards[0] if stale else missing)
        if self.has("transition", 0.5):
            values = self.pick(TRANSITIONS)
            frame["common"] = self.spelled(coded["common"], values, missing)
        if self.has("times", 0.6):
            for name, stage in (("rt1", "choice"), ("rt2", "option")):
                slower = 0.15 * (coded["common"] == 0) * (name == "rt2")
                times = np.round(1000 * rng.lognormal(-0.5 + slower, 0.3, len(coded)))
                frame[name] = pd.Series(times, dtype=object).mask(coded[stage] < 0, self.pick(["", -1]))
        if self.has("probabilities", 0.4):
            frame[["drift1", "drift2", "drift3", "drift4"]] = coded[["p1", "p2", "p3", "p4"]]
        self.add_decoys(frame, coded, missing)
        return frame

    def add_decoys(self, frame, coded, missing):
        person = frame.groupby("who")
        if self.has("keys", 0.5):
            for name, stage in (("key1", "choice"), ("key2", "option")):
                side = self.rng.integers(2, size=len(frame))
                frame[name] = self.spelled(np.where(coded[stage] < 0, -1, coded[stage] ^ side), "fj", missing)
                if self.has("sides", 0.5):
                    frame[name.replace("key", "left_stim")] = side + 1
        if self.has("last trial", 0.4):
            for name in ("reward", "choice", "common"):
                if name in frame:
                    frame[f"prev_{name}"] = person[name].shift().fillna("NA")
            frame["stay"] = (frame["choice"] == frame["prev_choice"]).astype(int)
        if self.has("score", 0.3):
            frame["total_score"] = (coded["reward"] == 1).groupby(coded["who"]).cumsum()
        if self.has("correct", 0.3):
            best = coded[["p3", "p4"]].max(axis=1) > coded[["p1", "p2"]].max(axis=1)
            frame["correct"] = (best == (coded["state"] == coded["common"])).astype(int)
        if self.has("blocks", 0.3):
            frame["block"] = (coded["trial"] - 1) // 50 + 1
        if self.has("age", 0.3):
            frame["age"] = 20 + coded["who"] * 7 % 13

    def with_practice(self, frame):
        practice = frame.groupby("who").sample(12, random_state=1)
        practice["trial"] = practice.groupby("who").cumcount() + 1
        name, values = self.pick([("phase", ("practice", "main")), ("practice", (1, 0))])
        both = pd.concat([practice.assign(**{name: values[0]}), frame.assign(**{name: values[1]})])
        return both.sort_values("who", kind="stable").reset_index(drop=True)

    def in_rows(self, frame):
        """Two, three or five rows a trial."""
        first = [name for name in frame if name in ("choice", "rt1", "key1", "left_stim1")]
        last = ["reward"] if self.has("feedback row", 0.6) else []
        whole = [name for name in frame if name in ("who", "trial", "phase", "practice", "block", "age")]
        second = [name for name in frame if name not in [*first, *last, *whole]]
        stages = {"stage1": first, "stage2": second, "feedback": last}
        if self.has("fixation rows", 0.4):
            stages = {"fixation": [], **stages}
        shared = (
            {"option": "choice", "rt2": "rt1", "key2": "key1"} if self.has("one column for both", 0.5) else {}
        )
        parts = [
            frame[whole + names].rename(columns=shared).assign(screen=stage)
            for stage, names in stages.items()
            if names or stage == "fixation"
        ]
        rows = pd.concat([part.astype(object) for part in parts]).sort_index(kind="stable")
        return rows.reset_index(drop=True), shared

    def files(self):
        frame = self.columns()
        if self.has("no trial number", 0.25):
            frame = frame.drop(columns="trial")
        elif self.has("misses absent", 0.2):
            frame = frame[(self.coded["reward"] >= 0)].reset_index(drop=True)
        if "trial" in frame and self.has("practice", 0.3):
            frame = self.with_practice(frame)
        names = {name: self.pick(options) for name, options in NAMES.items()}
        if self.has("several rows", 0.3):
            frame, shared = self.in_rows(frame)
            names |= {"choice": "picked", "rt1": "rt", "key1": "key"} if shared else {}
        frame = frame[list(self.rng.permutation(list(frame)))]
        parts = {"all": frame}
        if self.has("a file each", 0.6):
            form = self.pick(
                ["{}", "sub-{}_task-twostep_events", "{}_twostep_2021-03-0{}_10h11.02", "s{}/data"]
            )
            parts = {
                form.format(who, who % 9 + 1): rows.drop(columns="who") for who, rows in frame.groupby("who")
            }
        columns = list(next(iter(parts.values())))
        header = [names.get(name, name) for name in columns]
        naming = self.pick(["named", "named", "shuffled", "absent", "meaningless"])
        self.habits.append(f"names {naming}")
        if naming == "shuffled":
            header = list(self.rng.permutation(header))
        elif naming == "meaningless":
            header = [f"V{number + 1}" for number in range(len(header))]
        if naming != "absent" and self.has("JSON", 0.15):
            records = {name: rows.set_axis(header, axis=1).to_dict("records") for name, rows in parts.items()}
            return {f"{name}.json": json.dumps(rows).replace("NaN", "null") for name, rows in records.items()}
        options = {"index": False, "header": naming != "absent" and header, "sep": self.pick(",\t;")}
        return {f"{name}.csv": rows.to_csv(**options) for name, rows in parts.items()}
