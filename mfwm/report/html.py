"""Writes the report: one HTML file with its charts drawn into it, and no script."""

import datetime
import re
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from mfwm import __version__
from mfwm.analysis import assumptions, compare, learning, paper, robustness
from mfwm.charts import intervals, stays, style
from mfwm.engine import results
from mfwm.models.regression import MAIN_TERMS, Regression
from mfwm.models.request import Fit, Request
from mfwm.reading import published
from mfwm.reading.layout import built_in
from mfwm.report import methods
from mfwm.sharing import anonymity
from mfwm.store.datasets import About
from mfwm.trials import exclusions, overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import SUBSET_MEANINGS, subsets


def _svg(chart: style.Chart) -> Markup:
    """Vega escapes the text in it. Ids are dropped, since they would repeat from chart to chart."""
    return Markup(re.sub(r' id="[^"]*"', "", style.render(chart, "svg").decode()))


def _table(table: pd.DataFrame) -> Markup:
    whole = {name: "{:,.0f}".format for name in table if str(name).startswith("ess_")}
    return Markup(
        table.to_html(
            index=False, border=0, na_rep="", float_format="{:.3f}".format, formatters=whole, escape=True
        )
    )


def _subset(data: DataSet, model: Regression, alias: dict[str, str]) -> dict[str, Any]:
    panels = compare.panels_of([(data, condition) for condition in data.conditions])
    fit = results.load(Request(data, model))
    comparison = compare.Comparison(panels, model, {data: fit} if fit else {})
    people = comparison.participants()
    section = {
        "name": model.subset,
        "meaning": SUBSET_MEANINGS[model.subset],
        "sentences": [*comparison.sentences(), *comparison.caveats()],
        "charts": [
            stays.stay_chart(
                comparison.stays(),
                people.assign(participant=people["participant"].map(alias)),
                f"Stay probabilities, {model.subset}",
            )
        ],
        "tables": {"Stays": comparison.stays()},
    }
    if fit:
        parts = {"Coefficients": comparison.coefficients(), "Differences": comparison.differences(panels[0])}
        section["charts"] = [
            *section["charts"],
            *(
                intervals.coefficient_chart(
                    rows, f"{name} with 95% intervals, {model.subset}, varying = {model.varying}"
                )
                for name, rows in parts.items()
                if len(rows)
            ),
        ]
        section["tables"] = {
            "Stays": comparison.stays(),
            "Coefficients and contrasts": fit.table().drop(columns="contrast"),
            "Standard deviations": fit.table("spread"),
        }
    return section


def _assumptions(data: DataSet, model: Regression) -> dict[str, Any] | None:
    found = {
        subset: fit
        for subset in assumptions.checked_subsets(data, model)
        if (fit := results.load(Request(data, model.but(subset=subset))))
    }
    if not found:
        return None
    checked, predicted = assumptions.check(data, found), assumptions.predictions(data, model)
    return {
        "account": assumptions.ACCOUNT,
        "note": assumptions.AGENTS_NOTE,
        "sentences": assumptions.findings(checked, predicted),
        "charts": [
            intervals.assumption_chart(checked, predicted, term, f"varying = {model.varying}")
            for term in MAIN_TERMS
        ],
        "table": checked,
    }


def _learning(data: DataSet, fits: dict[str, Fit]) -> dict[str, Any]:
    compared = learning.comparison(fits, data)
    return {
        "models": [
            {
                "name": title,
                "chart": intervals.group_chart(fit.table(), f"Group estimates: {title}"),
                "table": learning.group_table(fit),
            }
            for title, fit in fits.items()
        ],
        "loo": {"sentence": learning.comparison_sentence(compared[0]), "table": compared[0]}
        if compared
        else None,
    }


def report(stored: DataSet, about: About, left_out: pd.DataFrame, keep_ids: bool = False) -> str:
    """From the fits that are stored; it runs none. `about.regression` holds the analysis settings."""
    model, data = about.regression, exclusions.apply(stored, about.exclusions)
    learnt = learning.stored(data)
    varied = {
        f"{subset}, {variation}": fit
        for (variation, subset), request in robustness.requests(data, model).items()
        if (fit := results.load(request))
    }
    shared, shared_about = (
        (stored, about) if keep_ids else anonymity.anonymised(stored, about, [model.covariate or ""])
    )
    alias = dict(zip(stored.participants, shared.participants, strict=True))
    own_layout = bool(about.layout) and about.layout not in {
        layout.to_toml() for layout in built_in().values()
    }
    robust = robustness.table(data, model)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"svg": _svg, "table": _table}
    return environment.get_template("report.html").render(
        name=shared_about.name,
        simulated=data.simulated,
        version=__version__,
        date=datetime.date.today().isoformat(),
        failed=[name for name, fit in (varied | learnt).items() if not fit.passed],
        caution=paper.CAUTION if about.published else "",
        about_data=[
            *[published.CREDIT] * about.published,
            " ".join(overview.design(data)),
            *shared_about.notes,
        ],
        summary=overview.by_condition(data),
        pairs=overview.pairs_by_subset(data, model.missed),
        left_out=left_out if keep_ids else anonymity.left_out_totals(left_out),
        rules=about.exclusions.describe(),
        excluded=exclusions.excluded(shared, shared_about.exclusions),
        how_to_read=stays.HOW_TO_READ,
        subsets=[_subset(data, model.but(subset=subset), alias) for subset in subsets(data)],
        assumptions=_assumptions(data, model),
        robustness={"sentences": robustness.findings(robust), "table": robustness.wide(robust)}
        if len(robust)
        else None,
        learning=_learning(data, learnt),
        diagnostics=methods.diagnostics(varied | learnt),
        methods={
            "Pairs": methods.pairing(data),
            "Regression": model.describe(data),
            **{f"Learning model: {title}": learning.description(fit, data) for title, fit in learnt.items()},
            "Sampling": methods.sampling(varied | learnt),
            "Data": [f"SHA-256 of the analysed trial table, with its original ids: {data.digest}"],
        },
        commands=methods.commands(
            model,
            [each for title, each in learning.models_for(data).items() if title in learnt],
            shared_about.exclusions,
            own_layout,
        ),
        layout=shared_about.layout * own_layout,
        ids_replaced=not keep_ids,
        citations=[*methods.CITATIONS, *[methods.LOO_CITATION] * bool(learnt)],
    )
