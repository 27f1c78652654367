"""Which learning account fits a data set: a ranking by PSIS-LOO, and whether each reproduces the stays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from mfwm import charts, labels
from mfwm.analysis.learning import advice, predictive_check
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.errors import InputError
from mfwm.models.learning import Learning, loo
from mfwm.models.request import AnyModel, Fit, Request
from mfwm.rules import adapted, names_for, rule_labels, rule_named
from mfwm.rules.finding import has_stickiness, modifiers_for
from mfwm.rules.modifiers import VIEWS
from mfwm.settings import DEFAULT_SEED, MAX_SEED
from mfwm.store import formats
from mfwm.tasks.form import ALL, TaskForm, symbols
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import filled_subsets

MOST_ACCOUNTS = 40
FOR_ALL = ["bias", "key-stickiness", "choice-trace", "learnt-transitions"]  # as stickiness is
METHOD = (
    "Accounts were ranked by their expected log predictive density (ELPD), estimated by Pareto-smoothed "
    "importance-sampling leave-one-out cross-validation (PSIS-LOO). The unit left out is one trial's "
    "choices. A difference's standard error is the larger of those over trials and over participants."
)
RANKING_WIDTH, PATTERN_WIDTH = 540, 620


def has(name: str, modifier: str) -> bool:
    return modifier in name.split("+")


def bare(name: str) -> str:
    """Without the modifiers that are given to all accounts or to none."""
    return "+".join(part for part in name.split("+") if part not in ["stickiness", *FOR_ALL])


def alike(
    names: Iterable[str], task: TaskForm, stickiness: bool, added: Sequence[str] = ()
) -> tuple[str, ...]:
    """All with what is `added`, and all with stickiness or all without. One that has it gives it to all.

    People tend to repeat themselves, so an account with such a term would win whatever its learning rule.
    """
    names = list(names)
    if stickiness or any(map(has_stickiness, names)):
        names = [name if has_stickiness(name) else f"{name}+stickiness" for name in names]
    names = [
        "+".join([name, *(each for each in added if each in modifiers_for(name, task))]) for name in names
    ]
    return tuple(dict.fromkeys(adapted(name, task) for name in names))


def as_usual(names: Iterable[str], task: TaskForm) -> tuple[str, ...]:
    """With stickiness and a bias, as the pages fit them. A model that lacks a habit misjudges the rest."""
    return alike(names, task, stickiness=True, added=["bias"])


def preselected(task: TaskForm) -> list[str]:
    """The two classic accounts, their mixture, and the rivals that matter most on this kind of task."""
    rival = "same-or-different" if symbols(task.initial_states) else "latent-state"
    usual = ["model-free", "model-based", "hybrid", "transition-dependent", rival]
    return [name for name in usual if name in names_for(task)]


def variants(task: TaskForm) -> list[str]:
    """The accounts that modifiers make on this task, other than those that are given to all or to none."""
    found = []
    for name in names_for(task):
        views = [] if name in VIEWS or name == "model-free" else [f"{name}+{view}" for view in VIEWS]
        views = [each for each in views if not rule_named(each).unsuited(list(task.initial_states))]
        found += [*views, *(f"{each}+forgetting" for each in [name, *views])]
    return found


def _size(name: str) -> int:
    try:
        return len(rule_named(name).parameters_for(second_choice=True))
    except InputError:  # its file stayed with a study's author
        return 0


def ranking(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """The best first. `clearly_worse` is more than two standard errors behind it."""
    table = loo.compare({name: fit.tables["pointwise"] for name, fit in fits.items()})
    return table.assign(clearly_worse=-table["difference"] > 2 * _error(table))


def _error(table: pd.DataFrame) -> pd.Series:
    return pd.Series(np.fmax(table["se_difference"], table["se_difference_by_participant"]))


def quoted(models: Iterable[str]) -> str:
    """In quotation marks, since a label can have commas of its own."""
    return labels.joined(f"“{rule_labels.model(model)}”" for model in models)


def _ranking_sentence(table: pd.DataFrame) -> str:
    names, others = [quoted([model]) for model in table["model"]], table.iloc[1:]
    sentence = (
        f"{names[0]} predicts the participants' choices best of the {len(table)} accounts ranked. It is "
        f"{labels.number(-table['difference'][1], 1)} ahead of {names[1]} in ELPD, with a standard error of "
        f"{labels.number(_error(table)[1], 1)}."
    )
    if close := list(others.loc[~others["clearly_worse"], "model"]):
        return f"{sentence} These data don't tell it apart from {quoted(close)}."
    return f"{sentence} No other account comes within two standard errors of it."


def _unlike(fits: Mapping[str, Fit]) -> list[str]:
    """Read from the fits, so that it needs no rule file."""
    plain = [name for name, fit in fits.items() if "stickiness" not in fit.quantities]
    if len(plain) in (0, len(fits)):
        return []
    alike_names = [f"{fits[name].model.rule_name}+stickiness" for name in plain]
    return [
        f"This is not like with like. There is no stickiness term in {quoted(plain)}, so a habit alone would "
        f"put the others ahead. To compare the learning rules, use {labels.joined(alike_names)}."
    ]


def _ranking_figure(table: pd.DataFrame, fits: Mapping[str, Fit], name: str, width: int | None) -> Figure:
    margin = 2 * _error(table).where(table.index > 0)
    shown = pd.DataFrame(
        {
            "account": table["model"].map(rule_labels.model),
            "mean": table["difference"],
            "lower": table["difference"] - margin,
            "upper": table["difference"] + margin,
        }
    )
    return Figure(
        name,
        "How well each account predicts the choices",
        lambda: charts.intervals.forest(shown, "account", "ELPD difference"),
        "Expected log predictive density by PSIS-LOO, relative to the best account, with two standard errors "
        "of the difference. Further right is better.",
        table.assign(model=[fits[short].model.rule_name for short in table["model"]]),
        width=width,
    )


def _ranked(fits: Mapping[str, Fit], name: str, width: int | None) -> Section:
    if len(fits) < 2:
        return Section("")
    table, notes = ranking(fits), []
    if unreliable := int(table["unreliable_trials"].max()):
        notes.append(
            f"For some accounts, up to {labels.count(unreliable, 'trial')} had a Pareto k above "
            f"{loo.RELIABLE_K}, so that share of the ELPD is unreliable."
        )
    return Section(
        "",
        [_ranking_sentence(table), *_unlike(fits)],
        [_ranking_figure(table, fits, f"{name}-ranking", width)],
        notes,
    )


def _pattern(data: DataSet, fits: Mapping[str, Fit], name: str, width: int | None) -> Section:
    """`fits` has the best account first."""
    if not filled_subsets(data, "bridge"):
        return Section("")
    simulated = {
        model: draws
        for model, fit in fits.items()
        if (draws := predictive_check.agents(data, fit)) is not None
    }
    findings, notes = [], []
    if older := [model for model, fit in fits.items() if formats.stored_agents(data, fit) is None]:
        notes.append(
            f"An earlier release fitted {quoted(older)}, and kept no agents that suit this check. Their "
            "agents need the rule's file, and have each participant's posterior medians."
        )
    if not simulated:
        return Section("", notes=notes)
    scores = {model: predictive_check.scores(data, draws) for model, draws in simulated.items()}
    best = next(iter(fits))
    if best in scores and len(scores[best]):
        findings.append(predictive_check.sentence(quoted([best]), scores[best], ranked=len(fits) > 1))
    findings += [
        f"The agents of {quoted([model])} miss {predictive_check.missed(rows)}."
        for model, rows in scores.items()
        if model != best and rows["missed"].any()
    ]
    rows = pd.concat(scores, names=["model"]).reset_index("model").reset_index(drop=True)
    heading = "The participants' scores beside those of each account's agents"
    named = rows.assign(model=[fits[short].model.rule_name for short in rows["model"]])
    table = Table(f"{name}-scores", heading, named, predictive_check.METHOD, folded=True)
    figures = predictive_check.figures(data, simulated, rows, f"{name}-stay-pattern", width)
    return Section("", findings, [*figures, table], notes)


class Accounts(Analysis):
    topic = "Accounts of learning"
    kind: Literal["accounts"] = "accounts"
    names: tuple[str, ...] = Field(min_length=1, max_length=MOST_ACCOUNTS)
    moderators: tuple[str, ...] = ()
    on: tuple[str, ...] = ()  # what they shift; empty for each account's usual parameters
    seed: int = Field(default=DEFAULT_SEED, ge=0, le=MAX_SEED)

    def model(self, name: str) -> Learning:
        return Learning.checked(name=name, moderators=self.moderators, on=self.on, seed=self.seed)

    def short(self, name: str) -> str:
        """Without the bias, if all have one. The title then says so once."""
        if len(self.names) > 1 and all(has(each, "bias") for each in self.names):
            return "+".join(part for part in name.split("+") if part != "bias")
        return name

    def choices(self) -> list[str]:
        is_usual = self.names == type(self).model_fields["names"].default
        return [
            *([] if is_usual else (rule_labels.model(self.short(name)) for name in self.names)),
            *(["each with a bias"] if self.short(self.names[0]) != self.names[0] else []),
            *self.model(self.names[0]).choices(),
        ]

    def _requests(self, data: DataSet) -> dict[str, Request]:
        return {name: Request(data, self.model(name)) for name in self.names}

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        """The simplest first, so that a ranking can be shown soon."""
        return sorted(self._requests(data).values(), key=lambda request: _size(request.model.rule_name))

    def fitted(self, data: DataSet, fits: Fits) -> dict[str, Fit]:
        """The finished fits by name: the best first, and any that failed their diagnostics last."""
        done = {name: fits[request] for name, request in self._requests(data).items() if request in fits}

        def rank(name: str) -> tuple[bool, float]:
            return not done[name].passed, -done[name].tables["pointwise"]["elpd"].sum()

        return {name: done[name] for name in sorted(done, key=rank)}

    def _sound(self, done: Mapping[str, Fit]) -> dict[str, Fit]:
        """Those that passed, by their short names."""
        return {self.short(name): fit for name, fit in done.items() if fit.passed}

    def so_far(self, data: DataSet, fits: Fits) -> str:
        sound = self._sound(self.fitted(data, fits))
        return f"So far: {_ranking_sentence(ranking(sound))}" if len(sound) > 1 else ""

    def main_models(self, data: DataSet) -> list[AnyModel]:
        return [self.model(name) for name in self.names]

    def section(self, data: DataSet, fits: Fits) -> Section:
        done = self.fitted(data, fits)
        if not done:
            return Section(self.label())
        sound = self._sound(done)
        unranked = []
        if waiting := [self.short(name) for name in self.names if name not in done]:
            unranked.append(f"Not fitted yet, and so not ranked: {quoted(waiting)}.")
        failed = {name: fit for name, fit in done.items() if not fit.passed}
        unranked += [
            f"{quoted([self.short(name)])} is not ranked, since it failed its diagnostics. "
            f"{advice.after_failure(fit, data, tried=failed)}"
            for name, fit in failed.items()
        ]
        # With one subset the stay pattern is narrow enough to stand beside the ranking.
        beside = len(sound) > 1 and filled_subsets(data, "bridge") == [ALL]
        ranked = _ranked(sound, self.kind, RANKING_WIDTH if beside else None)
        pattern = _pattern(data, sound, self.kind, PATTERN_WIDTH if beside else None)
        printed = ranking(done)
        printed["diagnostics"] = [done[name].diagnostics.verdict for name in printed["model"]]
        return Section(
            self.label(),
            findings=[*ranked.findings, *pattern.findings, *unranked],
            parts=sorted([*ranked.parts, *pattern.parts], key=lambda part: part.folded),
            notes=[*ranked.notes, *pattern.notes],
            cautions=advice.on_bias(list(sound.values())[:1], data),
            methods=[METHOD, predictive_check.METHOD],
            printed=printed,
        )


class RivalAccounts(Accounts):
    """The paper's open question: model-free learning over some state, or planning with another model?"""

    topic = "The paper's rival accounts"
    kind: Literal["rival-accounts"] = "rival-accounts"  # type: ignore[assignment]
    names: tuple[str, ...] = (
        "model-based+stickiness",
        "transition-dependent+stickiness",
        "hybrid",
        "hybrid+first-letter",
        "hybrid+second-letter",
        "hybrid+same-or-different",
    )

    def section(self, data: DataSet, fits: Fits) -> Section:
        section = super().section(data, fits)
        question = (
            "The paper leaves open whether its reward effects come from model-free learning over some state, "
            "or from model-based learning with another model. The four hybrids differ in what their "
            "model-free part takes the state to be. The other two accounts have no model-free part. All have "
            "stickiness."
        )
        caution = (
            "This says only which of these accounts fits these data better. An account that nobody has "
            "written down could fit better still, and, as in the paper, no conclusion about model-free "
            "learning in working memory follows."
        )
        findings = [*section.findings, caution] if section.parts else section.findings
        return replace(section, findings=findings, notes=[question, *section.notes])
