"""The report's methods section, written from what was really run."""

import shlex
from collections.abc import Mapping

import pandas as pd

from mfwm.models.learning import Learning
from mfwm.models.regression import Regression
from mfwm.models.request import MAX_RHAT, MIN_ESS, Fit
from mfwm.settings import Settings
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import Exclusions
from mfwm.trials.pairs import SUBSET_MEANINGS, subsets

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


def pairing(data: DataSet) -> list[str]:
    return [
        "A pair is two successive completed trials of one participant in one condition and visit. Each "
        "subset was fitted apart, with all conditions in one fit.",
        *(f"{subset}: {SUBSET_MEANINGS[subset]}" for subset in subsets(data)),
    ]


def sampling(fits: Mapping[str, Fit]) -> list[str]:
    versions = {
        ", ".join(f"{name} {number}" for name, number in fit.run["versions"].items()) for fit in fits.values()
    }
    seeds = sorted({fit.model.seed for fit in fits.values()})
    return [
        "Posteriors were drawn with Stan's No-U-Turn sampler; the Diagnostics table has each fit's "
        "settings. Estimates are posterior means with central 95% intervals. Seed: "
        f"{', '.join(map(str, seeds))}, plus one for each further try.",
        f"A fit passed if every group-level quantity had R-hat ≤ {MAX_RHAT} and bulk and tail ESS ≥ "
        f"{MIN_ESS}, with no divergent transition. One that missed was tried again with more effort.",
        *(f"Versions: {line}." for line in sorted(versions)),
    ]


def diagnostics(fits: Mapping[str, Fit]) -> pd.DataFrame:
    settings = ["chains", "warmup", "draws", "thin", "adapt_delta", "max_treedepth", "attempts"]
    return pd.DataFrame(
        {
            "fit": name,
            "diagnostics": fit.diagnostics.verdict,
            **vars(fit.diagnostics),
            **{key: fit.run[key] for key in settings},
        }
        for name, fit in fits.items()
    )


def _options(settings: Settings) -> list[str]:
    """Command-line options are named after the settings' fields."""
    words = []
    for name, value in settings.model_dump(exclude_defaults=True, exclude={"subset", "name"}).items():
        option = "--exclude" if name == "by_hand" else "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words.append(option if value else option.replace("--", "--no-"))
        else:
            words += [f"{option}={item}" for item in (value if isinstance(value, tuple) else [value])]
    return words


def commands(model: Regression, learning: list[Learning], rules: Exclusions, own_layout: bool) -> list[str]:
    data = ["DATA", *["--layout=layout.toml"] * own_layout, *_options(rules)]
    regression = [
        f"--varying={model.varying}",
        f"--missed={model.missed}",
        *_options(model.but(varying="all", missed="bridge")),
    ]
    return [
        shlex.join(words)
        for words in [
            ["mfwm", "stays", *data, f"--missed={model.missed}"],
            ["mfwm", "regress", *data, *regression],
            *(["mfwm", "fit", *data, f"--model={each.name}", *_options(each)] for each in learning),
            ["mfwm", "report", *data, *regression, "--out=report.html"],
        ]
    ]
