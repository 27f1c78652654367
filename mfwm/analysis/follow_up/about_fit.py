"""The base of analyses that look further into one fit."""

from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from mfwm.analysis.section import Analysis, Fits, Section
from mfwm.models.posterior import Posterior
from mfwm.models.request import AnyModel, Request
from mfwm.trials.dataset import DataSet


class AboutFit(Analysis):
    model: Annotated[AnyModel, Field(discriminator="kind")]

    def choices(self) -> list[str]:
        return [self.model.outcome, *self.model.choices()]

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, self.model)]

    @abstractmethod
    def about(self, posterior: Posterior) -> Section: ...

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return [self.model]

    def section(self, data: DataSet, fits: Fits) -> Section:
        fit = fits.get(Request(data, self.model))
        return self.about(Posterior(fit, data)) if fit else Section(self.label())
