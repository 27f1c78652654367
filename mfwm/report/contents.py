"""The report's sections, from a `Shared` and from nothing else."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from mfwm import labels
from mfwm.analysis import stored_fit
from mfwm.analysis.registry import gather
from mfwm.analysis.section import Section, Table
from mfwm.analysis.simulated.introduction import task_figures
from mfwm.models.request import MAX_RHAT, MIN_E_BFMI, MIN_ESS, Fit
from mfwm.reading import published
from mfwm.settings import DEFAULT_SEED
from mfwm.sharing.shared import Shared
from mfwm.trials import exclusions, overview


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
    if len(excluded := exclusions.excluded(shared.own.stored, about.exclusions)):
        parts.append(Table("excluded", "Excluded participants", excluded))
    if len(shared.own.left_out):
        parts.append(Table("left-out", "Left out when the files were read", shared.own.left_out, folded=True))
    methods = [
        "A pair is two successive completed trials of one participant in one visit.",
        *(f"{labels.subset(name)}: {meaning}" for name, meaning in data.task.meanings.items()),
        f"The SHA-256 digest of the analysed trial table is {data.digest}.",
    ]
    return Section("Data", findings, [*task_figures(data), *parts], about.notes, methods).worded(data)


def results(shared: Shared) -> list[Section]:
    """The kept results, in their order and under their names."""
    sections = []
    for result in shared.results:
        fits = gather(result.analysis, shared.data, shared.fits.get).fits
        sections.append(
            replace(
                result.analysis.result(shared.data, fits),
                title=result.own_name or shared.data.worded(result.name),
            )
        )
    return sections


def named_fits(shared: Shared) -> list[tuple[str, Fit]]:
    whose = {held.analysed.digest: f" ({held.stored.label})" for held in shared.others.values()}
    whose[shared.data.digest] = ""
    named = []
    for request, fit in shared.fits.items():
        derived = (
            " (simulated agents)"
            if request.data.simulated and not shared.data.simulated
            else " (made from the data)"
        )
        named.append(
            (
                fit.model.full_title + whose.get(request.data.digest, derived),
                fit,
            )
        )
    return [*named, *((stored_fit.title_of(each), each.fit) for each in shared.listed_fits)]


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
                "divergent_batches_run_again": fit.discarded,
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
        "An interval is called borderline if one of its ends is within three Monte Carlo errors of zero, so "
        "that a fit with another seed could move it across.",
        *(f"Versions: {line}." for line in sorted(versions)),
    ]
    note = "The worst value among each fit's group-level quantities. Warm-up and draws are for each chain."
    return Section(
        "Sampling", parts=[Table("diagnostics", "Diagnostics", pd.DataFrame(rows), note)], methods=methods
    )
