"""New people from a fit's population.

The participants' own estimates would not do. They are shrunk towards the group, so they differ less than
people do, and a study of such agents looks more precise than a real one would be.
"""

import numpy as np

from mfwm.agents.simulate import Population
from mfwm.errors import InputError, listed
from mfwm.models.request import Fit
from mfwm.trials.table import NO_CONDITION


def conditions(fit: Fit) -> list[str]:
    """Those that have group means of their own."""
    summary = fit.tables["summary"]
    means = summary[summary["parameter"].str.endswith("_mean") & ~summary["contrast"]]
    return list(dict.fromkeys(means["condition"]))


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def population(fit: Fit, condition: str = NO_CONDITION) -> Population:
    """The population at the posterior medians of its means and SDs. Any covariates are at zero."""
    if condition not in conditions(fit):
        raise InputError(f"This fit has no condition {condition!r}. It has: {listed(conditions(fit))}.")
    summary, draws = fit.tables["summary"], fit.tables["draws"]
    medians = {}
    for own in (NO_CONDITION, condition):  # the SDs are shared by the conditions
        for row, name in summary.loc[
            (summary["condition"] == own) & ~summary["contrast"], "parameter"
        ].items():
            medians[name] = float(draws[str(row)].median())
    values, sds, concentrations = {}, {}, {}
    for name, quantity in fit.quantities.items():
        values[name] = _rounded(quantity.link.natural(medians[quantity.group_mean]))
        if f"{name}_concentration" in medians:
            concentrations[name] = _rounded(medians[f"{name}_concentration"])
        else:
            sds[name] = _rounded(
                np.hypot(medians[quantity.row("sd")], medians.get(quantity.row("sd_within"), 0))
            )
    return Population(agent=fit.model.rule_name, values=values, sds=sds, concentrations=concentrations)
