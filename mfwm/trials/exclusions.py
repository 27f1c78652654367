"""Rules for leaving participants or trials out of the analysis. None is on by default."""

from dataclasses import replace
from functools import lru_cache
from typing import Self

import pandas as pd
from pydantic import Field

from mfwm import labels
from mfwm.errors import InputError, listed
from mfwm.settings import Settings
from mfwm.trials.dataset import DataSet
from mfwm.trials.quality import FAST_SECONDS, quality
from mfwm.trials.table import trial_table

UNKNOWN = {
    "fast_share": "This data set has no first-stage response times (rt1), so fast responses can't be found.",
    "performance": "This data set has no reward probabilities, so the reward rate of chance is unknown.",
}


def by_hand_sentence(count: int) -> str:
    return f"{labels.count(count, 'participant')} {'was' if count == 1 else 'were'} excluded by hand."


class Exclusions(Settings):
    # Each is the largest share of a participant's trials that is still allowed.
    max_missed: float | None = Field(default=None, ge=0, le=1)
    max_one_response: float | None = Field(default=None, ge=0.5, le=1)
    max_fast: float | None = Field(default=None, ge=0, le=1)
    fast_seconds: float = Field(
        default=FAST_SECONDS, gt=0
    )  # a first-stage response quicker than this is fast
    min_performance: float | None = Field(default=None, ge=-1, le=1)  # the reward rate, less that of chance
    by_hand: tuple[str, ...] = ()
    skip_first: int = Field(default=0, ge=0)  # trials at the start of each visit, or block that starts afresh

    @classmethod
    def of(cls, data: DataSet) -> Self:
        """Those that have been applied to it."""
        return cls.model_validate_json(data.excluded_by or "{}")

    @property
    def limits(self) -> dict[str, float]:
        """Those that are set, under the names of the measures of `quality`."""
        limits = {
            "missed_share": self.max_missed,
            "one_response_share": self.max_one_response,
            "fast_share": self.max_fast,
            "performance": self.min_performance,
        }
        return {measure: limit for measure, limit in limits.items() if limit is not None}

    def describe(self) -> list[str]:
        sentences = []
        if self.max_missed is not None:
            sentences.append(
                f"Participants who missed more than {100 * self.max_missed:g}% of trials were excluded."
            )
        if self.max_one_response is not None:
            sentences.append(
                f"Participants who gave one response on more than {100 * self.max_one_response:g}% of "
                "trials were excluded."
            )
        if self.max_fast is not None:
            sentences.append(
                f"Participants with more than {100 * self.max_fast:g}% of first-stage responses under "
                f"{self.fast_seconds:g} s were excluded."
            )
        if self.min_performance is not None:
            margin = f" {'plus' if self.min_performance > 0 else 'less'} {abs(self.min_performance):g}"
            sentences.append(
                f"Participants whose reward rate was below that of "
                f"chance{margin if self.min_performance else ''} were excluded."
            )
        if self.by_hand:
            sentences.append(by_hand_sentence(len(set(self.by_hand))))
        if self.skip_first:
            first = "trial" if self.skip_first == 1 else f"{self.skip_first} trials"
            sentences.append(
                f"The first {first} of each visit, or block that starts afresh, did not count in any "
                "analysis, although learning models still learnt there."
            )
        return sentences


def past_limit(values: pd.Series, limit: float) -> pd.Series:
    """For a column of `quality`. Only performance has a lower limit."""
    beyond = limit - values if values.name == "performance" else values - limit
    return beyond > 1e-12


def excluded(data: DataSet, rules: Exclusions) -> pd.DataFrame:
    """participant, reason: a row for each rule that someone falls under, judged on all their trials."""
    if unknown := sorted(set(rules.by_hand) - set(data.participants)):
        raise InputError(
            f"There is no participant {unknown[0]!r} to exclude. The ids are: {listed(data.participants)}."
        )
    reasons = {
        "missed_share": "missed {:.1%} of trials",
        "one_response_share": "gave one response on {:.1%} of trials",
        "fast_share": f"responded in under {rules.fast_seconds:g} s on {{:.1%}} of trials",
        "performance": "had a reward rate of {:+.3f} against chance",
    }
    rows = []
    for measure, limit in rules.limits.items():
        values = quality(data, ["participant"], rules.fast_seconds)[measure]
        if measure in UNKNOWN and values.isna().all():
            raise InputError(UNKNOWN[measure])
        rows += [
            (who, reasons[measure].format(value)) for who, value in values[past_limit(values, limit)].items()
        ]
    rows += [(who, "by hand") for who in rules.by_hand]
    return pd.DataFrame(rows, columns=["participant", "reason"], dtype=str)


@lru_cache(maxsize=8)
def apply(data: DataSet, rules: Exclusions) -> DataSet:
    """A new data set. The rules go into its digest, and so into every fit's identity."""
    if not rules.describe():
        return data
    scored = replace(data, skip_first=rules.skip_first).scored
    who = data.trials["participant"]
    keep = who.isin(scored["participant"].unique()) & ~who.isin(excluded(data, rules)["participant"])
    if not keep.any():
        raise InputError("These exclusions leave no completed trial. Loosen them.")
    stated = rules.but(by_hand=tuple(sorted(set(rules.by_hand)))).model_dump_json(exclude_defaults=True)
    return replace(
        data,
        trials=trial_table(data.trials[keep]),
        excluded_by=stated,
        skip_first=rules.skip_first,
        before_exclusions=data,
    )
