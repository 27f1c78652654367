"""The one way out of the store. Reports and study files are made from a `Shared` and from nothing else."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mfwm import labels
from mfwm.analysis.kept import Result
from mfwm.analysis.registry import gather
from mfwm.analysis.section import Analysis, Fits
from mfwm.analysis.stays.compare import Compare
from mfwm.analysis.stored_fit import StoredFit
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.engine.results import Listed, every_fit
from mfwm.errors import InputError
from mfwm.models.covariates import Covariates
from mfwm.models.request import Fit, Request
from mfwm.reading import published
from mfwm.reading.layout import from_toml, is_built_in
from mfwm.sharing import anonymity
from mfwm.sharing.anonymity import Aliases
from mfwm.store.datasets import About, Held
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import own_names
from mfwm.trials.order import visits_are_personal

SHARED_NAME = "Shared study"


@dataclass(frozen=True, eq=False)
class Shared:
    own: Held
    results: Sequence[Result]
    fits: Fits  # those that the results ask for, and no others
    anonymous: bool
    archived: Sequence[Listed] = ()  # every fit of its own data, for a study file that hides nothing

    @property
    def data(self) -> DataSet:
        return self.own.analysed

    @property
    def about(self) -> About:
        return self.own.about.but(kept=[result.kept for result in self.results])

    @property
    def others(self) -> dict[str, Held]:
        """The other data sets that its comparisons show, by id."""
        comparisons = [result.analysis for result in self.results if isinstance(result.analysis, Compare)]
        return {key: held for comparison in comparisons for key, held in comparison.others.items()}

    @property
    def listed_fits(self) -> list[Listed]:
        """The fits that were kept as they are."""
        return [result.analysis.listed for result in self.results if isinstance(result.analysis, StoredFit)]

    @property
    def further_fits(self) -> list[Listed]:
        """Those that a study file holds beside `fits`."""
        asked_for = {fit.id for fit in self.fits.values()}
        further = {each.fit.id: each for each in [*self.listed_fits, *self.archived]}
        return [each for key, each in further.items() if key not in asked_for]

    def check_whole(self) -> None:
        for result in self.results:
            if missing := gather(result.analysis, self.data, self.fits.get).missing:
                raise InputError(
                    f"“{result.name}” still needs {labels.count(len(missing), 'fit')}. Fit it first."
                )


def share(own: Held, results: Sequence[Result], keep_ids: bool = False) -> Shared:
    """A data set with these results and their stored fits. It runs no fit."""
    fits: dict[Request, Fit] = {}
    for result in results:
        fits.update(gather(result.analysis, own.analysed).fits)
    whole = Shared(own, results, fits, anonymous=False)
    return replace(whole, archived=every_fit(own.analysed)) if keep_ids else _anonymous(whole)


def _covariates_used(whole: Shared, held: Held) -> tuple[str, ...]:
    """Those of one data set that a result fits or shows, with any moderators, and the visit if it is one."""
    used: set[str] = set()
    for analysis in (result.analysis for result in whole.results):
        for request in analysis.requests(whole.data, whole.fits):
            if request.data.digest == held.analysed.digest:
                used.update([*request.model.covariates.columns, *request.model.moderators])
        if held is whole.own:
            used.update(analysis.own_covariates())
    return tuple(
        name
        for name in dict.fromkeys([*held.stored.covariates.columns, *own_names(held.stored), "visit"])
        if name in used
    )


def _built_in_layout(toml: str) -> str:
    """A lab's own layout stays behind: its file names, row filters and columns can all name people."""
    with suppress(InputError):
        if toml and is_built_in(from_toml(toml.encode(), "The stored layout")):
            return toml
    return ""


def _anonymous_about(about: About, name: str, covariates: Sequence[str], made_here: bool) -> About:
    """Made anew, so that what is added to `About` later stays behind unless it is listed here."""
    notes = (
        list(about.notes) if about.anonymous or made_here else ["Participant ids were replaced for sharing."]
    )
    if by_hand := len(set(about.exclusions.by_hand)):
        notes.append(f"Participants who were excluded by hand, and whose trials are not shared: {by_hand}.")
    regression = about.regression
    if not set(regression.covariates.columns) <= set(covariates):
        regression = regression.but(covariates=Covariates())
    regression = regression.but(moderators=[name for name in regression.moderators if name in covariates])
    return About(
        name=published.NAME if about.published else name,
        published=about.published,
        subjects=about.subjects,
        anonymous=True,
        notes=notes,
        layout=_built_in_layout(about.layout),
        exclusions=about.exclusions.but(by_hand=()),
        regression=regression,
    )


def _anonymous_copy(whole: Shared, held: Held, name: str) -> tuple[Held, Aliases]:
    used = _covariates_used(whole, held)
    # The notes of agents that mfwm simulated give their parameters. Those of files can name the files.
    made_here = held is not whole.own and held.stored.simulated and not held.about.layout
    about = _anonymous_about(held.about, name, used, made_here)
    stored, aliases = anonymity.anonymised(held.stored, about.name, held.about.exclusions.by_hand, used)
    left_out = held.left_out if held.about.anonymous else anonymity.left_out_totals(held.left_out)
    return Held(stored, about, left_out), aliases


def _anonymous(whole: Shared) -> Shared:
    own, aliases = _anonymous_copy(whole, whole.own, SHARED_NAME)
    copies, others = [(whole.data, own.analysed, aliases)], {}
    for number, (key, held) in enumerate(whole.others.items(), start=1):
        name = f"{'Agents' if held.stored.simulated else 'Other study'} {number}"
        others[key], their_aliases = _anonymous_copy(whole, held, name)
        copies.append((held.analysed, others[key].analysed, their_aliases))
    fits = {
        Request(after, request.model): anonymity.carried(fit, before, after, renaming)
        for before, after, renaming in copies
        for request, fit in whole.fits.items()
        if request.data.digest == before.digest
    }
    results = []
    for result in whole.results:
        analysis = result.analysis
        if (
            isinstance(analysis, WithAndWithout)
            and analysis.by_hand_too
            and whole.own.about.exclusions.by_hand
        ):
            raise InputError(
                f"“{result.name}” rests on those who were excluded by hand, whose trials are never shared "
                "anonymously. Remove it from the report, or keep the ids."
            )
        if isinstance(analysis, Compare):
            analysis = analysis.but(others={key: others[key] for key in analysis.others})
        elif isinstance(analysis, StoredFit):
            analysis = analysis.but(listed=_carried_as_it_is(analysis, whole.data, own.analysed, aliases))
        else:
            _carry_derived_fits(whole, analysis, own.analysed, fits, aliases)
        results.append(replace(result, analysis=analysis))
    return Shared(own, results, fits, anonymous=True)


def _carried_as_it_is(stored: StoredFit, before: DataSet, after: DataSet, aliases: Aliases) -> Listed:
    listed = stored.listed
    if listed.reason and "visit" in stored.own_covariates() and visits_are_personal(before):
        raise InputError(
            f"“{listed.title}” is an earlier fit whose effects are named by the visits' dates, so it can't "
            "be shared anonymously. Remove it from the report, or keep the ids."
        )
    return replace(listed, fit=anonymity.carried(listed.fit, before, after, aliases))


def _carry_derived_fits(
    whole: Shared, analysis: Analysis, data: DataSet, fits: dict[Request, Fit], aliases: Aliases
) -> None:
    """Adds the fits of what an analysis makes from the data: simulated agents, or a part of the trials."""
    originals = analysis.requests(whole.data, whole.fits)
    for original, request in zip(originals, analysis.requests(data, fits), strict=False):
        if request in fits or original not in whole.fits:
            continue
        if request == original:  # agents are simulated in the neutral order, so they come out the same
            fits[request] = whole.fits[original]
        elif request.model == original.model and _renamed(original.data, request.data, aliases):
            fits[request] = anonymity.carried(whole.fits[original], original.data, request.data, aliases)


def _renamed(before: DataSet, after: DataSet, aliases: Aliases) -> bool:
    return {aliases.participants.get(who) for who in before.participants} == set(after.participants)
