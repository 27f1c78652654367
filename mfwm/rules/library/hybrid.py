"""The hybrid of Daw et al. (2011, Neuron 69: 1204), with stickiness outside beta as in hBayesDM."""

from mfwm.rules.arithmetic import Number
from mfwm.rules.library.model_free import ModelFree
from mfwm.rules.parameters import ALPHA1, ALPHA2, BETA, LAMBDA, STICKINESS, rate
from mfwm.rules.rule import CACHED, PLANNED, REPEAT, Rule, Values
from mfwm.rules.table import Table
from mfwm.rules.trial import Situation, Trial

W = rate("w", "Model-based weight w", "The share of the model-based values in the first choice.")


class Hybrid(Rule):
    name = "hybrid"
    label = "Hybrid"
    belief = "Both accounts count, mixed by the weight w, and the previous aim has a pull of its own."
    equations = (
        r"\operatorname{logit} P(a) = \beta\,[w\,\Delta Q_\text{mb} + (1-w)\,\Delta Q_\text{mf}]"
        r" + \text{stickiness} \cdot \text{rep}",
        PLANNED,
        CACHED,
        REPEAT,
        *ModelFree.equations[1:],
    )
    parameters = (ALPHA1, ALPHA2, LAMBDA, W, BETA, STICKINESS)

    def start(self) -> None:
        self.Q = Table(self.states, 2)

    def logit(self, p: Values, trial: Situation) -> Number:
        planned, cached = self.planned_advantage(trial), self.cached_advantage(trial)
        return p["beta"] * (p["w"] * planned + (1 - p["w"]) * cached) + p["stickiness"] * trial.repeat

    def learn(self, p: Values, trial: Trial) -> None:
        self.learn_q(trial, p["alpha1"], p["lambda"])
        self.learn_v(trial, p["alpha2"])
