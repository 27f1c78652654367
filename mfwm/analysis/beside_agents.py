"""The base of analyses that put agents, playing the participants' own tasks, beside the participants."""

from pydantic import Field

from mfwm import labels
from mfwm.agents.fitted import fitted_agents, stand_in_agents
from mfwm.analysis.section import Analysis, Fits
from mfwm.models.learning import Learning
from mfwm.models.request import Request
from mfwm.rules import adapted, rule_labels, rule_named
from mfwm.settings import DEFAULT_SEED, MAX_SEED, seed_choice
from mfwm.trials.dataset import DataSet

AGENT_TRIALS = 40_000  # of each kind of agent, unless a fit has more participants than that takes
USUAL_AGENTS = ("model-free", "model-based")


class BesideAgents(Analysis):
    agents: tuple[str, ...] = Field(default=USUAL_AGENTS, max_length=6)
    fitted: bool = False  # whether the agents take the participants' fitted parameters, or the defaults
    seed: int = Field(default=DEFAULT_SEED, ge=0, le=MAX_SEED)

    def choices(self) -> list[str]:
        said = []
        if self.agents != USUAL_AGENTS:
            said.append(f"beside {labels.joined(map(rule_labels.model, self.agents)) or 'no'} agents")
        if self.fitted:
            said.append("agents fitted to the participants")
        return [*said, *seed_choice(self.seed)]

    def _names(self, data: DataSet) -> list[str]:
        return [adapted(name, data.task) for name in self.agents]

    def check(self, data: DataSet) -> None:
        for name in self._names(data):
            rule_named(name, data.task)

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [
            Request(data, Learning(name=name, seed=self.seed)) for name in self._names(data) if self.fitted
        ]

    def crowds(self, data: DataSet, fits: Fits) -> list[tuple[DataSet, dict[str, str]]]:
        """Each kind's agents, with the columns that mark their rows in a table."""
        found = []
        for name in self._names(data):
            marks = {
                "condition": f"{name} agents",
                "panel": f"{rule_labels.model(name)} agents",
                "kind": "agents",
            }
            if not self.fitted:
                found.append((stand_in_agents(data, name, AGENT_TRIALS, seed=self.seed), marks))
            elif fit := fits.get(Request(data, Learning(name=name, seed=self.seed))):
                copies = max(1, min(AGENT_TRIALS // len(data.completed), 20))
                agents = fitted_agents(
                    data, {rule_named(name): fit.tables["participants"]}, copies, self.seed
                )
                found.append((agents, marks | {"diagnostics": fit.diagnostics.verdict}))
        return found

    @property
    def parameters_in_words(self) -> str:
        return "each participant's fitted medians" if self.fitted else "their default parameters"

    def agents_methods(self, data: DataSet, fits: Fits) -> list[str]:
        played = (
            f"Simulated agents played the participants' own tasks with {self.parameters_in_words} (seed "
            f"{self.seed}), and were analysed in the same way."
        )
        used = [fits[request] for request in self.requests(data, fits) if request in fits]
        return [played, *(sentence for fit in used for sentence in fit.description)] if self.agents else []
