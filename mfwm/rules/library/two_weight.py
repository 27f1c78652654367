"""The hybrid as most recent papers write it: a weight for each account, and one learning rate."""

from mfwm.rules.arithmetic import Number
from mfwm.rules.parameters import ALPHA, LAMBDA, STICKINESS, weight
from mfwm.rules.rule import CACHED, PLANNED, REPEAT, Rule, Values
from mfwm.rules.table import Table
from mfwm.rules.trial import Situation, Trial


class TwoWeight(Rule):
    name = "two-weight"
    label = "Two-weight hybrid"
    belief = "Planning, model-free values and the previous aim each have a weight of their own."
    equations = (
        r"\operatorname{logit} P(a) = \beta_\text{mb}\,\Delta Q_\text{mb}"
        r" + \beta_\text{mf}\,\Delta Q_\text{mf} + \text{stickiness} \cdot \text{rep}",
        PLANNED,
        CACHED,
        REPEAT,
        r"Q(s,a) \mathrel{+}= \alpha\,[V(f) - Q(s,a)] + \alpha \lambda\,[r - V(f)]",
        r"\text{and only then } V(f) \mathrel{+}= \alpha\,[r - V(f)]",
    )
    parameters = (
        ALPHA,
        LAMBDA,
        weight("beta_mb", "Model-based weight", "How closely the first choice follows planning.", 2.5),
        weight(
            "beta_mf", "Model-free weight", "How closely the first choice follows model-free values.", 2.5
        ),
        STICKINESS,
    )

    def start(self) -> None:
        self.Q = Table(self.states, 2)

    def logit(self, p: Values, trial: Situation) -> Number:
        planned, cached = self.planned_advantage(trial), self.cached_advantage(trial)
        return p["beta_mb"] * planned + p["beta_mf"] * cached + p["stickiness"] * trial.repeat

    def learn(self, p: Values, trial: Trial) -> None:
        self.learn_q(trial, p["alpha"], p["lambda"])
        self.learn_v(trial, p["alpha"])
