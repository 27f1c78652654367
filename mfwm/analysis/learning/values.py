"""A learning rule's values and prediction errors on every trial, as regressors for fMRI or EEG."""

import numpy as np

from mfwm import labels
from mfwm.agents.fitted import own_medians
from mfwm.agents.simulate import checked_values
from mfwm.agents.values import trial_values
from mfwm.analysis.section import Analysis, Fits, Section
from mfwm.models.learning import Learning
from mfwm.models.request import FAILED, Request
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import sequences
from mfwm.trials.table import codes


class TrialValues(Analysis):
    """With `values`, everyone has those parameters and nothing is fitted. Without, each has their own."""

    topic = "Trial-wise values"

    model: Learning
    values: dict[str, float] | None = None

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, self.model)] if self.values is None else []

    def section(self, data: DataSet, fits: Fits) -> Section:
        title, rule = self.topic, self.model.rule(data)
        if self.values is not None:
            values = checked_values(rule, data.task.second_choice, self.values)
            table = trial_values(data, rule, values)
            unset = [f"{name}={value:g}" for name, value in values.items() if name not in self.values]
            notes = [f"Left at the default: {labels.joined(unset)}."] if unset else []
        elif fit := fits.get(Request(data, self.model)):
            table = trial_values(data, rule, own_medians(fit.tables["participants"], sequences(data)))
            people = fit.table("participants")
            failed = people.loc[people["diagnostics"] == FAILED, "participant"]
            table["diagnostics"] = np.where(np.isin(codes(table["participant"]), failed), FAILED, "passed")
            notes = ["Each participant's parameters are their posterior medians."]
        else:
            return Section(title)
        total = f"The total log likelihood is {table['log_likelihood'].sum():.4f}."
        return Section(title, [total], notes=notes, printed=table)
