"""A trial table with what is known about it."""

import hashlib
import json
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mfwm import labels
from mfwm.arrays import Bools, Ints
from mfwm.tasks.form import Events, TaskForm
from mfwm.trials.table import MODERATOR, REWARD_PROBS, SEQUENCE, VISIT, aims, changes, codes, names

SHORTEST_BLOCK = 10  # trials, as a median; drifting rewards keep one state the better for about 4
MOST_RATES = 12  # different reward probabilities of one option, in a task with blocks


@dataclass(frozen=True, eq=False)
class DataSet:
    """People or agents. Nothing changes it after it is made, so its digest is worked out once."""

    trials: pd.DataFrame  # made by trial_table
    name: str = ""
    simulated: bool = False
    # A row for each of `visits`. Columns are floats or categoricals, and empty where a value is unknown.
    # A table indexed by participant alone is accepted too, and holds for all of a participant's visits.
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The probability of a common transition, in all conditions or in each, where it is stated.
    stated_common_probability: float | dict[str, float] | None = None
    excluded_by: str = ""  # the exclusion rules already applied, as JSON
    before_exclusions: "DataSet | None" = None  # as it was then
    withheld: int = 0  # participants who were excluded by hand, and left behind when the study was shared
    study_fits_folder: Path | None = None  # fits that came in a study file, and answer for these data alone
    running_conditions: bool | None = None  # `is_running_task`, if the user chose it
    skip_first: int = 0  # trials at the start of each sequence that teach, but are not scored
    # The task's lowest and highest amounts, if rewards are graded. They are the data's unless stated.
    reward_range: tuple[float, float] | None = None
    subjects: bool = False  # whether results say "subjects", because these aren't people

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariates", _for_each_visit(self.covariates, self.visits))
        amounts = self.trials["reward"]
        if self.reward_range or amounts.dtype != "Int8":
            lowest, highest = self.reward_range or (amounts.min(), amounts.max())
            object.__setattr__(self, "reward_range", (float(lowest), float(highest)))

    @property
    def label(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name

    @cached_property
    def completed(self) -> pd.DataFrame:
        """The trials that weren't missed. All of them teach."""
        return self.trials[~self.trials["missed"]]

    @cached_property
    def is_skipped(self) -> Bools:
        """For each row of `trials`, whether it is among the skipped first trials of its sequence."""
        return pd.Series(self.absent + 1).groupby(self.sequence).cumsum().to_numpy() <= self.skip_first

    @cached_property
    def is_scored(self) -> Bools:
        """For each completed trial, whether it counts."""
        return ~self.is_skipped[~self.trials["missed"].to_numpy()]

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The completed trials that count in an analysis."""
        return self.completed[self.is_scored] if self.skip_first else self.completed

    @property
    def participants(self) -> list[str]:
        return names(self.trials["participant"])

    @property
    def conditions(self) -> list[str]:
        return names(self.trials["condition"])

    @cached_property
    def visits(self) -> pd.MultiIndex:
        """Each participant and visit that has trials. The visit is "" in a study without visits."""
        starts = self.trials.loc[changes(self.trials, VISIT), VISIT]
        return pd.MultiIndex.from_frame(starts.drop_duplicates().sort_values(VISIT).astype(str))

    @cached_property
    def task(self) -> TaskForm:
        return TaskForm.of(
            initial_states=tuple(names(self.trials["initial_state"])),
            second_choice=bool(self.trials["second_choice"].notna().any()),
            certain=set(self.common_probabilities.values()) == {1},
            graded=self.reward_range is not None,
            reverses=bool(self.is_reversed.any()),
            blocks=bool(self.is_reversed.any()) or self._rewards_swap(),
            keys="key" in self.trials and bool(self.completed["key"].notna().all()),
        )

    @cached_property
    def is_reversed(self) -> Bools:
        """For each completed trial, whether the transitions are the reverse of its sequence's first."""
        trials = self.completed
        destination = pd.Series(aims(trials) ^ codes(trials["choice"]))
        at_first = destination.groupby([self.of_completed(self.sequence), codes(trials["initial_state"])])
        return (destination != at_first.transform("first")).to_numpy()

    def _rewards_swap(self) -> bool:
        """Whether the better final state changes in blocks. Drifting rewards change it too, but fitfully."""
        goes_on = np.diff(self.of_completed(self.sequence), prepend=-1) == 0
        changed = changes(self.completed, ["best_state"])
        if not (changed & goes_on).any():
            return False
        lengths = np.bincount(np.cumsum(changed | ~goes_on))[1:]
        return bool(
            np.median(lengths) >= SHORTEST_BLOCK and self.completed[REWARD_PROBS[0]].nunique() <= MOST_RATES
        )

    def worded(self, text: str) -> str:
        """With "subjects" for people, if the user asked for that. The user's own names stay as they are."""
        return labels.for_subjects(text, self._own_names) if self.subjects else text

    @cached_property
    def _own_names(self) -> tuple[str, ...]:
        columns = [*self.covariates.items(), *self.trials.items()]
        levels = [level for _, column in columns if column.dtype == "category" for level in names(column)]
        moderators = [
            name.removeprefix(MODERATOR) for name in self.trials.columns if name.startswith(MODERATOR)
        ]
        return (self.name, *self.covariates.columns, *moderators, *levels)

    def of_completed(self, values: Ints) -> Ints:
        """From a value for each row of `trials` to one for each completed trial."""
        return values[~self.trials["missed"].to_numpy()]

    def flagged(self, name: str) -> Bools:
        """For each completed trial, whether it was "forced" or "second_forced"."""
        return self.completed[name].to_numpy() if name in self.trials else np.zeros(len(self.completed), bool)

    @cached_property
    def events(self) -> Events:
        """Of the completed trials."""
        trials, (lowest, highest) = self.completed, self.reward_range or (0, 1)
        return Events(
            state=codes(trials["initial_state"]),
            choice=codes(trials["choice"]) == 1,
            aim=aims(trials) == 1,
            common=trials["common"].to_numpy(bool),
            reward=(trials["reward"].to_numpy(float) - lowest) / (highest - lowest),
            best_state=codes(trials["best_state"]),
        )

    @cached_property
    def knows_best_state(self) -> bool:
        return bool(self.completed["best_state"].notna().any())

    @cached_property
    def paired(self) -> bool:
        """Whether anyone took part in more than one condition."""
        return bool((self.completed.groupby("participant")["condition"].nunique() > 1).any())

    @cached_property
    def _blocks(self) -> pd.DataFrame:
        """participant, condition and visit of each stretch of trials in which none of the three changes."""
        return self.trials.loc[changes(self.trials, SEQUENCE), SEQUENCE]

    @cached_property
    def conditions_share_visits(self) -> bool:
        """Whether the condition ever changes within a visit. Only then is `is_running_task` a question."""
        return bool(self._blocks.drop_duplicates().duplicated(VISIT).any())

    @cached_property
    def conditions_recur(self) -> bool:
        """Whether anyone returns to a condition within a visit, as when load changes from trial to trial."""
        return self.conditions_share_visits and bool(self._blocks.duplicated().any())

    @property
    def is_running_task(self) -> bool:
        """Whether pairs and learning carry on across a change of condition, or each block starts afresh."""
        if self.running_conditions is None:
            return self.conditions_recur
        return self.running_conditions and self.conditions_share_visits

    @cached_property
    def sequence(self) -> Ints:
        """For each row of `trials`, the number of its sequence, in which learning starts afresh."""
        return np.cumsum(changes(self.trials, VISIT if self.is_running_task else SEQUENCE)) - 1

    @cached_property
    def run(self) -> Ints:
        """For each row of `trials`, the number of its run.

        No pair crosses into a new one, but learning does.
        """
        if "run" not in self.trials:
            return self.sequence
        return self.sequence + np.cumsum(changes(self.trials, ["run"]))

    @cached_property
    def absent(self) -> Ints:
        """For each row, how many trial numbers are left out just before it. Some files omit misses."""
        step = np.diff(self.trials["trial"].to_numpy(), prepend=0)
        within_run = np.diff(self.run, prepend=-1) == 0
        return np.where(within_run, np.maximum(step - 1, 0), 0)

    @cached_property
    def common_probabilities(self) -> dict[str, float]:
        """Each condition's probability of a common transition: as stated, or else as observed.

        Conditions share one observed value, unless the counts show that some condition has another.
        """
        stated = self.stated_common_probability
        if stated is not None and not isinstance(stated, dict):
            return dict.fromkeys(self.conditions, stated)
        stated = stated or {}
        unstated = self.completed[~self.completed["condition"].isin(stated)]
        shared = _round_probability(self.completed["common"] if unstated.empty else unstated["common"])
        own = dict(list(unstated.groupby("condition")["common"]))
        observed = {}
        if not all(_agrees(common, shared) for common in own.values()):
            observed = {name: _round_probability(common) for name, common in own.items()}
        return {name: stated.get(name, observed.get(name, shared)) for name in self.conditions}

    @cached_property
    def common_probability(self) -> float:
        """That of the condition with the most trials, to describe the task. Models use each condition's."""
        return self.common_probabilities[str(self.completed["condition"].value_counts().idxmax())]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the cells, from plain bytes so that it doesn't change with the pandas version.

        Keys and moderators are left to the models that use them, so that adding one outdates no other fit.
        """
        reading: list[object] = []
        if self.conditions_recur or self.is_running_task or self.skip_first:
            reading = [self.is_running_task, self.skip_first]
        return self.digest_with([*reading, *(self.reward_range or ())])

    @cached_property
    def digest_of_the_rest(self) -> str:
        return digest_of_columns(each for each in self.trials.items() if _is_left_to_models(str(each[0])))

    def digest_with(self, reading: list[object]) -> str:
        stated = [self.stated_common_probability, self.excluded_by, *reading]
        trials = [(name, column) for name, column in self.trials.items() if not _is_left_to_models(str(name))]
        covariates = [(name, _once_a_participant(column)) for name, column in self.covariates.items()]
        return digest_of_columns([*trials, *covariates], stated)


def _is_left_to_models(column: str) -> bool:
    return column == "key" or column.startswith(MODERATOR)


def digest_of_columns(columns: Iterable[tuple[Hashable, pd.Series]], stated: object = None) -> str:
    sha = hashlib.sha256(json.dumps(stated, sort_keys=True).encode())
    for name, column in columns:
        labelled = isinstance(column.dtype, pd.CategoricalDtype)
        values = codes(column) if labelled else column.to_numpy(float, na_value=np.inf)
        sha.update(json.dumps([name, names(column) if labelled else None]).encode())
        sha.update(values.astype("<f8").tobytes())
    return sha.hexdigest()


def varies_by_visit(column: pd.Series) -> bool:
    """Whether a column of `DataSet.covariates` differs between some participant's visits."""
    return bool((column.groupby(level="participant").nunique(dropna=False) > 1).any())


def _once_a_participant(column: pd.Series) -> pd.Series:
    if varies_by_visit(column):
        return column
    return column[~column.index.get_level_values("participant").duplicated()]


def _for_each_visit(covariates: pd.DataFrame, visits: pd.MultiIndex) -> pd.DataFrame:
    """Rows for exactly these visits, so that nothing stays behind of a participant who was taken out."""
    rows = visits if covariates.index.nlevels == 2 else visits.get_level_values("participant")
    columns: dict[object, pd.Series] = {}
    for name, column in covariates.reindex(rows).set_axis(visits).items():
        if pd.api.types.is_numeric_dtype(column):
            columns[name] = column.astype(float)
        else:
            levels = column.astype("category").cat.remove_unused_categories()
            columns[name] = levels.cat.rename_categories(str)
    return pd.DataFrame(columns, index=visits)


def _agrees(common: pd.Series, probability: float) -> bool:
    """Whether the observed rate lies within three standard errors of `probability`."""
    error = np.sqrt(probability * (1 - probability) / len(common))
    return bool(abs(common.mean() - probability) <= 3 * error)


def _round_probability(common: pd.Series) -> float:
    """The observed rate, to a tenth if the counts allow, since tasks use round numbers."""
    rate = float(common.mean())
    if rate < 1 and round(rate, 2) == 1:
        return 0.99  # a single rare transition shows that they aren't certain
    return round(rate, 1) if _agrees(common, round(rate, 1)) else round(rate, 2)
