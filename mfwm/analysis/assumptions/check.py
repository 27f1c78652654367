"""Checks the regression's coefficients against what the standard hybrid account allows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.agents.simulate import Population
from mfwm.analysis import wording
from mfwm.analysis.assumptions import agent_search
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.errors import InputError
from mfwm.models.regression import Regression
from mfwm.models.request import FAILED, Fit, Request
from mfwm.rules import rule_labels
from mfwm.tasks.form import ALL
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import filled_subsets, pairs, stays_after

if TYPE_CHECKING:
    from mfwm.charts.style import Chart

ACCOUNT = (
    "The standard hybrid account allows no negative reward effect, no reward effect across different "
    "initial states, and only one sign of the interaction in each subset. An interval that lies wholly "
    "outside what it allows is flagged."
)
SEARCH = (
    "Each agent played a sample of the participants' own tasks, at its default parameters and at every mix "
    "of low and high values (0.1 and 0.9 for a rate). It counts as able to produce a sign if, on fresh "
    f"trials, its pooled coefficient exceeded both {agent_search.CLEAR_EFFECT:g} and four standard errors."
)
CHANCE = (
    "The intervals are not corrected for their number. The chance of a flag takes the comparisons to be "
    "independent, with 5% for a coefficient that must be zero and up to 2.5% for one with an allowed sign."
)
ALLOWED_SIGNS = {"zero": (), "zero or positive": (1,), "zero or negative": (-1,), "any": (-1, 1)}
FLAGGED, BORDERLINE, FINE = "flagged", "borderline", "allowed"
DIRECTIONS = {1: "positive", -1: "negative"}
SYMBOLS = {"zero": "= 0", "zero or positive": "≥ 0", "zero or negative": "≤ 0", "any": "any"}
SIGN = ["subset", "term", "sign"]
COLUMNS = ["subset", "condition", "term", "allowed", "result", "mean", "lower", "upper", "probability"]


def allowed(data: DataSet, model: Regression, term: str) -> str:
    if term == "reward":  # model-free values belong to one initial state, and a reward never lowers them
        return "zero or positive" if model.subset in (ALL, "same-letters") else "zero"
    # Planning repeats the aim. Whether that is the same key depends on the task's own mapping.
    found = pairs(data, model.subset, model.missed)
    agrees = found["stay"] == stays_after(data.task, ALL, data.events, found["first"].to_numpy())[0]
    if agrees.all():
        return "zero or positive"
    return "any" if agrees.any() else "zero or negative"


def result(row: pd.Series) -> str:
    """Of one coefficient with its `allowed`. A borderline one could be flagged or not with another seed."""
    verdict = wording.verdict(row)
    if row["diagnostics"] == FAILED:
        return "fit failed"
    if verdict == "not estimable":
        return labels.NOT_ESTIMABLE
    if verdict == "unclear" or np.sign(row["mean"]) in ALLOWED_SIGNS[row["allowed"]]:
        return FINE
    return BORDERLINE if verdict == "borderline" else FLAGGED


def comparisons(data: DataSet, model: Regression, fit: Fit) -> pd.DataFrame:
    """A row for each condition and main term. `probability` is that of the estimate's own sign."""
    rows = fit.table().assign(subset=model.subset)
    rows = rows[rows["term"].isin(data.task.main_terms()) & ~rows["contrast"]]
    rows["allowed"] = rows["term"].map({term: allowed(data, model, term) for term in data.task.main_terms()})
    rows["result"] = [result(row) for _, row in rows.iterrows()]
    rows["probability"] = rows["p_positive"].where(rows["mean"] > 0, 1 - rows["p_positive"])
    return rows[[*COLUMNS, "diagnostics"]]


def chance_of_a_flag(allowances: pd.Series) -> tuple[float, float]:
    """If the account holds: where the effects that it allows are large, and where they are all zero."""
    must_be_zero, one_sided = (allowances == "zero").sum(), allowances.str.startswith("zero or").sum()
    return 1 - 0.95**must_be_zero, 1 - 0.95**must_be_zero * 0.975**one_sided


def _overall(checked: pd.DataFrame) -> list[str]:
    made = checked[checked["result"].isin([FLAGGED, BORDERLINE, FINE]) & (checked["allowed"] != "any")]
    if made.empty:
        return ["No coefficient could be checked against the hybrid account."]
    flagged, borderline = (int((made["result"] == kind).sum()) for kind in (FLAGGED, BORDERLINE))
    answer = (
        f"Of {labels.count(len(made), 'coefficient')}, {flagged or 'none'} "
        f"{'lie' if flagged > 1 else 'lies'} clearly outside what the hybrid account allows"
    )
    if borderline:
        answer += f", and {borderline} {'is' if borderline == 1 else 'are'} borderline"
    least, most = chance_of_a_flag(made["allowed"])
    chance = f"in at most about {most:.0%} of such studies"
    if least:
        chance = (
            f"in about {least:.0%} of such studies (up to {most:.0%} if the allowed effects were all zero)"
        )
    return [f"{answer}. If the account held, chance alone would raise at least one flag {chance}."]


def _left_out(checked: pd.DataFrame) -> list[str]:
    causes = {
        "fit failed": "the fit failed its diagnostics",
        labels.NOT_ESTIMABLE: "these trials give no estimate",
    }
    return [
        f"{labels.count(count, 'coefficient')} could not be checked, because {cause}."
        for kind, cause in causes.items()
        if (count := int((checked["result"] == kind).sum()))
    ]


def place(row: pd.Series) -> str:
    """Such as "Same letters, sequential"."""
    subset = labels.subset(row["subset"])
    return subset if row["condition"] == "all" else f"{subset}, {row['condition']}"


def _flags(checked: pd.DataFrame) -> pd.DataFrame:
    flags = checked[checked["result"].isin([FLAGGED, BORDERLINE])]
    return flags.assign(sign=np.sign(flags["mean"]).astype(int))


def _flag_sentence(flag: pd.Series) -> str:
    probability = "above 0.999" if flag["probability"] > 0.999 else f"{flag['probability']:.3f}"
    sentence = (
        f"{place(flag)}: {labels.term(flag['term'], capital=False)} is {labels.estimate(flag)}, "
        f"{DIRECTIONS[flag['sign']]} with posterior probability {probability}, where the account allows "
        f"{flag['allowed']}."
    )
    if flag["result"] == BORDERLINE:
        sentence += f" {wording.BORDERLINE}"
    return sentence


def _producer_sentences(wanted: pd.DataFrame, producers: pd.DataFrame) -> list[str]:
    sentences, able = [], []
    for _, sign in wanted.iterrows():
        rows = producers[producers[SIGN].eq(sign).all(axis=1)]
        able.append(list(rows["agent"]))
        sizes = [
            f"{rule_labels.model(row['agent'])} ({labels.number(row['estimate'])})"
            for _, row in rows.iterrows()
        ]
        sentences.append(
            f"{labels.subset(sign['subset'])}: a {DIRECTIONS[sign['sign']]} "
            f"{labels.term(sign['term'], capital=False)} coefficient can come from "
            f"{'these agents: ' + '; '.join(sizes) if sizes else 'none of the agents searched'}."
        )
    if len(able) > 1:
        every = [rule_labels.model(agent) for agent in able[0] if all(agent in others for others in able)]
        sentences.append(f"Agents that can produce each of these signs: {'; '.join(every) or 'none'}.")
    if len(standard := producers[producers["agent"].isin(["model-free", "model-based", "hybrid"])]):
        where = "even at their default parameters" if standard["defaults"].any() else "at extreme parameters"
        sentences.append(
            f"The standard account's own agents are among them, {where}. The regression looks "
            "only one trial back, so the account's rules for its coefficients are approximate."
        )
    caution = "That an agent can produce a sign is no finding about how the participants learned."
    if "transition-dependent" in set(producers["agent"]):
        caution = f"The transition-dependent agents have no model-free part. {caution}"
    return [*sentences, caution]


def _people_figure(checked: pd.DataFrame, term: str) -> Figure:
    rows = checked[checked["term"] == term]
    shown = rows.assign(
        heading=rows["subset"].map(labels.subset) + " (" + rows["allowed"].map(SYMBOLS) + ")",
        name=rows["condition"].map(labels.condition),
        kind=np.where(rows["result"].isin([FLAGGED, BORDERLINE]), "flagged", "people"),
    )
    shown.loc[rows["result"] == BORDERLINE, "name"] += " (borderline)"
    return Figure(
        f"check-{term}",
        f"{labels.term(term)} against the hybrid account",
        lambda: charts.intervals.forest(shown, "name", "Coefficient (log odds)", group="heading"),
        "Group means with 95% intervals. Each heading says what the account allows, and a red square marks "
        "an estimate that is flagged or borderline.",
        rows,
        width=570,
    )


def _agents_figure(tasks: agent_search.Tasks, term: str) -> Figure:
    def draw() -> "Chart":  # the agents are simulated only if someone opens the figure
        rows = agent_search.at_defaults(tasks)
        rows = rows[rows["term"] == term]
        shown = rule_labels.readable(rows[["agent", "subset"]]).assign(
            mean=rows["estimate"],
            lower=rows["estimate"] - 2 * rows["se"],
            upper=rows["estimate"] + 2 * rows["se"],
            kind="agents",
        )
        return charts.intervals.forest(shown, "Agent", "Coefficient", column="Subset")

    return Figure(
        f"check-agents-{term}",
        f"{labels.term(term)} in simulated agents",
        draw,
        "Agents with default parameters, simulated on these participants' own tasks: pooled coefficients "
        "with two standard errors. Compare their signs with the participants', not their sizes.",
        folded=True,
    )


class SignCheck(Analysis):
    """The check itself, which is quick. The page shows it while the agents are still being searched."""

    topic = "Assumption check"

    regression: Regression = Regression()

    def choices(self) -> list[str]:
        return self.regression.choices()

    def models(self, data: DataSet) -> list[Regression]:
        """The subset `all` counts only where there are no others, because it pools them."""
        filled = filled_subsets(data, self.regression.missed)
        return [self.regression.but(subset=subset) for subset in filled[:-1] or filled]

    def check(self, data: DataSet) -> None:
        if not data.task.has_transitions:
            raise InputError(
                "The assumption check is about common and rare transitions, and this task's are certain."
            )
        if not self.models(data):
            raise InputError("This data set has no pairs of trials to check.")

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, model) for model in self.models(data)]

    def compared(self, data: DataSet, fits: Fits) -> pd.DataFrame | None:
        """None until every subset has been fitted."""
        found = {model: fits.get(Request(data, model)) for model in self.models(data)}
        parts = [comparisons(data, model, fit) for model, fit in found.items() if fit]
        return pd.concat(parts, ignore_index=True) if parts and len(parts) == len(found) else None

    def section(self, data: DataSet, fits: Fits) -> Section:
        title, checked = self.label(), self.compared(data, fits)
        if checked is None:
            return Section(title, notes=["The check follows once every subset has been fitted."])
        flags = [_flag_sentence(flag) for _, flag in _flags(checked).iterrows()]
        parts: list[Figure | Table] = [_people_figure(checked, term) for term in data.task.main_terms()]
        parts.append(Table("assumption-check", "Every comparison", checked, folded=True))
        findings = [*_overall(checked), *flags, *_left_out(checked)]
        return Section(title, findings, parts, methods=[ACCOUNT, CHANCE], printed=checked)


class Producers(SignCheck):
    """The agents that could produce the flagged signs."""

    topic = "What simulated agents produce"

    def _tasks(self, data: DataSet) -> agent_search.Tasks:
        subsets = tuple(model.subset for model in self.models(data))
        return agent_search.tasks_of(data, subsets, self.regression.controls)

    def _producers(self, data: DataSet, wanted: pd.DataFrame) -> pd.DataFrame:
        return agent_search.producers(self._tasks(data), list(wanted.itertuples(index=False, name=None)))

    def populations(self, data: DataSet, fits: Fits) -> list[Population]:
        """The agents that produce a flagged sign, with the parameters at which they do."""
        checked = self.compared(data, fits)
        if checked is None or (wanted := _flags(checked)[SIGN]).empty:
            return []
        found = self._producers(data, wanted).drop_duplicates(["agent", "parameters"])
        return [Population(agent=row["agent"], values=row["values"]) for _, row in found.iterrows()]

    def section(self, data: DataSet, fits: Fits) -> Section:
        title, checked = self.topic, self.compared(data, fits)
        if checked is None:
            return Section(title)
        figures = [_agents_figure(self._tasks(data), term) for term in data.task.main_terms()]
        wanted = _flags(checked)[SIGN].drop_duplicates()
        if wanted.empty:
            lead = "Nothing is flagged. These figures show the coefficients that each kind of agent gives."
            return Section(title, parts=figures, notes=[lead])
        producers = self._producers(data, wanted).drop(columns="values")
        heading = "Parameters at which agents produce the flagged signs"
        table = Table("agents-for-flagged-signs", heading, producers, folded=True)
        return Section(title, _producer_sentences(wanted, producers), [table, *figures], methods=[SEARCH])


class Assumptions(SignCheck):
    """The check and the search together, for the report."""

    kind: Literal["assumptions"] = "assumptions"

    def section(self, data: DataSet, fits: Fits) -> Section:
        check, search = super().section(data, fits), Producers(regression=self.regression).section(data, fits)
        return replace(
            check,
            findings=[*check.findings, *search.findings],
            parts=[*check.parts, *search.parts],
            methods=[*check.methods, *search.methods],
        )
