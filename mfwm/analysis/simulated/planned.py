"""A study plan's results. They hold their own numbers and description, so they open without the plan."""

from functools import partial
from typing import Any, Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from mfwm import charts, labels
from mfwm.analysis.section import Analysis, Figure, Section, Simulated, Table
from mfwm.rules import rule_labels
from mfwm.settings import Settings

POWER = 0.8  # the usual aim
WELL_RECOVERED = 0.7  # a correlation
FEW_RUNS = 30
UNDECIDED = "a fit failed"
DESIGN = ["participants", "trials"]
INTERVAL_COLUMNS = ["failed_diagnostics", "width", "width_mcse", "excludes_zero", "excludes_zero_mcse"]
COLUMNS = {
    "contrast-precision": INTERVAL_COLUMNS,
    "slope-precision": INTERVAL_COLUMNS,
    "parameter-recovery": ["failed_diagnostics", "parameter", "correlation", "coverage"],
    "model-recovery": ["simulated", "chosen", "share"],
}
METHOD = (
    "Each run simulates one study and fits it with Stan. A run whose fit fails its diagnostics, or can't "
    "estimate the effect, is counted apart."
)
ERRORS = "MCSE is the Monte Carlo standard error over runs. More runs make it smaller."

INTERVALS = (
    "The contrast or slope is the mean estimate, and the width is the mean width of its 95% interval. "
    "“Excludes zero” is the share of runs whose interval does. Power counts only those on the effect's own "
    "side, which is that of the mean estimate over all runs."
)


class Heading(Settings):
    """What a set of runs is about, as it was when they were made."""

    question: Literal["contrast-precision", "slope-precision", "parameter-recovery", "model-recovery"]
    description: tuple[str, ...]  # it names no data set, so it can be shared
    measure: str = ""  # what the interval is of
    in_each_group: bool = False  # whether the number of participants is that of each of two groups
    no_effect: bool = False  # whether none was simulated
    accounts: tuple[str, ...] = ()

    @property
    def rule(self) -> str:
        """That of a parameter recovery."""
        return self.accounts[0] if self.accounts else ""

    def design(self, participants: int, trials: int) -> str:
        each = " in each group" if self.in_each_group else ""
        return f"{participants:,} participants{each} and {trials:,} trials"


class Planned(Simulated):
    topic = "Study plan"

    kind: Literal["plan"] = "plan"
    title: str
    heading: Heading
    table: list[dict[str, Any]] = Field(min_length=1)  # as `mfwm plan` prints it
    agents: list[dict[str, Any]] = Field(default_factory=list)  # some true and recovered parameters
    to_do: int = 0  # runs

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        needed = {*DESIGN, "runs", *COLUMNS[self.heading.question]}
        if not all(needed <= row.keys() for row in self.table):
            raise ValueError("A plan's results are damaged: columns are missing from their table.")
        return self

    def label(self) -> str:
        return self.title

    def is_version_of(self, other: Analysis) -> bool:
        """Whether both are of the same simulated designs, under any name and with any number of runs."""

        def question(results: Planned) -> object:
            return results.heading, {tuple(row[name] for name in DESIGN) for row in results.table}

        return isinstance(other, Planned) and question(self) == question(other)

    def flat_settings(self) -> dict[str, object]:
        return {"plan": self.title, "simulated_study": self.heading.measure or self.heading.question}

    def results(self, prefix: str = "plan") -> Section:
        """`prefix` keeps the names of several plans' parts apart."""
        table, heading = pd.DataFrame(self.table), self.heading
        table = table.astype(dict.fromkeys(table.columns[table.isna().all()], float))
        if heading.question == "parameter-recovery":
            table.attrs["rule"] = heading.rule
            findings, figures = _parameters(heading, table, pd.DataFrame(self.agents), prefix)
        elif heading.question == "model-recovery":
            table = with_shares(table)
            findings, figures = _models(heading, table, prefix)
        else:
            findings, figures = _intervals(heading, table, prefix)
        name = f"{prefix}-{heading.question}-table"
        note = f"{INTERVALS} {ERRORS}" if "excludes_zero" in table else ERRORS
        whole = Table(
            name, "All results (simulated)", table, note, folded=heading.question == "model-recovery"
        )
        return Section(
            self.title,
            findings=[*findings, *self._cautions(table)],
            parts=[*figures, whole],
            methods=[*heading.description, METHOD],
            printed=table,
        )

    def _cautions(self, table: pd.DataFrame) -> list[str]:
        if "chosen" in table:
            failed = table.loc[table["chosen"] == UNDECIDED, "runs"].sum()
            sound = table["runs"].sum() - failed
        else:
            sound, failed = table.drop_duplicates(DESIGN)[["runs", "failed_diagnostics"]].sum()
        sentences = []
        if self.to_do:
            sentences.append(f"This is a partial result, with {labels.count(self.to_do, 'run')} still to do.")
        if failed:
            sentences.append(
                f"In {failed:,} of {labels.count(failed + sound, 'run')} a fit failed its diagnostics or "
                "had too few trials. Those are counted apart."
            )
        return sentences


def share_error(share: pd.Series, runs: pd.Series) -> pd.Series:
    hedged = (share * runs + 1) / (runs + 2)  # so that 0 of 10 isn't given an error of 0
    return (hedged * (1 - hedged) / runs) ** 0.5


def with_shares(counts: pd.DataFrame) -> pd.DataFrame:
    """A model recovery's shares, among the runs that chose an account. A failed fit counts against none."""
    decided = counts["runs"].where(counts["chosen"] != UNDECIDED)
    total = decided.groupby([counts[name] for name in [*DESIGN, "simulated"]]).transform("sum")
    return counts.assign(share=decided / total, share_mcse=share_error(decided / total, total))


def _largest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the design with the most participants, and then the most trials."""
    for name in DESIGN:
        table = table[table[name] == table[name].max()]
    return table


def _intervals(heading: Heading, table: pd.DataFrame, prefix: str) -> tuple[list[str], list[Figure]]:
    sound = table[table["runs"] > 0]
    if sound.empty:
        return [], []
    sound = sound.astype(object)  # so that a row's counts stay whole numbers
    found = "power" if "power" in table else "excludes_zero"  # with no true effect there is no right side
    enough = sound[sound[found] >= POWER]
    if heading.no_effect:
        row = _largest(sound).iloc[0]
        verdict = "No true effect is simulated, so that share is the rate of false findings."
    elif enough.empty:
        row = _largest(sound).iloc[0]
        verdict = f"None of these designs reaches a power of {POWER:.0%}."
    else:
        row = enough.sort_values(DESIGN).iloc[0]
        verdict = f"That is the smallest of these designs to reach a power of {POWER:.0%}."
    findings = [
        f"With {heading.design(*row[DESIGN])}, the 95% interval of {heading.measure} is "
        f"{row['width']:.2f} wide on average. It excludes zero"
        f"{' on the right side' if found == 'power' else ''} in {row[found]:.0%} of "
        f"{labels.count(row['runs'], 'simulated study', 'simulated studies')} (Monte Carlo error "
        f"{100 * row[f'{found}_mcse']:.0f} points).",
        verdict,
    ]
    if row["runs"] < FEW_RUNS:
        findings.append(
            "So few runs give only a rough idea. Use 100 or more before you decide on a sample size."
        )
    axis = "Participants in each group" if heading.in_each_group else "Participants"
    figure = Figure(
        f"{prefix}-{heading.question}",
        f"Precision and power for {heading.measure} (simulated)",
        lambda: charts.planning.precision_chart(
            sound.infer_objects(), axis, found, 0.05 if heading.no_effect else POWER
        ),
        "Points are means over simulated studies, and vertical lines span two Monte Carlo errors either way.",
        table,
    )
    return findings, [figure]


def _parameters(
    heading: Heading, table: pd.DataFrame, agents: pd.DataFrame, prefix: str
) -> tuple[list[str], list[Figure]]:
    rows = _largest(table[table["runs"] > 0])
    if rows.empty or agents.empty:
        return [], []
    design, varied = heading.design(*rows[DESIGN].iloc[0]), rows.dropna(subset="correlation")
    findings, words = [], partial(rule_labels.parameter, rule=heading.rule)
    if len(varied):
        findings.append(
            f"With {design}, estimates correlate with the true values at "
            f"{labels.number(varied['correlation'].min())} to {labels.number(varied['correlation'].max())}. "
            f"Their 95% intervals cover {varied['coverage'].mean():.0%} of the true values."
        )
    if poor := list(varied.loc[varied["correlation"] < WELL_RECOVERED, "parameter"]):
        findings.append(
            f"These say little about one person, with a correlation below {WELL_RECOVERED}: "
            f"{labels.joined(map(words, poor))}."
        )
    if alike := list(rows.loc[rows["correlation"].isna(), "parameter"]):
        findings.append(
            f"All agents have the same {labels.joined(map(words, alike))}, so there is no correlation."
        )
    figure = Figure(
        f"{prefix}-parameter-recovery",
        "True and recovered parameters (simulated)",
        lambda: charts.planning.recovery_chart(agents.assign(parameter=agents["parameter"].map(words))),
        f"Each point is one agent in a study of {design}. Perfect recovery would lie on the dashed line.",
        agents,
    )
    return findings, [figure]


def _confusion(rows: pd.DataFrame) -> "charts.style.Chart":
    return charts.planning.confusion_chart(rows)  # so that Altair is imported only to draw


def _models(heading: Heading, table: pd.DataFrame, prefix: str) -> tuple[list[str], list[Figure]]:
    table = table.dropna(subset="share")
    if table.empty:
        return [], []
    rows = _largest(table)
    right = rows["simulated"] == rows["chosen"]
    findings = [
        f"With {heading.design(*rows[DESIGN].iloc[0])}, the account that made the data fits best in "
        f"{rows.loc[right, 'runs'].sum():,} of "
        f"{labels.count(rows['runs'].sum(), 'simulated study', 'simulated studies')}."
    ]
    wrong = rows[~right & (rows["runs"] > 0)]
    if len(wrong):
        worst = wrong.sort_values("share").iloc[-1]
        findings.append(
            f"The commonest mistake is to take “{rule_labels.model(worst['simulated'])}” for "
            f"“{rule_labels.model(worst['chosen'])}”, in {worst['share']:.0%} of its studies."
        )
    figures: list[Figure] = []
    for _, design in table.sort_values(DESIGN, ascending=False, kind="stable").groupby(DESIGN, sort=False):
        participants, trials = design[DESIGN].iloc[0]
        figures.append(
            Figure(
                f"{prefix}-model-recovery-{participants}x{trials}",
                f"Which account fits best, with {heading.design(participants, trials)} (simulated)",
                partial(_confusion, design),
                "A row holds the studies that one account made, less those in which a fit failed. "
                "Perfect recovery would fill the diagonal.",
                design,
                folded=bool(figures),
            )
        )
    return findings, figures
