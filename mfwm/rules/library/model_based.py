"""Feher da Silva, Yao & Hare's model-based learner: their equations 5 to 7."""

from mfwm.rules.arithmetic import Number
from mfwm.rules.parameters import ALPHA, BETA
from mfwm.rules.rule import PLANNED, Rule, Values
from mfwm.rules.trial import Situation, Trial


class ModelBased(Rule):
    name = "model-based"
    label = "Model-based"
    belief = "A choice is worth what the final states are worth, weighted by its chance of reaching each."
    equations = (
        r"\operatorname{logit} P(a) = \beta\,\Delta Q_\text{mb}",
        PLANNED,
        r"V(f) \mathrel{+}= \alpha\,[r - V(f)]",
    )
    parameters = (ALPHA, BETA)
    paper_priors = True

    def logit(self, p: Values, trial: Situation) -> Number:
        return p["beta"] * self.planned_advantage(trial)

    def learn(self, p: Values, trial: Trial) -> None:
        self.learn_v(trial, p["alpha"])
