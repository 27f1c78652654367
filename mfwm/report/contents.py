"""The report's sections, from what came through the sharing door and from nothing else."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from mfwm import labels
from mfwm.analysis import earlier
from mfwm.analysis.learning import Estimates
from mfwm.analysis.registry import gather
from mfwm.analysis.section import Analysis, Figure, Section, Table
from mfwm.errors import InputError
from mfwm.models.learning import Learning
from mfwm.models.request import MAX_RHAT, MIN_E_BFMI, MIN_ESS, Fit, Request
from mfwm.reading import published
from mfwm.settings import DEFAULT_SEED
from mfwm.sharing.door import Shared
from mfwm.trials import exclusions, overview
from mfwm.trials.pairs import SUBSET_MEANINGS, subsets


def about_the_data(shared: Shared) -> Section:
    data, about = shared.data, shared.about
    people = labels.count(len(data.participants), "simulated agent" if data.simulated else "participant")
    findings = [f"The analyses cover {people} and {labels.count(len(data.scored), 'completed trial')}."]
    findings += [" ".join(overview.design(data)), *about.exclusions.describe()]
    if about.published:
        findings.append(published.CREDIT)
    parts = [
        Table("data", "The data as analysed, after any exclusions", overview.by_condition(data)),
        Table("pairs", "Pairs of trials", overview.pairs_by_subset(data, about.regression.missed)),
    ]
    if len(excluded := exclusions.excluded(shared.stored, about.exclusions)):
        parts.append(Table("excluded", "Excluded participants", excluded))
    if len(shared.left_out):
        parts.append(Table("left-out", "Left out when the files were read", shared.left_out, folded=True))
    methods = [
        "A pair is two successive completed trials of one participant in one visit.",
        *(f"{labels.subset(name)}: {SUBSET_MEANINGS[name]}" for name in subsets(data)),
        f"The SHA-256 digest of the analysed trial table is {data.digest}.",
    ]
    return Section("Data", findings, parts, about.notes, methods)


def title_of(analysis: Analysis) -> str:
    """Without working out its section. An analysis whose title depends on its settings has its own."""
    kind = analysis.model_dump()["kind"]
    return getattr(analysis, "title", labels.ANALYSES.get(kind, labels.capitalised(kind)))


def _analysed(analysis: Analysis, shared: Shared) -> Section:
    try:
        analysis.check(shared.data)
        gathered = gather(analysis, shared.data, shared.fits.get)
        section = analysis.section(shared.data, gathered.fits)
    except InputError as error:  # for instance, exclusions have since removed what it needs
        return Section(title_of(analysis), notes=[f"This analysis could not be done. {error}"])
    if not gathered.missing:
        return section
    unfinished = f"This analysis is incomplete: it lacks {labels.count(len(gathered.missing), 'fit')}."
    return replace(section, findings=[unfinished, *section.findings])


def chosen(shared: Shared) -> list[Section]:
    """The analyses that the user ran."""
    return [_analysed(analysis, shared) for analysis in sorted(shared.analyses, key=lambda each: each.place)]


def name_of(fit: Fit) -> str:
    """Its title, with the settings that tell it apart from other fits of that title."""
    settings, words = fit.model.model_dump(exclude_defaults=True), [fit.model.title]
    if "varying" in settings:
        words.append(f"varying {labels.choice('varying', settings['varying']).lower()}")
    if "missed" in settings:
        words.append(labels.choice("missed", settings["missed"]).lower())
    if "controls" in settings:
        words.append("no control predictors")
    if "prior_sd" in settings:
        words.append(f"prior SD {settings['prior_sd']:g}")
    if "covariates" in settings:
        words.append(fit.model.covariates.formula)
    if "by_visit" in settings and not isinstance(fit.model, Learning):
        words.append("by visit")
    if "seed" in settings:
        words.append(f"seed {settings['seed']}")
    return "; ".join(words)


def _stored_fit(request: Request, fit: Fit) -> Section:
    if isinstance(fit.model, Learning):
        section = Estimates(model=fit.model).section(request.data, {request: fit})
        parts = [part for part in section.parts if not (isinstance(part, Figure) and part.folded)]
        return replace(section, title=name_of(fit), parts=parts)
    rows = fit.table().drop(columns=["contrast", "estimable"], errors="ignore")
    table = Table("stored-fit", "Group estimates", rows)
    return Section(name_of(fit), parts=[table], methods=fit.description, equations=fit.equations)


def _shown_in_full(shared: Shared) -> set[Request]:
    """A ranking doesn't show its accounts' estimates, so a learning fit counts only as an `Estimates`."""
    shown: set[Request] = set()
    for analysis in shared.analyses:
        try:
            requests = gather(analysis, shared.data, shared.fits.get).requests
        except InputError:
            continue
        shown.update(
            request
            for request in requests
            if isinstance(analysis, Estimates) or not isinstance(request.model, Learning)
        )
    return shown


def further_fits(shared: Shared) -> list[Section]:
    """Every other fit of these data, whatever its seed, each under the description that it was made with."""
    shown = _shown_in_full(shared)
    sections = [
        _stored_fit(request, fit)
        for request, fit in shared.fits.items()
        if request not in shown and request.data.digest == shared.data.digest
    ]
    for number, each in enumerate(shared.earlier, start=1):
        sections.append(earlier.section(each, shared.data.participants, number))
    return sections


def named_fits(shared: Shared) -> list[tuple[str, Fit]]:
    named = []
    for request, fit in shared.fits.items():
        own = request.data.digest == shared.data.digest
        whose = "" if own else " (simulated agents)" if request.data.simulated else " (part of the data)"
        named.append((name_of(fit) + whose, fit))
    return [*named, *((f"Earlier fit: {each.title}", each.fit) for each in shared.earlier)]


def sampling(fits: Iterable[tuple[str, Fit]]) -> Section:
    rows, versions = [], set()
    for name, fit in fits:
        found = fit.diagnostics
        rows.append(
            {
                "fit": name,
                "diagnostics": found.verdict,
                "rhat": found.rhat,
                "ess_bulk": round(found.ess_bulk, 0),
                "ess_tail": round(found.ess_tail, 0),
                "divergences": found.divergences,
                "E-BFMI": found.e_bfmi,
                "tree_depth_hits": found.tree_depth_hits,
                **{key: fit.run[key] for key in ("chains", "warmup", "draws", "attempts")},
            }
        )
        versions.add(", ".join(f"{program} {number}" for program, number in fit.run["versions"].items()))
    methods = [
        "Posteriors were drawn with Stan's No-U-Turn sampler. Estimates are posterior means with central 95% "
        f"intervals. The seed is {DEFAULT_SEED} unless a fit's name gives another.",
        f"A fit passed if every group-level quantity had R-hat ≤ {MAX_RHAT} and bulk and tail effective "
        f"sample sizes (ESS) ≥ {MIN_ESS}, with no divergent transition and an E-BFMI ≥ {MIN_E_BFMI} in every "
        "chain. Chains that fell short were lengthened, or run again with smaller steps.",
        "An interval is called borderline if one of its ends is within three Monte Carlo errors of zero.",
        *(f"Versions: {line}." for line in sorted(versions)),
    ]
    note = "The worst value among each fit's group-level quantities. Warm-up and draws are for each chain."
    return Section(
        "Sampling", parts=[Table("diagnostics", "Diagnostics", pd.DataFrame(rows), note)], methods=methods
    )
