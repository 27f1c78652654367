"""After the latent-state agent of Akam, Costa & Dayan (2015, PLoS Comput Biol 11: e1004648)."""

from dataclasses import replace

from mfwm.rules.arithmetic import Number, where
from mfwm.rules.parameters import ALPHA, BETA, Prior, rate
from mfwm.rules.rule import Rule, Values
from mfwm.rules.table import Table
from mfwm.rules.trial import Situation, Trial

GOOD, BAD = 0.8, 0.2  # how often it believes that the better and the worse final state pay


class LatentState(Rule):
    name = "latent-state"
    label = "Latent state"
    belief = "One final state is the good one. The learner infers which, and allows that the two may swap."
    equations = (
        r"\operatorname{logit} P(a) = \beta \sum_f [P(f \mid s,a) - P(f \mid s,a')]\,[0.2 + 0.6\,b(f)]",
        r"b(f) \propto b(f)\, P(\text{outcome} \mid f \text{ is the good state})",
        r"\text{and then } b(f) \mathrel{+}= \text{reversal} \cdot [1 - 2\,b(f)]",
    )
    parameters = (
        rate("reversal", "Reversal probability", "The believed chance of a swap.", 0.1, Prior(-1.5, 1.5, 1)),
        BETA,
        replace(ALPHA, second_choice_only=True),
    )

    def start(self) -> None:
        # The belief that each final state is the good one. Both are kept, since 1 less a belief near
        # certainty would be lost to rounding.
        self.is_good = Table(2)

    def logit(self, p: Values, trial: Situation) -> Number:
        pay = BAD + (GOOD - BAD) * self.is_good[0], BAD + (GOOD - BAD) * self.is_good[1]
        return p["beta"] * self.planned_advantage(trial, worth=pay)

    def learn(self, p: Values, trial: Trial) -> None:
        here = self.is_good[trial.final]
        self.record(
            belief_in_final_state=here, belief_prediction_error=trial.reward - BAD - (GOOD - BAD) * here
        )

        # Bayes' rule. The outcome's probability is `evidence` if state 0 is good, and else 1 less that.
        pays = where(trial.final, BAD, GOOD)
        evidence = trial.reward * pays + (1 - trial.reward) * (1 - pays)
        first, second = self.is_good[0] * evidence, self.is_good[1] * (1 - evidence)
        swapped, total = p["reversal"] * (second - first), first + second
        self.is_good[0], self.is_good[1] = (first + swapped) / total, (second - swapped) / total
        if self.second_choice:
            self.learn_v(trial, p["alpha"])
