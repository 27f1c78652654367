"""The design matrix that regressions and learning models share: who gets which group mean and slopes."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.arrays import Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.models.covariates import Covariates
from mfwm.models.formula import MAX_TERMS, Terms
from mfwm.trials.coding import Coding
from mfwm.trials.dataset import DataSet, varies_by_visit
from mfwm.trials.order import visits_are_personal
from mfwm.trials.table import NO_CONDITION, SEQUENCE, VISIT, changes, codes


@dataclass(frozen=True)
class Effect:
    """The group mean, which has no name and no parts, or a covariate's slope, or an interaction's."""

    name: str  # as in age, group_x_medication, or site[Leeds] for one of three or more levels
    parts: tuple[tuple[str, str | None], ...]  # a covariate, and its level that is compared with the first

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.parts)

    def on(self, term: str) -> str:
        """The name of this effect on a regression's term or a model's parameter."""
        return f"{term}_x_{self.name}" if self.parts else term


@dataclass(frozen=True, eq=False)
class Design:
    """A unit has one set of coefficients or parameters: a participant, or one's condition or visit."""

    # participant (a position in DataSet.participants), condition and visit, in that order. The condition
    # is "all" where a unit pools conditions, and the visit is "" where it pools visits.
    units: pd.DataFrame
    values: pd.DataFrame  # each unit's covariates, after the cuts, orders and splits
    at_each_visit: pd.DataFrame  # the same, indexed by the participant's id and the visit
    conditions: list[str]  # those with effects of their own; just "all" if the conditions share theirs
    codings: dict[str, Coding]
    effects: list[Effect]  # the group mean comes first
    # participant (the id, so it is never stored with a fit), visit, the covariates that it `lacks`, and
    # whether the participant is left out only `partly`, with other visits staying in.
    left_out: pd.DataFrame
    by_condition: bool
    by_visit: bool
    not_apart: tuple[
        str, ...
    ] = ()  # parts of split numbers that the other effects add up to, and are left out

    @cached_property
    def person(self) -> Ints:
        """Each unit's participant, counted from 0 among those who are in the model."""
        return np.unique(self.units["participant"], return_inverse=True)[1]

    @cached_property
    def condition(self) -> Ints:
        """Each unit's position in `conditions`."""
        if len(self.conditions) == 1:
            return np.zeros(len(self.units), np.int64)
        return pd.Index(self.conditions).get_indexer(pd.Index(self.units["condition"]))

    @property
    def terms(self) -> Terms:
        """The formula's terms, with each split number as its parts."""
        return tuple(dict.fromkeys(effect.covariates for effect in self.effects[1:]))

    def label(self, effect: Effect) -> str:
        """Such as "age (per SD)", or "group (patient − control) × medication (on − off)"."""
        return " × ".join(f"{name} ({self.codings[name].step(level)})" for name, level in effect.parts)

    def definition(self, data: DataSet) -> dict[str, Any]:
        """What it decides that the settings don't say, for a fit's identity. It is empty for most designs."""
        decided: dict[str, Any] = {}
        if parts := [coding.name for coding in self.codings.values() if coding.part_of]:
            decided["split"] = parts
        visits = list(self.codings["visit"].levels) if "visit" in self.codings else []
        if visits and (visits != sorted(visits) or visits_are_personal(data)):
            decided["visits"] = visits
        return decided

    @property
    def people(self) -> int:
        return int(self.person.max()) + 1

    @property
    def paired(self) -> bool:
        """Whether anyone has several units. Each then has a deviation on top of that person's effects."""
        return self.people < len(self.units)

    def encode(self, values: pd.DataFrame) -> Floats:
        """(rows, effects), from covariates in the form of `values`."""
        columns = np.ones((len(values), len(self.effects)))
        for number, effect in enumerate(self.effects):
            for name, level in effect.parts:
                columns[:, number] *= self.codings[name].column(values[name], level)
        return columns

    @cached_property
    def matrix(self) -> Floats:
        """(units, conditions × effects): the first condition's effects, then the second's, and so on."""
        matrix = np.zeros((len(self.units), len(self.conditions), len(self.effects)))
        matrix[np.arange(len(self.units)), self.condition] = self.encode(self.values)
        return matrix.reshape(len(self.units), -1)

    def unit_of(self, rows: pd.DataFrame) -> Ints:
        """The unit of each trial, pair or sequence, from its label columns; -1 if it is left out."""
        if rows.empty:
            return np.zeros(0, np.int64)
        new = changes(rows, SEQUENCE)  # rows come in long stretches, so each stretch is looked up once
        keys = pd.MultiIndex.from_frame(_keys(rows[new], self.by_condition, self.by_visit))
        unit = pd.MultiIndex.from_frame(self.units).get_indexer(keys)
        lacking = pd.MultiIndex.from_frame(self.left_out[VISIT])
        unit[pd.MultiIndex.from_frame(rows.loc[new, VISIT].astype(str)).isin(lacking)] = -1
        return unit[np.cumsum(new) - 1]

    @property
    def repeats(self) -> str:
        """What a participant's several units are, for a sentence."""
        several = self.units.groupby("participant")[["condition", "visit"]].nunique().max() > 1
        return " and ".join(f"{name}s" for name in several.index[several])

    def coded(self) -> str:
        """For the note of a table that has effects under their bare names."""
        return " ".join(coding.describe() for coding in self.codings.values())

    def describe(self) -> list[str]:
        """Sentences for a fit's description, which counts people and never names them."""
        sentences = [coding.describe() for coding in self.codings.values()] + self._not_apart()
        if len(self.left_out):
            sentences.append(f"The analysis leaves out {self.lacking}.")
        return sentences

    def notes(self) -> list[str]:
        """What a reader of the result must know: how numbers were split, and who is left out, by name."""
        notes = [coding.describe() for coding in self.codings.values() if coding.part_of] + self._not_apart()
        if len(self.left_out):
            who, partly = self.left_out["participant"], self.left_out["partly"]
            who = who.mask(partly, who + " (visit " + self.left_out["visit"] + ")")
            notes.append(f"The analysis leaves out {self.lacking}: {listed(who.unique(), 100)}.")
        return notes

    def _not_apart(self) -> list[str]:
        return [
            f"{name} has no effect of its own, because it is the same for everyone or follows from the "
            "conditions and the other covariates."
            for name in self.not_apart
        ]

    @property
    def lacking(self) -> str:
        """As in "3 participants with no value for IQ"."""
        who, partly, parts = self.left_out["participant"], self.left_out["partly"], []
        if not partly.all():
            parts.append(labels.count(who[~partly].nunique(), "participant"))
        if partly.any():
            visits = labels.count(int(partly.sum()), "visit")
            parts.append(f"{visits} of {labels.count(who[partly].nunique(), 'participant')}")
        lacking = dict.fromkeys(name for lacks in self.left_out["lacks"] for name in lacks)
        return f"{' and '.join(parts)} with no value for {' or '.join(lacking)}"


def _keys(rows: pd.DataFrame, by_condition: bool, by_visit: bool) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "participant": codes(rows["participant"]),
            "condition": rows["condition"].astype(str).to_numpy() if by_condition else NO_CONDITION,
            "visit": rows["visit"].astype(str).to_numpy() if by_visit else "",
        }
    )


def _effects(terms: Terms, codings: dict[str, Coding]) -> list[Effect]:
    """Each of the formula's terms gives one for every level, and for both parts of a split number."""
    columns: dict[str, list[tuple[str, str | None]]] = {name: [] for term in terms for name in term}
    for coding in codings.values():
        columns[coding.part_of or coding.name] += [(coding.name, level) for level in coding.compared]
    effects = [Effect("", ())]
    for term in terms:
        for parts in product(*(columns[name] for name in term)):
            effects.append(
                Effect("_x_".join(codings[name].effect_name(level) for name, level in parts), parts)
            )
            if len(effects) > MAX_TERMS + 1:
                raise InputError(
                    f"The covariates make more than {MAX_TERMS} effects. Use fewer levels or interactions."
                )
    return effects


def _coded(covariates: Covariates, values: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Coding]]:
    """A number that differs between a person's visits becomes two, since one slope would blend theirs."""
    columns, codings = {}, {}
    for name in covariates.columns:
        column, coding = values[name], covariates.coding(values[name])
        parts = {coding: column}
        if not coding.levels and varies_by_visit(column):
            mean = column.groupby(level="participant").transform("mean")
            parts = dict(zip(coding.split(), [mean, column - mean], strict=True))
        for part, own in parts.items():
            if part.part_of and part.name in values:
                raise InputError(f"{name} is split into its own {part.name}, so leave out one of the two.")
            columns[part.name], codings[part.name] = own, part
    return pd.DataFrame(columns, index=values.index), codings


def _rank(columns: Floats) -> int:
    return int(np.linalg.matrix_rank(columns, rtol=1e-8))


def _without_idle_parts(found: Design, terms: Terms) -> Design:
    """Everyone may have the same mean dose, or age by as much. Only the other part then has a slope."""
    is_whole = [not any(found.codings[name].part_of for name in each.covariates) for each in found.effects]
    others, idle = found.encode(found.values)[:, is_whole], {}
    for part in (coding for coding in found.codings.values() if coding.part_of):
        with_it = np.column_stack([others, part.column(found.values[part.name], None)])
        conditions = [found.condition == number for number in range(len(found.conditions))]
        if any(_rank(with_it[own]) == _rank(others[own]) for own in conditions):
            idle[part.part_of] = part.name  # one at most: if both are idle, the number is refused
    codings = {name: coding for name, coding in found.codings.items() if name not in idle.values()}
    return replace(found, codings=codings, effects=_effects(terms, codings), not_apart=tuple(idle.values()))


def _refuse_aliases(found: Design) -> None:
    """An effect that the others add up to would only repeat its prior."""
    columns = found.encode(found.values)
    for number, condition in enumerate(found.conditions):
        own = columns[found.condition == number]
        for count, effect in enumerate(found.effects, start=1):
            if _rank(own[:, :count]) == count:
                continue
            where = f" in the condition {condition}" if len(found.conditions) > 1 else ""
            if len(own) < count:
                cause = "there are more effects than participants"
            elif len(effect.parts) > 1:
                cause = "some combination of these covariates has too few participants, or none"
            elif np.ptp(own[:, count - 1]) == 0:
                cause = "it doesn't vary there"
            else:
                cause = "it follows from the other covariates"
            raise InputError(
                f"The effect of {effect.name.replace('_x_', ' × ')} can't be estimated{where}, because "
                f"{cause}. Take it out of the covariates."
            )


@lru_cache(maxsize=8)
def design(
    data: DataSet,
    covariates: Covariates,
    by_condition: bool = True,
    by_visit: bool = False,
    shared_mean: bool = False,
) -> Design:
    """Visits are units of their own if a covariate differs between them, or if `by_visit` asks for it.

    With `shared_mean`, a participant's conditions are units still, but all have the same group mean.
    """
    played = data.scored.loc[changes(data.scored, SEQUENCE), SEQUENCE].drop_duplicates().sort_values(SEQUENCE)
    visit = pd.MultiIndex.from_frame(played[VISIT].astype(str))
    values = covariates.values(data).loc[visit.unique()]
    lacking = values.isna()
    left_out = values.index[lacking.any(axis=1)].to_frame(index=False)
    left_out["lacks"] = [tuple(values.columns[row]) for row in lacking.to_numpy() if row.any()]
    complete = values.dropna()
    left_out["partly"] = left_out["participant"].isin(complete.index.get_level_values("participant"))
    if len(complete) == 0:
        raise InputError(f"No participant has a value for all of: {listed(covariates.columns)}.")

    revisited = values.index.get_level_values("participant").has_duplicates
    by_visit = revisited and (by_visit or any(varies_by_visit(values[name]) for name in values))
    kept = visit.isin(complete.index)
    keys = _keys(played[kept], by_condition, by_visit)
    first = ~keys.duplicated().to_numpy()
    complete, codings = _coded(covariates, complete)
    present = set(keys["condition"])
    conditions = [name for name in data.conditions if name in present]
    found = Design(
        units=keys[first].reset_index(drop=True),
        values=complete.loc[visit[kept][first]].reset_index(drop=True),
        at_each_visit=complete,
        conditions=conditions if by_condition and not shared_mean else [NO_CONDITION],
        codings=codings,
        effects=_effects(covariates.terms, codings),
        left_out=left_out,
        by_condition=by_condition,
        by_visit=by_visit,
    )
    found = _without_idle_parts(found, covariates.terms)
    _refuse_aliases(found)
    return found
