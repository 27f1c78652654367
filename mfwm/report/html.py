"""Writes the report: one HTML file with its charts drawn into it, and no script."""

import datetime
from pathlib import Path
from urllib.parse import quote

import jinja2

from mfwm import __version__
from mfwm.analysis.learning.accounts import RivalAccounts
from mfwm.analysis.manuscript.references import REFERENCES
from mfwm.analysis.paper import CAUTION, Paper
from mfwm.analysis.section import Figure
from mfwm.report import contents, markup, repeating
from mfwm.sharing.shared import Shared
from mfwm.store import archive

MOST_ROWS = 400  # of a table
OPENING_FINDINGS = 8  # of each analysis, on the first page
ALWAYS_CITED = [
    "Feher da Silva, Yao & Hare",
    "Daw et al., 2011",
    "Feher da Silva & Hare, 2018",
    "Feher da Silva & Hare, 2020",
    "Carpenter et al., 2017",
    "Vehtari et al., 2021",
]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(svg=markup.svg, table=markup.table, equation=markup.equation, quote=quote)
    environment.tests["figure"] = lambda part: isinstance(part, Figure)
    return environment.get_template("report.html")


def report(shared: Shared) -> str:
    """It runs no fit, and sees nothing that `shared` doesn't hold."""
    shared.check_whole()
    fits = contents.named_fits(shared)
    cited = [*ALWAYS_CITED, shared.data.task.source]
    if any(fit.model.rule_name for _, fit in fits):
        cited.append("Vehtari et al., 2017")
    about_the_paper = any(isinstance(result.analysis, Paper | RivalAccounts) for result in shared.results)
    return _template().render(
        name=shared.about.name,
        simulated=shared.data.simulated,
        version=__version__,
        date=datetime.date.today().isoformat(),
        failed=[name for name, fit in fits if not fit.passed],
        caution=CAUTION if shared.about.published or about_the_paper else "",
        data=contents.about_the_data(shared),
        results=contents.results(shared),
        format=archive.FORMAT,
        sampling=contents.sampling(fits) if fits else None,
        commands=repeating.commands(shared),
        files=repeating.files(shared),
        how_to_repeat=repeating.explanation(shared),
        citations=[REFERENCES[name] for name in dict.fromkeys(cited)],
        most_rows=MOST_ROWS,
        opening_findings=OPENING_FINDINGS,
    )
