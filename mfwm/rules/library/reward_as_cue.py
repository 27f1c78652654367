"""After the reward-as-cue agent of Akam, Costa & Dayan (2015, PLoS Comput Biol 11: e1004648)."""

from mfwm.rules.arithmetic import Number, where
from mfwm.rules.parameters import ALPHA, BETA
from mfwm.rules.rule import Rule, Values
from mfwm.rules.table import Table
from mfwm.rules.trial import Situation, Trial


class RewardAsCue(Rule):
    name = "reward-as-cue"
    label = "Reward as cue"
    belief = "Model-free, but the state is where the last trial ended and whether it paid."
    equations = (
        r"s = \text{the previous trial's final state and reward}",
        r"\operatorname{logit} P(a) = \beta\,[Q(s,a) - Q(s,a')]",
        r"Q(s,a) \mathrel{+}= \alpha\,[r - Q(s,a)]",
        r"V(f) \mathrel{+}= \alpha\,[r - V(f)]",
    )
    parameters = (ALPHA, BETA)

    @classmethod
    def unsuited(cls, initial_states: list[str]) -> str:
        return "needs a task with one initial state" if len(initial_states) > 1 else ""

    def start(self) -> None:
        self.Q = Table(2, 2, 2)  # by the previous final state, the previous reward, and the choice

    def logit(self, p: Values, trial: Situation) -> Number:
        cue = trial.previous_final, trial.previous_rewarded
        values = self.Q[*cue, 0], self.Q[*cue, 1]
        self.record(model_free_value=values)
        return p["beta"] * (values[0] - values[1])

    def learn(self, p: Values, trial: Trial) -> None:
        cell = trial.previous_final, trial.previous_rewarded, trial.choice
        q = self.Q[cell]
        self.record(choice_prediction_error=trial.reward - q)
        self.Q[cell] = where(trial.first, q, q + p["alpha"] * (trial.reward - q))  # the first has no cue
        self.learn_v(trial, p["alpha"])
