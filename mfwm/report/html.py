"""Writes the report: one HTML file with its charts drawn into it, and no script."""

import datetime
from pathlib import Path
from urllib.parse import quote

import jinja2

from mfwm import __version__
from mfwm.analysis.learning.accounts import RivalAccounts
from mfwm.analysis.paper import CAUTION, Paper
from mfwm.analysis.section import Figure
from mfwm.report import contents, markup, repeating
from mfwm.sharing.shared import Shared
from mfwm.store import archive

MOST_ROWS = 400  # of a table
OPENING_FINDINGS = 3  # of each analysis, on the first page
CITATIONS = [
    "Feher da Silva C, Yao Y-W, Hare TA. Can model-free reinforcement learning operate over information "
    "stored in working-memory?",
    "Daw ND, Gershman SJ, Seymour B, Dayan P, Dolan RJ (2011). Model-based influences on humans' choices "
    "and striatal prediction errors. Neuron 69: 1204.",
    "Feher da Silva C, Hare TA (2018). A note on the analysis of two-stage task results. PLOS ONE "
    "13: e0195328.",
    "Feher da Silva C, Hare TA (2020). Humans primarily use model-based inference in the two-stage task. "
    "Nature Human Behaviour 4: 1053.",
    "Carpenter B et al. (2017). Stan: a probabilistic programming language. Journal of Statistical "
    "Software 76(1).",
    "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C (2021). Rank-normalization, folding, and "
    "localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16: 667.",
]
LOO_CITATION = (
    "Vehtari A, Gelman A, Gabry J (2017). Practical Bayesian model evaluation using leave-one-out "
    "cross-validation and WAIC. Statistics and Computing 27: 1413."
)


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
    citations = list(CITATIONS)
    if any(fit.model.rule_name for _, fit in fits):
        citations.append(LOO_CITATION)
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
        citations=citations,
        most_rows=MOST_ROWS,
        opening_findings=OPENING_FINDINGS,
    )
