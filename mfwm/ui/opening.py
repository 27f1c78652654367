"""The page and the address at which a kept result opens."""

from mfwm.analysis.assumptions.check import Assumptions
from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.follow_up.about_fit import AboutFit
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.learning.best_accounts import BestAccounts
from mfwm.analysis.learning.estimates import Estimates
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.section import Analysis
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.stays.robustness import Robustness
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.models.request import AnyModel
from mfwm.tasks.form import ALL
from mfwm.ui import address

# The page of each kind of result that stands under no other. Plans and stored fits are kept as they are, and
# have none.
PAGES = {
    "quality": "quality",
    "compare": "compare",
    "paper": "paper",
    "rival-accounts": "paper",
    "accounts": "learning",
    "assumptions": "assumptions",
    "simulation": "simulate",
    "extrapolation": "extrapolation",
    "covariates": "covariates",
    "scores": "scores",
    "response-times": "response_times",
    "lags": "lags",
    "reversals": "reversals",
    "reliability": "reliability",
    "table-one": "manuscript",
    "methods": "manuscript",
}


def _result_of(model: AnyModel) -> Analysis:
    """The one that its follow-up questions stand under."""
    if model.covariates:
        return Effects(model=model)
    if model.kind == "regression":
        return Compare(regression=model.but(subset=ALL), subsets=(model.subset,))
    return Estimates(model=model) if model.kind == "learning" else Slowing(model=model)


def place_of(analysis: Analysis) -> tuple[str | None, dict[str, str]]:
    """The page, if it has one, and what that page's address must hold."""
    own = address.entries(analysis)
    (kind,) = own
    if isinstance(analysis, WithAndWithout):
        (inner,) = address.entries(analysis.analysis)
        above, own = analysis.analysis, {address.BOTH + inner: address.lifted(analysis)}
    elif isinstance(analysis, AboutFit):
        above, own = _result_of(analysis.model), {**own, address.FOLLOW_UP: kind}
    elif isinstance(analysis, Robustness):
        above, own = Assumptions(regression=analysis.regression), {}
    elif isinstance(analysis, BestAccounts):
        above = Accounts(**analysis.model_dump(exclude={"kind"}))
    elif isinstance(analysis, Estimates):
        above = Accounts(
            names=(analysis.model.name,), **analysis.model.model_dump(include={"moderators", "on", "seed"})
        )
    else:
        return PAGES.get(kind), own
    page, given = place_of(above)
    return page, given | own
