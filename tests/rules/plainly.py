"""Every rule again, one trial at a time, written from its description and sharing no code with mfwm.

Parameters may be complex, so that an imaginary step gives derivatives exactly.
"""

import cmath
from collections import defaultdict
from dataclasses import replace

import numpy as np

from mfwm.agents.simulate import Population, simulate
from mfwm.tasks import TASKS
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table

VIEWS = {
    "first-letter": lambda s: s[0],
    "second-letter": lambda s: s[1],
    "same-or-different": lambda s: s[0] == s[1],
}


def ragged(states, second_choice, longest=70):
    """19 participants, who fill no register evenly, with misses, two visits and as few as one trial."""
    names = ["AA", "AB", "BA", "BB"] if states == 4 else [f"state {n}" for n in range(states)]
    task = TASKS["daw"].but(
        destinations={name: n % 2 for n, name in enumerate(names)},
        second_choice=second_choice,
        trials=longest,
    )
    trials = simulate({"all": Population(agent="hybrid")}, task, 19).trials
    rng = np.random.default_rng(states)
    person = trials["participant"].cat.codes
    length = np.r_[1, 2, longest, rng.integers(3, 30, 16)][person]
    trials = trials.assign(
        missed=(rng.random(len(trials)) < 0.1) & (trials["trial"] > 2),
        visit=np.where(trials["trial"] > longest - 10, "2", "1"),
        condition=np.where(person % 2, "odd", "even"),
    )
    kept = trial_table(trials[trials["trial"] <= length])
    return DataSet(kept, stated_common_probability={"even": 0.7, "odd": 0.9})


def with_everything(states, second_choice, reverses=False):
    """As `ragged`, with points from -4 to 5, stakes, keys, forced choices and runs."""
    data, rng = ragged(states, second_choice), np.random.default_rng(7)
    trials = data.trials
    rows = len(trials)
    trials = trials.assign(
        reward=rng.integers(-4, 6, rows),
        key=rng.choice(["f", "j"], rows),
        forced=rng.random(rows) < 0.2,
        second_forced=(rng.random(rows) < 0.2) & second_choice,
        run=np.where(trials["trial"] > 8, "b", "a"),
        common=trials["common"].astype(float).mask(reverses & (trials["trial"] > 12), 1 - trials["common"]),
        **{"moderator:stake": rng.choice([1, 5], rows)},
    )
    return replace(data, trials=trial_table(trials), reward_range=(-4, 5))


def shifted(p, code):
    """The parameters at this stake."""
    now = dict(p)
    for name in (name for name in p if f"{name}_x_stake" in p):
        by = p[f"{name}_x_stake"] * code
        if name in ("w", "alpha1", "alpha"):
            now[name] = 1 / (1 + cmath.exp(-cmath.log(p[name] / (1 - p[name])) - by))
        else:
            now[name] = p[name] * cmath.exp(by) if name in ("beta", "beta2") else p[name] + by
    return now


def log_sigmoid(x):
    return -cmath.log(1 + cmath.exp(-x)) if x.real > 0 else x - cmath.log(1 + cmath.exp(x))


def larger(a, b):
    return b if b.real > a.real else a


def log_likelihood(name, given, trials, common_probability, skip=0):
    """`trials` are one run's completed trials, as rows of the trial table."""
    rule, *modifiers = name.split("+")
    if rule in VIEWS:
        rule, modifiers = "model-free", [rule, *modifiers]
    view = next((VIEWS[each] for each in modifiers if each in VIEWS), lambda s: s)
    other = {"left": "right", "right": "left", "blue": "pink", "pink": "blue", "1": "2", "2": "1"}
    Q, V = defaultdict(lambda: 0.5), defaultdict(lambda: 0.5)
    total, good, cue = 0, {"blue": 0.5, "pink": 0.5}, None
    T, trace, last_key = defaultdict(lambda: 0.5), 0, None
    for trial in trials:
        p = shifted(given, 0.5 if getattr(trial, "stake", 1) == 5 else -0.5)
        a, f, r = trial.choice, trial.final_state, trial.reward
        o = trial.second_choice if "beta2" in p else "1"
        s = cue if rule == "reward-as-cue" else view(trial.initial_state)
        aim = f if trial.common else other[f]
        worth = {g: larger(V[g, "1"], V[g, "2"]) if "beta2" in p else V[g, "1"] for g in good}
        if rule == "latent-state":
            worth = {g: 0.8 * good[g] + 0.2 * (1 - good[g]) for g in good}
        c = common_probability
        planned = c * worth[aim] + (1 - c) * worth[other[aim]] - (1 - c) * worth[aim] - c * worth[other[aim]]
        start = view(trial.initial_state)
        if "alpha_transition" in p:  # T is the believed chance of blue
            planned = (T[start, a] - T[start, other[a]]) * (worth["blue"] - worth["pink"])
        cached = Q[s, a] - Q[s, other[a]]
        if rule == "hybrid":
            x = p["beta"] * (p["w"] * planned + (1 - p["w"]) * cached)
        elif rule == "two-weight":
            x = p["beta_mb"] * planned + p["beta_mf"] * cached
        else:
            x = p["beta"] * (cached if rule in ("model-free", "reward-as-cue") else planned)
        side = 1 if (aim == "blue" if trial.states > 1 else a == "left") else -1
        x += side * (p.get("stickiness", 0) * trace + p.get("bias", 0))
        if last_key:
            x += p.get("key_stickiness", 0) * (1 if trial.key == last_key else -1)
        if trial.position > skip:
            if not getattr(trial, "forced", False):
                total += log_sigmoid(x)
            if "beta2" in p and not getattr(trial, "second_forced", False):
                total += log_sigmoid(p["beta2"] * (V[f, o] - V[f, other[o]]))

        expected = trial.common
        if "alpha_transition" in p:
            expected = T[start, a] if f == "blue" else 1 - T[start, a]
            T[start, a] += p["alpha_transition"] * ((f == "blue") - T[start, a])
        rate = p.get("alpha", expected * p.get("alpha_common", 0) + (1 - expected) * p.get("alpha_rare", 0))
        if rule == "reward-as-cue":
            Q[s, a] += rate * (r - Q[s, a]) if cue else 0
        elif "lambda" in p:
            Q[s, a] += p.get("alpha1", rate) * (V[f, o] - Q[s, a] + p["lambda"] * (r - V[f, o]))
        V[f, o] += p.get("alpha2", rate) * (r - V[f, o])
        for table, updated in ((Q, (s, a)), (V, (f, o))):
            for cell in set(table) - {updated}:
                table[cell] += p.get("forgetting", 0) * (0.5 - table[cell])
        if rule == "latent-state":
            chance = {g: good[g] * (0.2 + 0.6 * (r if g == f else 1 - r)) for g in good}
            after = {g: chance[g] / sum(chance.values()) for g in good}
            good = {g: (1 - p["reversal"]) * after[g] + p["reversal"] * after[other[g]] for g in good}
        trace += p.get("alpha_trace", 1) * (side - trace)
        cue, last_key = (f, r > 0.5), getattr(trial, "key", None)
    return total


def runs(data):
    """Each run's trials and its probability of a common transition, in the order of mfwm's sequences."""
    trials = data.trials.assign(position=data.trials.groupby(["participant", "visit"]).cumcount() + 1)
    lowest, highest = data.reward_range or (0, 1)
    trials = trials.assign(
        reward=(trials["reward"] - lowest) / (highest - lowest), states=trials["initial_state"].nunique()
    )
    trials = trials.rename(columns={"moderator:stake": "stake"})
    for _, rows in trials[~trials["missed"]].groupby(["participant", "visit"]):
        yield list(rows.itertuples()), data.common_probabilities[rows["condition"].iloc[0]]
