"""Which learning account fits a data set: a ranking by PSIS-LOO, and whether each reproduces the stays."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from mfwm import charts, labels
from mfwm.analysis import reproduction
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.models import loo
from mfwm.models.learning import Learning
from mfwm.models.request import Fit, Request
from mfwm.rules import names_for, rule_named
from mfwm.rules.modifiers import VIEWS
from mfwm.settings import DEFAULT_SEED, MAX_SEED
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import ALL, filled_subsets, subsets_of

MOST_ACCOUNTS = 40
METHOD = (
    "Accounts were ranked by their expected log predictive density (ELPD), estimated by Pareto-smoothed "
    "importance-sampling leave-one-out cross-validation (PSIS-LOO). The unit left out is one trial's "
    "choices. A difference's standard error is the larger of those over trials and over participants."
)
RANKING_WIDTH, PATTERN_WIDTH = 500, 640


def has_stickiness(name: str) -> bool:
    return "stickiness" in rule_named(name).parameters_for(second_choice=True)


def alike(names: Iterable[str], stickiness: bool) -> tuple[str, ...]:
    """All with stickiness, or all without. One that has it built in gives it to the others.

    People tend to repeat themselves, so an account with such a term would win whatever its learning rule.
    """
    names = list(names)
    if stickiness or any(map(has_stickiness, names)):
        names = [name if has_stickiness(name) else f"{name}+stickiness" for name in names]
    return tuple(dict.fromkeys(names))


def preselected(initial_states: list[str]) -> list[str]:
    """The two classic accounts, their mixture, and the rivals that matter most on this kind of task."""
    rival = "latent-state" if subsets_of(initial_states) == [ALL] else "same-or-different"
    return ["model-free", "model-based", "hybrid", "transition-dependent", rival]


def variants(initial_states: list[str]) -> list[str]:
    """The accounts that modifiers make on this task, other than stickiness."""
    found = []
    for name in names_for(initial_states):
        views = [] if name in VIEWS or name == "model-free" else [f"{name}+{view}" for view in VIEWS]
        views = [each for each in views if not rule_named(each).unsuited(initial_states)]
        found += [*views, *(f"{each}+forgetting" for each in [name, *views])]
    return found


def ranking(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """The best first. `clearly_worse` is more than two standard errors behind it."""
    table = loo.compare({name: fit.tables["pointwise"] for name, fit in fits.items()})
    return table.assign(clearly_worse=-table["difference"] > 2 * _error(table))


def _error(table: pd.DataFrame) -> pd.Series:
    return pd.Series(np.fmax(table["se_difference"], table["se_difference_by_participant"]))


def _ranking_sentence(table: pd.DataFrame) -> str:
    names, others = table["model"].map(labels.model), table.iloc[1:]
    sentence = (
        f"{names[0]} predicts the participants' choices best of these {len(table)} accounts. It is "
        f"{labels.number(-table['difference'][1], 1)} ahead of {names[1]} in ELPD, with a standard error of "
        f"{labels.number(_error(table)[1], 1)}."
    )
    if close := list(names[others.index[~others["clearly_worse"]]]):
        return f"{sentence} These data don't tell it apart from {labels.joined(close)}."
    return f"{sentence} No other account comes within two standard errors of it."


def _unlike(fits: Mapping[str, Fit]) -> list[str]:
    """Read from the fits, so that it needs no rule file."""
    plain = [name for name, fit in fits.items() if "stickiness_mean" not in set(fit.table()["parameter"])]
    if len(plain) in (0, len(fits)):
        return []
    return [
        f"This is not like with like: {labels.joined(map(labels.model, plain))} cannot repeat an aim from "
        "habit, while the others can, and a habit alone would put those ahead. To compare learning rules, "
        f"use {labels.joined(f'{name}+stickiness' for name in plain)}."
    ]


def _ranking_figure(table: pd.DataFrame, name: str, width: int | None) -> Figure:
    margin = 2 * _error(table).where(table.index > 0)
    shown = pd.DataFrame(
        {
            "account": table["model"].map(labels.model),
            "mean": table["difference"],
            "lower": table["difference"] - margin,
            "upper": table["difference"] + margin,
        }
    )
    return Figure(
        name,
        "How well each account predicts the choices",
        lambda: charts.intervals.forest(shown, "account", "ELPD, less the best account's"),
        "Expected log predictive density by PSIS-LOO, relative to the best account, with two standard errors "
        "of the difference. Further right is better.",
        table,
        width=width,
    )


class Accounts(Analysis):
    place: ClassVar[int] = 50
    title: ClassVar[str] = "Which account fits these data?"
    kind: Literal["accounts"] = "accounts"
    names: tuple[str, ...] = Field(min_length=1, max_length=MOST_ACCOUNTS)
    seed: int = Field(default=DEFAULT_SEED, ge=0, le=MAX_SEED)

    def _requests(self, data: DataSet) -> dict[str, Request]:
        return {name: Request(data, Learning.checked(name=name, seed=self.seed)) for name in self.names}

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return list(self._requests(data).values())

    def fitted(self, data: DataSet, fits: Fits) -> dict[str, Fit]:
        """The finished fits by name: the best first, and any that failed their diagnostics last."""
        done = {name: fits[request] for name, request in self._requests(data).items() if request in fits}

        def rank(name: str) -> tuple[bool, float]:
            return not done[name].passed, -done[name].tables["pointwise"]["elpd"].sum()

        return {name: done[name] for name in sorted(done, key=rank)}

    def section(self, data: DataSet, fits: Fits) -> Section:
        done = self.fitted(data, fits)
        sound = {name: fit for name, fit in done.items() if fit.passed}
        findings, notes = [], []
        if done and (waiting := [labels.model(name) for name in self.names if name not in done]):
            findings.append(f"Not fitted yet, and so not ranked: {labels.joined(waiting)}.")
        if failed := [labels.model(name) for name in done if name not in sound]:
            findings.append(f"Not ranked, for failing the diagnostics: {labels.joined(failed)}.")
        if not sound:
            return Section(self.title, findings)
        table = ranking(sound)
        if unreliable := int(table["unreliable_trials"].max()):
            notes.append(
                f"For some accounts, up to {labels.count(unreliable, 'trial')} had a Pareto k above "
                f"{loo.RELIABLE_K}, so that share of the ELPD is unreliable."
            )
        subsets = filled_subsets(data, "bridge")
        patterned = {name: fit for name, fit in sound.items() if "pattern" in fit.tables and subsets}
        side_by_side = len(sound) > 1 and bool(patterned) and subsets == [ALL]
        figures: list[Figure | Table] = []
        tables: list[Figure | Table] = []
        if len(sound) > 1:
            findings += [_ranking_sentence(table), *_unlike(sound)]
            figures.append(
                _ranking_figure(table, f"{self.kind}-ranking", RANKING_WIDTH if side_by_side else None)
            )
            each = loo.compare_by_participant(
                {name: fit.tables["pointwise"] for name, fit in sound.items()}, data.participants
            )
            tables.append(
                Table(f"{self.kind}-by-participant", "The ranking by participant", each, folded=True)
            )
        if patterned:
            scores = {name: reproduction.scores(data, fit) for name, fit in patterned.items()}
            findings += _reproduction_sentences(next(iter(sound)), scores, ranked=len(sound) > 1)
            width = PATTERN_WIDTH if side_by_side else None
            figures += reproduction.figures(data, patterned, f"{self.kind}-stay-pattern", width)
            rows = pd.concat(scores, names=["model"]).reset_index("model").reset_index(drop=True)
            heading = "The participants' scores beside each account's agents'"
            tables.append(Table(f"{self.kind}-scores", heading, rows, reproduction.METHOD, folded=True))
        if older := [labels.model(name) for name in sound if subsets and name not in patterned]:
            notes.append(
                f"An earlier release fitted {labels.joined(older)}, and kept no free-running agents."
            )
        printed = table.assign(diagnostics="passed")
        return Section(
            self.title, findings, [*figures, *tables], notes, [METHOD, reproduction.METHOD], printed=printed
        )


def _reproduction_sentences(best: str, scores: Mapping[str, pd.DataFrame], ranked: bool) -> list[str]:
    sentences = []
    if best in scores and len(scores[best]):
        sentences.append(reproduction.sentence(labels.model(best), scores[best], ranked))
    if missing := [
        labels.model(name) for name, rows in scores.items() if name != best and rows["missed"].any()
    ]:
        sentences.append(f"Of the other accounts, the agents of {labels.joined(missing)} miss the pattern.")
    return sentences


class RivalAccounts(Accounts):
    """The paper's open question: model-free learning over some state, or planning with another model?"""

    place: ClassVar[int] = 25
    title: ClassVar[str] = "The paper's rival accounts: which fits better here?"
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
