"""Rules for leaving participants or trials out of the analysis. None is on by default."""

from dataclasses import replace
from functools import lru_cache

import pandas as pd
from pydantic import Field

from mfwm.errors import InputError, listed
from mfwm.settings import Settings
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import trial_table


class Exclusions(Settings):
    # Each is the largest share of a participant's trials that is still allowed.
    max_missed: float | None = Field(default=None, ge=0, le=1)
    max_one_response: float | None = Field(default=None, ge=0.5, le=1)
    max_fast: float | None = Field(default=None, ge=0, le=1)
    fast_seconds: float = Field(default=0.15, gt=0)  # a first-stage response quicker than this is fast
    by_hand: tuple[str, ...] = ()
    skip_first: int = Field(default=0, ge=0)  # trials at the start of each visit, or block that starts afresh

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
        if self.by_hand:
            sentences.append(f"Participants excluded by hand: {len(self.by_hand)}.")
        if self.skip_first:
            first = "trial" if self.skip_first == 1 else f"{self.skip_first} trials"
            sentences.append(
                f"The first {first} of each visit, or block that starts afresh, did not count in any "
                "analysis, although learning models still learnt there."
            )
        return sentences


def excluded(data: DataSet, rules: Exclusions) -> pd.DataFrame:
    """participant, reason: a row for each rule that someone falls under, judged on all their trials."""
    if unknown := sorted(set(rules.by_hand) - set(data.participants)):
        raise InputError(
            f"There is no participant {unknown[0]!r} to exclude. The ids are: {listed(data.participants)}."
        )
    trials, completed = data.trials, data.completed
    checks = []
    if rules.max_missed is not None:
        counts = pd.DataFrame({"missed": trials["missed"] + data.absent, "all": data.absent + 1})
        totals = counts.groupby(trials["participant"]).sum()
        share = totals["missed"] / totals["all"]
        checks.append((share, rules.max_missed, "missed {:.1%} of trials"))
    if rules.max_one_response is not None:
        free = completed[~data.flagged("forced")]
        responses = ["choice", "key"] if data.task.keys else ["choice"]
        first = (
            free[responses].apply(lambda column: column.cat.codes == 0).groupby(free["participant"]).mean()
        )
        share = first.clip(lower=1 - first).max(axis=1)
        checks.append((share, rules.max_one_response, "gave one response on {:.1%} of trials"))
    if rules.max_fast is not None:
        timed = completed.dropna(subset="rt1")
        if timed.empty:
            raise InputError(
                "This data set has no first-stage response times (rt1), so fast responses can't be found."
            )
        share = (timed["rt1"] < rules.fast_seconds).groupby(timed["participant"]).mean()
        checks.append(
            (share, rules.max_fast, f"responded in under {rules.fast_seconds:g} s on {{:.1%}} of trials")
        )
    rows = [
        (who, text.format(value))
        for share, most, text in checks
        for who, value in share[share > most + 1e-12].items()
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
        data, trials=trial_table(data.trials[keep]), excluded_by=stated, skip_first=rules.skip_first
    )
