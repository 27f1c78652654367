"""The one door out of the store. Reports and study files are made from a `Shared` and from nothing else."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
from pydantic import BaseModel

from mfwm.analysis.registry import gather
from mfwm.analysis.scores import Scores
from mfwm.analysis.section import Analysis, Fits
from mfwm.engine import results
from mfwm.engine.results import Earlier
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.request import Fit, Request
from mfwm.reading import published
from mfwm.reading.layout import from_toml, is_built_in
from mfwm.sharing import anonymity
from mfwm.sharing.anonymity import Aliases
from mfwm.store.datasets import About
from mfwm.trials import exclusions
from mfwm.trials.dataset import DataSet

SHARED_NAME = "Shared study"


@dataclass(frozen=True, eq=False)
class Shared:
    stored: DataSet  # before the exclusions
    about: About
    left_out: pd.DataFrame
    analyses: Sequence[Analysis]
    fits: Fits  # all that answer for these data today, and those of agents that the analyses simulate
    earlier: Sequence[Earlier]
    anonymous: bool

    @cached_property
    def data(self) -> DataSet:
        return exclusions.apply(self.stored, self.about.exclusions)


def shared(
    stored: DataSet,
    about: About,
    left_out: pd.DataFrame,
    analyses: Sequence[Analysis],
    keep_ids: bool = False,
) -> Shared:
    """A data set with the chosen `analyses` and its stored fits. It runs no fit."""
    data = exclusions.apply(stored, about.exclusions)
    fits = {Request(data, fit.model): fit for fit in results.stored_for(data)}
    for analysis in analyses:
        with suppress(InputError):  # the report says why the analysis can't be done
            fits.update(gather(analysis, data).fits)
    about = about.but(analyses=[analysis.model_dump(mode="json") for analysis in analyses])
    whole = Shared(stored, about, left_out, analyses, fits, results.earlier_for(data), anonymous=False)
    return whole if keep_ids else _anonymous(whole)


def _requests(analysis: Analysis, data: DataSet, fits: Fits) -> list[Request]:
    with suppress(InputError):
        return analysis.requests(data, fits)
    return []


def _words(settings: object) -> Iterator[str]:
    """Every name in some settings, however deeply they are nested."""
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Covariates):
        yield from settings.columns
    elif isinstance(settings, list | tuple):
        for item in settings:
            yield from _words(item)
    elif isinstance(settings, BaseModel):
        yield from _words([value for name, value in settings if name != "kind"])


def covariates_used(settings: object, data: DataSet) -> list[str]:
    """The visit is among them if a model compares visits."""
    words = set(_words(settings))
    return [name for name in dict.fromkeys([*data.covariates.columns, "visit"]) if name in words]


def _built_in_layout(toml: str) -> str:
    """A lab's own layout stays behind: its file names, row filters and columns can all name people."""
    with suppress(InputError):
        if toml and is_built_in(from_toml(toml.encode(), "The stored layout")):
            return toml
    return ""


def _anonymous_about(about: About, analyses: Sequence[Analysis]) -> About:
    """Made anew, so that what is added to `About` later stays behind unless it is listed here."""
    notes = list(about.notes) if about.anonymous else ["Participant ids were replaced for sharing."]
    if by_hand := len(set(about.exclusions.by_hand)):
        notes.append(f"Participants who were excluded by hand, and whose trials are not shared: {by_hand}.")
    return About(
        name=published.NAME if about.published else SHARED_NAME,
        published=about.published,
        anonymous=True,
        notes=notes,
        layout=_built_in_layout(about.layout),
        exclusions=about.exclusions.but(by_hand=()),
        regression=about.regression,
        analyses=tuple(analysis.model_dump(mode="json") for analysis in analyses),
    )


def _anonymous(whole: Shared) -> Shared:
    about = _anonymous_about(whole.about, whole.analyses)
    used = covariates_used([whole.about.regression, *whole.analyses], whole.stored)
    stored, aliases = anonymity.anonymised(
        whole.stored, about.name, whole.about.exclusions.by_hand, tuple(used)
    )
    analyses = whole.analyses
    data = exclusions.apply(stored, about.exclusions)

    def may_travel(fit: Fit) -> bool:
        return set(covariates_used(fit.model, whole.stored)) <= set(used)

    fits = {}
    for request, fit in whole.fits.items():
        if request.data.digest == whole.data.digest and may_travel(fit):
            fits[Request(data, fit.model)] = anonymity.carried(fit, whole.data, data, aliases)
    for analysis in analyses:
        _carry_derived_fits(whole, analysis, data, fits, aliases)
    earlier = [
        replace(each, fit=anonymity.carried(each.fit, whole.data, data, aliases))
        for each in whole.earlier
        if may_travel(each.fit)
    ]
    left_out = whole.left_out if whole.about.anonymous else anonymity.left_out_totals(whole.left_out)
    return Shared(stored, about, left_out, analyses, fits, earlier, anonymous=True)


def _carry_derived_fits(
    whole: Shared,
    analysis: Analysis,
    data: DataSet,
    fits: dict[Request, Fit],
    aliases: Aliases,
) -> None:
    """Adds the fits of what an analysis makes from the data: simulated agents, or a part of the trials."""
    originals = _requests(analysis, whole.data, whole.fits)
    for original, request in zip(originals, _requests(analysis, data, fits), strict=False):
        if request in fits or original not in whole.fits:
            continue
        if request == original:  # agents are simulated in the neutral order, so they come out the same
            fits[request] = whole.fits[original]
        elif request.model == original.model and _renamed(original.data, request.data, aliases):
            fits[request] = anonymity.carried(whole.fits[original], original.data, request.data, aliases)


def _renamed(before: DataSet, after: DataSet, aliases: Aliases) -> bool:
    return {aliases.participants.get(who) for who in before.participants} == set(after.participants)


def preselected(analyses: Sequence[Analysis], data: DataSet) -> list[Analysis]:
    """Those to share unless the user says otherwise, from `About.analyses` in their order.

    Only the latest analysis of covariates decides which ones go, so one that was tried once stays behind.
    A later plot of scores adds its covariates to those, since it doesn't take a model's place.
    """
    needs = [set(covariates_used(analysis, data)) for analysis in analyses]
    latest: set[str] = set()
    for analysis, needed in zip(analyses, needs, strict=True):
        if needed:
            latest = latest | needed if isinstance(analysis, Scores) else needed
    return [analysis for analysis, needed in zip(analyses, needs, strict=True) if needed <= latest]
