"""A researcher's own rule, for the tests of plans."""

from mfwm.rules import Rule, rate


class Mine(Rule):
    name = "mine"
    parameters = (rate("alpha", "Rate", "How fast it learns."),)

    def logit(self, p, trial):
        return 5 * self.planned_advantage(trial)

    def learn(self, p, trial):
        self.learn_v(trial, p["alpha"])
