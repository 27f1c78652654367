"""The analyses that there are, and the one way in which an analysis gets its fits."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import mfwm.analysis
from mfwm.analysis.section import Analysis, Fits, Section
from mfwm.engine import results
from mfwm.errors import InputError
from mfwm.models.request import Fit, Request
from mfwm.trials.dataset import DataSet


@cache
def kinds() -> dict[str, type[Analysis]]:
    """Every Analysis in this folder that has a `kind`."""
    found = []
    for module in pkgutil.walk_packages(mfwm.analysis.__path__, "mfwm.analysis."):
        for member in vars(import_module(module.name)).values():
            if isinstance(member, type) and issubclass(member, Analysis) and "kind" in member.model_fields:
                found.append(member)
    return {analysis.model_fields["kind"].default: analysis for analysis in found}


def parse(settings: Mapping[str, Any]) -> Analysis:
    """The analysis whose `model_dump` this is."""
    kind = str(settings.get("kind"))
    if kind not in kinds():
        raise InputError(f"This version of mfwm has no analysis called {kind!r}. A newer one may have it.")
    return kinds()[kind].checked(**settings)


@dataclass(frozen=True)
class Gathered:
    requests: list[Request]  # all that is known to be needed so far
    fits: Fits

    @property
    def missing(self) -> list[Request]:
        return [request for request in self.requests if request not in self.fits]


def gather(
    analysis: Analysis,
    data: DataSet,
    load: Callable[[Request], Fit | None] = results.load,
    announce: Callable[[list[Request]], object] = lambda requests: None,
) -> Gathered:
    """Loads the analysis's fits, and then those that they make it need.

    By default `load` looks in the store. Commands pass one that runs what isn't there, and are told of each
    batch beforehand by `announce`.
    """
    fits: dict[Request, Fit] = {}
    tried: set[Request] = set()
    while True:
        requests = list(dict.fromkeys(analysis.requests(data, fits)))
        announce(new := [request for request in requests if request not in tried])
        tried.update(new)
        if not (found := {request: fit for request in new if (fit := load(request))}):
            return Gathered(requests, fits)
        fits |= found


def answer(analysis: Analysis, data: DataSet) -> Section:
    """The analysis's section. It runs any fit that isn't stored, and waits for it."""
    from mfwm.engine.fits import fit  # only those who fit need the queue

    analysis.check(data)
    return analysis.result(data, gather(analysis, data, fit).fits)
