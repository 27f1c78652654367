"""What `regress` and `fit` print, with the follow-up questions that their options ask."""

from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd

from mfwm.analysis.follow_up.simple_effects import SimpleEffects
from mfwm.analysis.learning.estimates import participant_table
from mfwm.analysis.section import Analysis, Fits
from mfwm.analysis.with_and_without import WithAndWithout
from mfwm.cli import options, output
from mfwm.models import draws
from mfwm.models.posterior import Posterior, simple_effects
from mfwm.models.request import Fit, Request
from mfwm.store.archive import write_whole
from mfwm.tables import to_csv
from mfwm.trials.dataset import DataSet


def _subset(fit: Fit) -> str:
    return fit.model.subset if fit.model.kind == "regression" else "all"


def _rows(fit: Fit, data: DataSet, within: tuple[str, ...], bound: float | None) -> pd.DataFrame:
    """The fit's own rows, and then any simple effects."""
    posterior, parts = Posterior(fit, data), []
    for found in [posterior.summary, *([simple_effects(fit, data, within)] if within else [])]:
        parts.append(
            found.rows.assign(p_equivalent=posterior.within_bound(found, bound)) if bound else found.rows
        )
    return pd.concat(parts, ignore_index=True).assign(subset=_subset(fit), model=fit.model.rule_name)


def _table(analysis: Analysis, data: DataSet, found: Fits) -> pd.DataFrame:
    """With the columns of the analysis's own table, and those that the options add."""
    typed, usual = click.get_current_context().params, analysis.section(data, found).printed
    assert usual is not None
    fits = [found[Request(data, model)] for model in analysis.main_models(data)]
    if typed.get("each"):
        return participant_table(fits[0], data)
    rows = pd.concat([_rows(fit, data, typed["within"], typed["equivalent"]) for fit in fits])
    return rows.filter([*usual.columns, "within", "p_equivalent"])


def _save(path: Path, table: pd.DataFrame) -> None:
    write_whole(path, to_csv(table).encode())
    output.note(f"Wrote {path}.")


def show(analysis: Analysis, data: DataSet, also: Sequence[Analysis] = ()) -> None:
    """`also` say more about the same fits."""
    typed = click.get_current_context().params
    within = typed["within"]
    files = {name: typed[name] for name in ("draws", "participant_draws") if typed[name]}
    for name, path in files.items():
        options.check_name(path, f"--{name.replace('_', '-')}", [".csv"])
    analysis.check(data)
    models = analysis.main_models(data)
    asked = [SimpleEffects.checked(model=model, within=within) for model in models if within]
    for each in asked:
        each.check(data)

    shown = output.as_asked(analysis)
    found = output.fitted(shown, data)
    output.say([shown, *also, *asked[-1:]], data, found)
    fits = {_subset(fit): fit for fit in (found[Request(data, model)] for model in models)}
    if isinstance(shown, WithAndWithout):
        versions = shown.versions(data).items()
        tables = [_table(analysis, each, found).assign(exclusions=name) for name, each in versions]
        output.print_table(pd.concat(tables))
    else:
        output.print_table(_table(analysis, data, found))
    for name, path in files.items():
        _save(path, draws.of_subsets(fits, participants_of=data if name == "participant_draws" else None))
    output.exit_by_diagnostics(found.values())
