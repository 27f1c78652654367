"""Feher da Silva, Yao & Hare's model-free learner, SARSA(λ): their equations 1 to 4."""

from mfwm.rules.arithmetic import Number
from mfwm.rules.parameters import ALPHA1, ALPHA2, BETA, LAMBDA
from mfwm.rules.rule import Rule, Values
from mfwm.rules.table import Table
from mfwm.rules.trial import Situation, Trial


class ModelFree(Rule):
    name = "model-free"
    label = "Model-free"
    belief = "A choice that paid off in this initial state is worth repeating there, however it came to pay."
    equations = (
        r"\operatorname{logit} P(a) = \beta\,[Q(s,a) - Q(s,a')]",
        r"Q(s,a) \mathrel{+}= \alpha_1 [V(f) - Q(s,a)] + \alpha_1 \lambda\,[r - V(f)]",
        r"\text{and only then } V(f) \mathrel{+}= \alpha_2 [r - V(f)]",
    )
    parameters = (ALPHA1, ALPHA2, LAMBDA, BETA)
    paper_priors = True

    def start(self) -> None:
        self.Q = Table(self.states, 2)

    def logit(self, p: Values, trial: Situation) -> Number:
        return p["beta"] * self.cached_advantage(trial)

    def learn(self, p: Values, trial: Trial) -> None:
        self.learn_q(trial, p["alpha1"], p["lambda"])
        self.learn_v(trial, p["alpha2"])
