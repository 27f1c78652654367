"""From Feher da Silva & Hare (2020, Nature Human Behaviour 4: 1053), whose rates are the defaults."""

from mfwm.rules.arithmetic import Number
from mfwm.rules.library.model_based import ModelBased
from mfwm.rules.parameters import BETA, rate
from mfwm.rules.rule import Rule, Values
from mfwm.rules.trial import Situation, Trial


class TransitionDependent(Rule):
    name = "transition-dependent"
    label = "Transition-dependent"
    belief = "Purely model-based, but an outcome teaches at another rate when it follows a rare transition."
    equations = (
        *ModelBased.equations,
        r"\alpha = \alpha_\text{common} \text{ or } \alpha_\text{rare}, \text{ by the transition}",
    )
    parameters = (
        rate("alpha_common", "Learning rate, common", "How much is learnt after a common transition.", 0.8),
        rate("alpha_rare", "Learning rate, rare", "How much is learnt after a rare transition.", 0.2),
        BETA,
    )
    needs_rare_transitions = True

    def logit(self, p: Values, trial: Situation) -> Number:
        return p["beta"] * self.planned_advantage(trial)

    def learn(self, p: Values, trial: Trial) -> None:
        self.learn_v(trial, trial.expected * p["alpha_common"] + (1 - trial.expected) * p["alpha_rare"])
