"""A paper's methods, in the past tense: the sample, the exclusions, the models and the software."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field

from mfwm import labels
from mfwm.analysis.learning.accounts import Accounts
from mfwm.analysis.manuscript import model_prose
from mfwm.analysis.manuscript.references import REFERENCES
from mfwm.analysis.section import Analysis, Fits, Section
from mfwm.models.request import MAX_RHAT, MIN_ESS, AnyModel, Fit, Request
from mfwm.tasks.form import ALL
from mfwm.trials.coding import is_number
from mfwm.trials.dataset import DataSet, varies_by_visit
from mfwm.trials.exclusions import Exclusions, by_hand_sentence

CHECK = (
    "Add what mfwm can't know, such as recruitment, ethics and the apparatus, and check it against "
    "your study."
)


def _task(data: DataSet) -> str:
    task, probabilities = data.task, data.common_probabilities
    states = len(task.initial_states)
    facts = ["one initial state" if states == 1 else f"{states} initial states"]
    facts.append("two options in each final state" if task.second_choice else "no second-stage choice")
    if task.certain:
        facts.append("certain transitions")
    elif len(set(probabilities.values())) == 1:
        facts.append(f"common transitions with probability {data.common_probability:g}")
    else:
        each = labels.joined(f"{chance:g} in {name}" for name, chance in probabilities.items())
        facts.append(f"common transitions with probability {each}")
    return f"a two-stage task ({task.source}) with {labels.joined(facts)}"


def _sizes(column: pd.Series) -> list[str]:
    """Of a category's groups."""
    if is_number(column):
        return []
    people = pd.Series(column.index.get_level_values("participant")).groupby(column.array).nunique()
    each = labels.joined(f"{level} (n = {count:,})" for level, count in people.items())
    return [
        f"The levels of {column.name}, {'within' if varies_by_visit(column) else 'between'} participants, "
        f"were {each}."
    ]


def _without_repeats(models: list[list[str]]) -> list[str]:
    """A paragraph from each model's sentences.

    One that only adds to an earlier one says just what it adds.
    """
    paragraphs, told = [], list[list[str]]()
    for sentences in sorted(models, key=len):
        base = next((earlier for earlier in told if set(earlier) <= set(sentences)), None)
        if base is None:
            told.append(sentences)
            paragraphs.append(" ".join(sentences))
        elif added := [sentence for sentence in sentences if sentence not in base]:
            paragraphs[told.index(base)] += (
                f" We also fitted this model with the following additions. {' '.join(added)}"
            )
    return paragraphs


def _sample(data: DataSet, models: Sequence[AnyModel]) -> str:
    everyone = len((data.before_exclusions or data).participants) + data.withheld
    who, gone = "simulated agent" if data.simulated else "participant", everyone - len(data.participants)
    said = [f"The data came from {labels.count(everyone, who)}, who performed {_task(data)}."]
    said += [*Exclusions.of(data).describe(), *([by_hand_sentence(data.withheld)] if data.withheld else [])]
    said.append(
        f"In all, {gone:,} of the {everyone:,} {'was' if gone == 1 else 'were'} excluded, which left "
        f"{len(data.participants):,}."
        if gone
        else "Nobody was excluded."
    )
    if len(data.conditions) > 1:
        people = data.scored.groupby("condition")["participant"].nunique()
        each = labels.joined(f"{name} (n = {count:,})" for name, count in people.items())
        said.append(f"The conditions, {'within' if data.paired else 'between'} participants, were {each}.")
    for name in dict.fromkeys(name for model in models for name in model.covariates.columns):
        said += _sizes(
            next(model for model in models if name in model.covariates.columns).covariates.values(data)[name]
        )
    if len(data.visits) > len(data.participants):
        said.append(f"There were {len(data.visits):,} visits in all.")
    missed = int((~data.is_skipped * (data.trials["missed"] + data.absent)).sum())
    further = f"a further {missed:,} ({missed / (missed + len(data.scored)):.1%})" if missed else "none"
    said.append(f"We analysed {len(data.scored):,} completed trials, and {further} had been missed.")
    if data.flagged("forced").any() or data.flagged("second_forced").any():
        said.append("Forced choices were not analysed, although learning models learnt from their outcomes.")
    return " ".join(said)


def _software(fits: Sequence[Fit], ranked: bool) -> str:
    def used(values: Iterable[object]) -> str:
        return labels.joined(dict.fromkeys(map(str, values)))

    versions = {name: used(fit.run["versions"][name] for fit in fits) for name in ("mfwm", "CmdStan")}
    fewest, most = (extreme(fit.run["draws"] for fit in fits) for extreme in (min, max))
    draws = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    said = [
        f"{'The model was' if len(fits) == 1 else 'The models were'} fitted in mfwm {versions['mfwm']} "
        f"with the No-U-Turn sampler of Stan (CmdStan "
        f"{versions['CmdStan']}; Carpenter et al., 2017), in {used(fit.run['chains'] for fit in fits)} "
        f"chains of {draws} draws after warm-up.",
        f"We required every group-level quantity to have an R-hat of at most {MAX_RHAT} and bulk and tail "
        f"effective sample sizes of at least {MIN_ESS} (Vehtari et al., 2021), with no divergent "
        "transitions.",
    ]
    if discarded := sum(fit.discarded for fit in fits):
        said.append(
            "A chain's batch of draws that held a divergent transition was discarded and run again with half "
            f"the step size, which happened {'once' if discarded == 1 else f'{discarded} times'}."
        )
    failed = [f"“{fit.model.full_title}”" for fit in fits if not fit.passed]
    said.append(
        f"These criteria were NOT met by {labels.joined(failed)}." if failed else "These criteria were met."
    )
    if ranked:
        said.append(
            "Learning models were compared by Pareto-smoothed importance-sampling leave-one-out "
            "cross-validation "
            "over trials (Vehtari et al., 2017)."
        )
    said.append(
        "We report posterior means with central 95% credible intervals. The second number of a normal "
        "prior is its SD."
    )
    return " ".join(said)


class Methods(Analysis):
    topic = "Methods, for a manuscript"

    has_one_sample = True

    kind: Literal["methods"] = "methods"
    models: tuple[Annotated[AnyModel, Field(discriminator="kind")], ...] = Field(min_length=1)
    ranked: bool = False  # whether learning models were compared with each other

    @classmethod
    def of(cls, analyses: Sequence[Analysis], data: DataSet, otherwise: AnyModel) -> Self:
        """Of the models whose estimates these report, or `otherwise` of that one."""
        models = dict.fromkeys(model for analysis in analyses for model in analysis.main_models(data))
        ranked = any(isinstance(each, Accounts) and len(each.names) > 1 for each in analyses)
        return cls(models=tuple(models) or (otherwise,), ranked=ranked)

    def choices(self) -> list[str]:
        said = dict.fromkeys(", ".join([model.outcome, *model.choices()]) for model in self.models)
        return [*said, *(["ranked"] if self.ranked else [])]

    def requests(self, data: DataSet, fits: Fits) -> list[Request]:
        return [Request(data, model) for model in self.models]

    def section(self, data: DataSet, fits: Fits) -> Section:
        done = {request.model: fits[request] for request in self.requests(data, fits) if request in fits}
        if len(done) < len(set(self.models)):
            return Section(
                self.label(),
                prose=[_sample(data, self.models)],
                notes=["The rest follows once the models are fitted."],
            )
        alike: dict[
            object, list[AnyModel]
        ] = {}  # a regression's subsets share a paragraph, if their terms do
        for model in done:
            key = (model.but(subset=ALL), *model.terms(data)) if model.kind == "regression" else model
            alike.setdefault(key, []).append(model)
        described = [
            model_prose.sentences(
                own[0], data, done[own[0]], [each.subset for each in own if each.kind == "regression"]
            )
            for own in alike.values()
        ]
        prose = [
            _sample(data, self.models),
            *_without_repeats(described),
            _software(list(done.values()), self.ranked),
        ]
        cited = [reference for name, reference in REFERENCES.items() if name in " ".join(prose)]
        return Section(self.label(), prose=[*prose, *cited], notes=[CHECK])
