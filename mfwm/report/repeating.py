"""The commands that repeat a report, and the files that they name."""

import json
import shlex

from mfwm.analysis.covariates.effects import Effects
from mfwm.analysis.follow_up.simple_effects import SimpleEffects
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.response_times import Slowing
from mfwm.analysis.stays.compare import Compare
from mfwm.models.regression import Regression
from mfwm.models.request import AnyModel
from mfwm.settings import Settings
from mfwm.sharing.shared import Shared
from mfwm.store import archive

LAYOUT, ANALYSES = "layout.toml", "analyses.json"
STAY_FIELDS = set(Regression.model_fields) - {"kind", "subset", "by_visit", "shared_mean"}
RENAMED = {
    "by_hand": "exclude",
    "name": "model",
    "moderators": "moderator",
}  # any other option is named after its field


def _covariate_options(covariates: dict) -> list[str]:
    words = [f"--covariate={covariates['formula']}"] if covariates["formula"] else []
    for field, option in (("orders", "levels"), ("cuts", "cut")):
        for name, values in covariates[field].items():
            words.append(f"--{option}={name}={','.join(map(str, values))}")
    return words


def _options(settings: Settings, *fields: str) -> list[str]:
    """The fields are all written out, because a study file has defaults of its own."""
    words = []
    for name, value in settings.model_dump(include=set(fields)).items():
        option = RENAMED.get(name, name).replace("_", "-")
        if name == "covariates":
            words += _covariate_options(value)
        elif isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        else:
            words += [f"--{option}={item}" for item in (value if isinstance(value, tuple) else [value])]
    return words


def _command_for(model: AnyModel) -> list[str]:
    """The command's name, and its options."""
    if model.kind == "learning":
        pooling = ["by_condition"] if model.by_condition or model.covariates else []
        return ["fit", *_options(model, "name", "covariates", "moderators", "on", "seed", *pooling)]
    if model.kind == "regression":
        return ["regress", *_options(model, "subset", *STAY_FIELDS)]
    return [
        "regress",
        f"--outcome=rt{model.stage}",
        *(["--previous-outcome"] if model.previous_outcome else []),
        *_options(model, "varying", "covariates", "moderators", "seed"),
    ]


def files(shared: Shared) -> dict[str, str]:
    kept = {"format": archive.FORMAT, "kept": [each.model_dump() for each in shared.about.kept]}
    found = {ANALYSES: json.dumps(kept, indent=1, ensure_ascii=False)}
    if shared.about.layout:
        found[LAYOUT] = shared.about.layout
    return found


def commands(shared: Shared) -> list[str]:
    """The last repeats every analysis. Those before it print the main tables."""
    rules = shared.about.exclusions
    data = ["DATA", *_options(rules, *rules.model_dump(exclude_defaults=True))]
    if shared.about.layout:
        data.append(f"--layout={LAYOUT}")
    lines = [["stays", *data, *_options(shared.about.regression, "missed")]]
    for analysis in (result.analysis for result in shared.results):
        if isinstance(analysis, Compare) and not analysis.beside:
            fitted = analysis.by.added_to(analysis.regression, shared.data)
            lines.append(["regress", *data, *_options(fitted, *STAY_FIELDS)])
        elif isinstance(analysis, Effects | Slowing) and not analysis.model.by_visit:
            command, *own = _command_for(analysis.main_models(shared.data)[0])
            lines.append([command, *data, *own])
        elif isinstance(analysis, SimpleEffects):
            command, *own = _command_for(analysis.model)
            lines.append([command, *data, *own, *_options(analysis, "within")])
        elif isinstance(analysis, Accounts) and len(analysis.names) > 1:
            models = [f"--model={name}" for name in analysis.names]
            lines.append(["compare", *data, *models, *_options(analysis, "moderators", "on", "seed")])
    for request in shared.fits:
        model = request.model
        if model.rule_name and request.data.digest == shared.data.digest and not model.by_visit:
            command, *own = _command_for(model)
            lines.append([command, *data, *own])
    lines.append(["report", *data, f"--analysis={ANALYSES}", "--out=report.html"])
    return list(dict.fromkeys(shlex.join(["mfwm", *words]) for words in lines))


def explanation(shared: Shared) -> str:
    saving = "Save the files below in the folder where you run the commands."
    if shared.others:
        return f"DATA stands for the study file, which holds every data set that is compared here. {saving}"
    if not shared.anonymous:
        return f"DATA stands for the original files or their folder, or for the study file. {saving}"
    if shared.about.layout:
        adding = "add --exclude for anyone who was excluded by hand"
    else:
        adding = (
            "add --layout with the layout from the Data sets page, and --exclude for anyone who was excluded "
            "by hand. Neither is given here, because they can name people"
        )
    return (
        f"DATA stands for the study file, which holds these very fits. {saving} To start from the original "
        f"files, {adding}. Participants are then in another order, so estimates agree only as closely as "
        "two fits with different seeds do."
    )
