"""A rule's parameters as the hierarchy sees them: their order, their priors, and those priors in words."""

from dataclasses import dataclass

from mfwm.rules import Parameter, Prior, Rule
from mfwm.rules.parameters import LOGIT

VAGUE_SD = 100.0  # of every prior in the paper's two models
VAGUE = Prior(0, VAGUE_SD, VAGUE_SD)


@dataclass(frozen=True)
class Hierarchy:
    parameters: list[Parameter]  # in Stan's order, with the rates first
    as_published: bool  # Beta-distributed rates and vague priors, as in the paper

    @classmethod
    def of(cls, rule: type[Rule], second_choice: bool, plain: bool) -> "Hierarchy":
        """`plain` is whether everyone is one group, with no conditions, visits or covariates."""
        parameters = rule.parameters_for(second_choice).values()
        return cls(sorted(parameters, key=lambda each: each.link is not LOGIT), rule.paper_priors and plain)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def rates(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.link is LOGIT]

    @property
    def betas(self) -> list[Parameter]:
        """Those that are Beta-distributed across participants."""
        return self.rates if self.as_published else []

    @property
    def normals(self) -> list[Parameter]:
        """Those that are normal across participants on their link's scale."""
        return self.parameters[len(self.betas) :]

    def prior(self, parameter: Parameter) -> Prior:
        return VAGUE if self.as_published else parameter.prior

    @property
    def alike(self) -> dict[tuple[str, Prior], list[Parameter]]:
        """The `normals`, by their link and prior."""
        alike: dict[tuple[str, Prior], list[Parameter]] = {}
        for parameter in self.normals:
            alike.setdefault((parameter.link.name, self.prior(parameter)), []).append(parameter)
        return alike

    def describe(self, with_effects: bool) -> list[str]:
        sentences = []
        if self.betas:
            sentences.append(
                f"Across participants, {_subject(self.betas)} Beta(a, b), with a and b half-Normal(0, "
                f"{VAGUE_SD:g}). The group mean is a / (a + b)."
            )
        for (link, prior), parameters in self.alike.items():
            scale = "" if link == "identity" else f" on the {link} scale"
            sentences.append(
                f"Across participants, {_subject(parameters)} normal{scale}. The group mean has the prior "
                f"Normal({prior.mean:g}, {prior.sd:g}), and the SD half-Normal(0, {prior.between:g})."
            )
            if with_effects:
                sentences[-1] += f" Each covariate's effect is Normal(0, {prior.between:g})."
        return [*sentences, "The second number of every normal prior is its SD."]


def _subject(parameters: list[Parameter]) -> str:
    *others, last = (parameter.name for parameter in parameters)
    return f"{', '.join(others)} and {last} are each" if others else f"{last} is"
