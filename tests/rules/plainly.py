"""Every rule again, one trial at a time, written from its description and sharing no code with mfwm.

Parameters may be complex, so that an imaginary step gives derivatives exactly.
"""

import cmath
from collections import defaultdict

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


def log_sigmoid(x):
    return -cmath.log(1 + cmath.exp(-x)) if x.real > 0 else x - cmath.log(1 + cmath.exp(x))


def larger(a, b):
    return b if b.real > a.real else a


def log_likelihood(name, p, trials, common_probability, skip=0):
    """`trials` are one run's completed trials, as rows of the trial table."""
    rule, *modifiers = name.split("+")
    if rule in VIEWS:
        rule, modifiers = "model-free", [rule, *modifiers]
    view = next((VIEWS[each] for each in modifiers if each in VIEWS), lambda s: s)
    other = {"left": "right", "right": "left", "blue": "pink", "pink": "blue", "1": "2", "2": "1"}
    Q, V = defaultdict(lambda: 0.5), defaultdict(lambda: 0.5)
    total, good, last_aim, cue = 0, {"blue": 0.5, "pink": 0.5}, None, None
    for trial in trials:
        a, f, r = trial.choice, trial.final_state, trial.reward
        o = trial.second_choice if "beta2" in p else "1"
        s = cue if rule == "reward-as-cue" else view(trial.initial_state)
        aim = f if trial.common else other[f]
        worth = {g: larger(V[g, "1"], V[g, "2"]) if "beta2" in p else V[g, "1"] for g in good}
        if rule == "latent-state":
            worth = {g: 0.8 * good[g] + 0.2 * (1 - good[g]) for g in good}
        c = common_probability
        planned = c * worth[aim] + (1 - c) * worth[other[aim]] - (1 - c) * worth[aim] - c * worth[other[aim]]
        cached = Q[s, a] - Q[s, other[a]]
        if rule == "hybrid":
            x = p["beta"] * (p["w"] * planned + (1 - p["w"]) * cached)
        elif rule == "two-weight":
            x = p["beta_mb"] * planned + p["beta_mf"] * cached
        else:
            x = p["beta"] * (cached if rule in ("model-free", "reward-as-cue") else planned)
        if last_aim:
            x += p.get("stickiness", 0) * (1 if aim == last_aim else -1)
        if trial.position > skip:
            total += log_sigmoid(x)
            if "beta2" in p:
                total += log_sigmoid(p["beta2"] * (V[f, o] - V[f, other[o]]))

        rate = p.get("alpha", p.get("alpha_common" if trial.common else "alpha_rare", 0))
        if rule == "reward-as-cue":
            Q[s, a] += rate * (r - Q[s, a]) if cue else 0
        elif "lambda" in p:
            Q[s, a] += p.get("alpha1", rate) * (V[f, o] - Q[s, a] + p["lambda"] * (r - V[f, o]))
        V[f, o] += p.get("alpha2", rate) * (r - V[f, o])
        for table, updated in ((Q, (s, a)), (V, (f, o))):
            for cell in set(table) - {updated}:
                table[cell] += p.get("forgetting", 0) * (0.5 - table[cell])
        if rule == "latent-state":
            chance = {g: good[g] * (0.8 if (g == f) == bool(r) else 0.2) for g in good}
            after = {g: chance[g] / sum(chance.values()) for g in good}
            good = {g: (1 - p["reversal"]) * after[g] + p["reversal"] * after[other[g]] for g in good}
        last_aim, cue = aim, (f, r)
    return total


def runs(data):
    """Each run's trials and its probability of a common transition, in the order of mfwm's sequences."""
    trials = data.trials.assign(position=data.trials.groupby(["participant", "visit"]).cumcount() + 1)
    for _, rows in trials[~trials["missed"]].groupby(["participant", "visit"]):
        yield list(rows.itertuples()), data.common_probabilities[rows["condition"].iloc[0]]
