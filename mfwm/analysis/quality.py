"""How carefully everyone played, and who falls under the exclusions."""

from collections.abc import Hashable
from typing import Literal

import pandas as pd
from pydantic import Field, PositiveFloat

from mfwm import charts, labels
from mfwm.analysis import statistics
from mfwm.analysis.section import Analysis, Figure, Fits, Section, Table
from mfwm.trials.dataset import DataSet
from mfwm.trials.exclusions import UNKNOWN, Exclusions, by_hand_sentence, excluded, past_limit
from mfwm.trials.quality import FAST_SECONDS, MEASURES, quality
from mfwm.trials.table import VISIT

MOST_IN_VIEW = 30  # rows; a longer table opens on demand
METHODS = [
    "Quality was judged on all of a participant's trials. The commonest response is the first-stage "
    "choice, or "
    "key, that was made most often.",
    "The reward rate of chance is the mean reward probability of all options on the participant's own "
    "trials, "
    "which is what random choices would have earned. Performance is the reward rate less that. Forced "
    "choices "
    "count in neither.",
]


def _figure(people: pd.DataFrame, rules: Exclusions) -> Figure:
    """Shares are drawn as percentages, since the limits are typed so."""
    words = {
        "missed_share": "Trials missed (%)",
        "one_response_share": "The commonest response (%)",
        "fast_share": f"Responses under {rules.fast_seconds:g} s (%)",
    }
    earned = "performance" if people["performance"].notna().any() else "reward_rate"
    parts, lines = [], []
    for name, measure in (words | {earned: MEASURES[earned]}).items():
        scale, limit = 100 if name in words else 1, rules.limits.get(name)
        past = limit is not None and past_limit(people[name], limit)
        parts.append(pd.DataFrame({"measure": measure, "value": scale * people[name], "past": past}).dropna())
        if limit is not None:
            lines.append((measure, scale * limit, f"Limit: {scale * limit:g}"))
        if name == "performance" and limit != 0:
            lines.append((measure, 0.0, "Chance"))
    drawn = pd.DataFrame(lines, columns=["measure", "value", "text"])
    return Figure(
        "quality",
        "Every participant, before the exclusions",
        lambda: charts.quality.histograms(pd.concat(parts), drawn),
        "Each participant counts once, with all of their trials. Dashed lines are any limits, and chance.",
    )


def _spread(people: pd.DataFrame) -> list[str]:
    shares = {
        "missed_share": "missed {} of trials",
        "one_response_share": "gave the commonest response on {}",
        "fast_share": "responded fast on {}",
    }
    told = [
        words.format(f"{people[name].median():.1%} (at most {people[name].max():.1%})")
        for name, words in shares.items()
        if people[name].notna().any()
    ]
    said = [f"The median participant {labels.joined(told)}."]
    if len(performance := people["performance"].dropna()):
        mean = statistics.means(performance.to_frame().assign(everyone=1), ["everyone"], "performance").iloc[
            0
        ]
        said.append(
            f"The reward rate less that of chance is {labels.estimate(mean, 3)} on average, and "
            f"{(performance > 0).sum():,} of {labels.count(len(performance), 'participant')} did better "
            f"than chance."
        )
    return said


class Quality(Analysis):
    topic = "Quality of the data"

    has_one_sample = True

    kind: Literal["quality"] = "quality"
    fast_seconds: PositiveFloat = FAST_SECONDS  # unless a rule on fast responses has its own
    # Rules to try in place of those that are applied. They can name people, so they are never stored.
    trying: Exclusions | None = Field(default=None, exclude=True)

    @property
    def identity(self) -> Hashable:
        return super().identity, self.trying

    def choices(self) -> list[str]:
        return [] if self.fast_seconds == FAST_SECONDS else [f"fast is under {self.fast_seconds:g} s"]

    def section(self, data: DataSet, fits: Fits) -> Section:
        everyone, rules = data.before_exclusions or data, self.trying or Exclusions.of(data)
        if rules.max_fast is None:
            rules = rules.but(fast_seconds=self.fast_seconds)
        people = quality(everyone, ["participant"], rules.fast_seconds)
        reasons = excluded(everyone, rules).groupby("participant", sort=False)["reason"].agg("; ".join)
        rows = quality(everyone, VISIT, rules.fast_seconds).reset_index().astype(dict.fromkeys(VISIT, str))
        rows["excluded"] = rows["participant"].map(reasons).fillna("")

        counted = (
            f"{len(reasons) + data.withheld:,} of {labels.count(len(people) + data.withheld, 'participant')}"
        )
        outcome = (
            f"The exclusions leave out {counted}."
            if rules.describe() or data.withheld
            else "Nobody is excluded."
        )
        parts: list[Figure | Table] = [_figure(people, rules)]
        if self.trying:
            outcome = f"These rules would leave out {counted}. They are not applied yet."
        if len(reasons):
            parts.append(
                Table(
                    "excluded-participants",
                    "Who would go" if self.trying else "Who is excluded",
                    reasons.reset_index(),
                )
            )
        shown = rows.dropna(axis=1, how="all")
        shown = shown.drop(columns=[name for name in ("visit", "excluded") if (rows[name] == "").all()])
        parts.append(
            Table(
                "quality-by-participant",
                "Each participant",
                shown,
                "Shares run from 0 to 1.",
                folded=len(shown) > MOST_IN_VIEW,
            )
        )
        notes = [reason for name, reason in UNKNOWN.items() if people[name].isna().all()]
        if data.withheld:
            notes.append(f"{by_hand_sentence(data.withheld)} Their trials are not shared, and so not shown.")
        if data.task.graded:
            notes.append("Rewards count from 0 for the lowest amount to 1 for the highest.")
        return Section(
            self.label(),
            [outcome, *_spread(people)],
            parts,
            notes,
            [*METHODS, *rules.describe()],
            printed=rows,
        )
