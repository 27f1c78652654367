"""The figures and tables of a comparison of panels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import pandas as pd

from mfwm import charts, labels, tables
from mfwm.analysis.section import Figure, Table
from mfwm.analysis.stays.panels import Comparison, Panel
from mfwm.analysis.wording import NEAR_ZERO, footnoted, verdict
from mfwm.models.request import FAILED
from mfwm.tasks.form import ALL, TaskForm, outcomes

if TYPE_CHECKING:
    from mfwm.charts.style import Chart

# Pixels. Up to four panels' two figures stand side by side in a window 1280 wide.
STAYS_WIDTH, FOREST_WIDTH, MOST_BESIDE = 690, 490, 4
OBSERVED = (
    "Bars are the mean of participants, with its 95% confidence interval, by the previous trial's reward and "
    "{}. Dots, or an outline in a large sample, show every participant."
)
GRADED = " A high reward is one above the middle of the range."
AT_THE_ENDS = " They are for the highest and the lowest amount."
BY_AMOUNT = "Points are the mean of the participants who had such a reward, with its 95% confidence interval."
ESTIMATED = (
    "Bars are the regression's estimates for a typical participant, with the control predictors at 0, and "
    "lines are 95% credible intervals. They can differ from the observed proportions."
)


@dataclass(frozen=True)
class Shown:
    """The figures and tables of one subset, or of several in a column each."""

    comparisons: Sequence[Comparison]
    subtracted: Sequence[Comparison]  # the same, or those of all pairs if a panel's task has no subsets
    baseline: int  # the panel from which differences are taken

    @property
    def panels(self) -> Sequence[Panel]:
        return self.comparisons[0].panels

    @property
    def task(self) -> TaskForm:
        return self.comparisons[0].task

    @property
    def subtracts_all_pairs(self) -> bool:
        """Whether differences are taken on other pairs than those that are shown."""
        return [each.model for each in self.subtracted] != [each.model for each in self.comparisons]

    @property
    def several(self) -> bool:
        return len(self.comparisons) > 1

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return _together(self.comparisons, lambda each: each.coefficients)

    @cached_property
    def _words(self) -> dict[str, str]:
        """The covariates' effects in words that say what is less what: "Reward × sex (male − female)"."""
        model, terms = self.comparisons[0].model, self._regression_terms
        words = dict(terms.loc[terms["moderator"] != "", ["term", "label"]].to_numpy())
        for panel in self.panels:
            design = model.design(panel.data)
            for effect, term in product(design.effects[1:], model.but(subset=ALL).terms(panel.data)):
                words[effect.on(term)] = f"{words.get(term) or labels.term(term)} × {design.label(effect)}"
        return words

    @cached_property
    def _regression_terms(self) -> pd.DataFrame:
        return _together(self.comparisons, lambda each: each.terms).drop_duplicates("term")

    @property
    def _main_terms(self) -> list[str]:
        return list(self._regression_terms.query("is_main")["term"])

    @property
    def _graded(self) -> bool:
        return any(panel.data.task.graded for panel in self.panels)

    def in_words(self, term: str) -> str:
        return self._words.get(term) or labels.term(term)

    @cached_property
    def studied(self) -> list[str]:
        """The terms that aren't controls, and the covariates' effects on them."""
        effects = self.comparisons[0].model.design(self.panels[0].data).effects
        return [effect.on(term) for effect in effects for term in self._regression_terms["term"]]

    def _main_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The main terms, and covariates' effects on them. The intercept would stretch the axis."""
        effects = self.comparisons[0].model.design(self.panels[0].data).effects
        return table[table["term"].isin([effect.on(term) for effect in effects for term in self._main_terms])]

    @cached_property
    def _people(self) -> dict[str, int]:
        """How many each panel has."""
        return {panel.label: max(each.people(panel) for each in self.comparisons) for panel in self.panels}

    def _counted(self) -> str:
        counts = [f"{label} {count:,}" for label, count in self._people.items()]
        return f" Number of participants: {'; '.join(counts)}."

    def _named(self, name: str, title: str) -> tuple[str, str]:
        subset = self.comparisons[0].model.subset
        if self.several:
            return f"{name}-by-subset", f"{title} in each subset of trial pairs"
        if subset == ALL and all(panel.data.task.subsets == [ALL] for panel in self.panels):
            return name, title
        return f"{name}-{subset}", f"{title}: {labels.subset(subset).lower()}"

    def _meaning(self) -> str:
        return "" if self.several else f" {self.task.meanings[self.comparisons[0].model.subset]}"

    def _stay_chart(self, table: pd.DataFrame, people: pd.DataFrame | None, axis_title: str) -> "Chart":
        def placed(rows: pd.DataFrame) -> pd.DataFrame:
            headings = rows["panel"].map({label: f"{label}\nn = {n:,}" for label, n in self._people.items()})
            if self.several:
                return rows.assign(row=headings, panel=rows["shown_under"])
            return rows.assign(panel=headings)

        dots = None if people is None else placed(people)
        return charts.stays.stay_chart(
            placed(table), dots, axis_title=axis_title, rewards=outcomes(self._graded)
        )

    def _forest(self, table: pd.DataFrame, axis_title: str) -> "Chart":
        rows = table.assign(term=table["term"].map(self.in_words))
        column = "shown_under" if table["shown_under"].nunique() > 1 else None
        if table["panel"].nunique() == 1 and len(self.panels) == 1:
            return charts.intervals.forest(rows, "term", axis_title, column=column)
        return charts.intervals.forest(rows, "panel", axis_title, group="term", column=column)

    def parts(self) -> list[Figure | Table]:
        beside = not self.several and len(self.panels) <= MOST_BESIDE
        stays = _together(self.comparisons, lambda each: each.stays)

        def observed() -> "Chart":
            people = _together(self.comparisons, lambda each: each.participants)
            return self._stay_chart(stays, people, "Stay probability")

        parts: list[Figure | Table] = [
            Figure(
                *self._named("stays", "Observed stay probabilities"),
                draw=observed,
                caption=OBSERVED.format(self.task.split.words)
                + (GRADED if self._graded else "")
                + self._meaning()
                + self._counted(),
                numbers=_numbers(stays),
                width=STAYS_WIDTH if beside else None,
            )
        ]
        if len(self.coefficients):
            parts += self._fitted_parts(beside)
        if self._graded:
            parts.insert(min(2, len(parts)), self._by_amount())  # after the two that may stand side by side
        return parts

    def _by_amount(self) -> Figure:
        table = drawn = _together(self.comparisons, lambda each: each.amounts)
        if self.several and self.task.has_transitions:
            drawn = table.assign(row=table["panel"], panel=table["shown_under"])
        elif self.several:  # its subsets are the two lines of one plot
            drawn = table.drop_duplicates(["panel", "amount", self.task.split.column])
        return Figure(
            *self._named("stays-by-amount", "Stay probabilities by the previous reward"),
            draw=lambda: charts.stays.amount_chart(drawn),
            caption=BY_AMOUNT + self._meaning(),
            numbers=_numbers(table),
        )

    def _fitted_parts(self, beside: bool) -> list[Figure | Table]:
        main = self._main_rows(self.coefficients)
        estimated = _together(self.comparisons, lambda each: each.estimated_stays)
        parts: list[Figure | Table] = [
            Figure(
                *self._named("coefficients", "Regression coefficients"),
                draw=lambda: self._forest(main, "Log odds of a stay"),
                caption="Posterior means with 95% credible intervals. "
                + " ".join(
                    meaning for term, meaning in labels.TERM_MEANINGS.items() if term in self._main_terms
                ),
                numbers=_numbers(self.coefficients),
                width=FOREST_WIDTH if beside else None,
            ),
            self._table(),
        ]
        parts += self._differences()
        parts.append(
            Figure(
                *self._named("estimated-stays", "Stay probabilities estimated by the regression"),
                draw=lambda: self._stay_chart(estimated, None, "Estimated stay probability"),
                caption=ESTIMATED + (AT_THE_ENDS if self._graded else ""),
                numbers=_numbers(estimated),
                folded=True,
            )
        )
        return parts

    def _differences(self) -> list[Figure]:
        table = _together(self.subtracted, lambda each: each.differences(each.panels[self.baseline]))
        if table.empty:
            return []
        name, title = self._named("differences", "Differences between coefficients")
        caption = (
            f"Each panel less {self.subtracted[0].panels[self.baseline].label}, with 95% credible intervals."
        )
        if self.subtracts_all_pairs:
            name, title = "differences-all", "Differences between coefficients: all trial pairs"
            caption += " One task has no subsets, so every panel is taken on all of its pairs here."
        main = self._main_rows(table)
        return [
            Figure(
                name,
                title,
                lambda: self._forest(main, "Difference in log odds"),
                caption + _borderline(main),
                _numbers(table),
            )
        ]

    def _table(self) -> Table:
        """Every coefficient, as a manuscript prints it."""
        rows, footnote = footnoted(self.coefficients)
        rows["panel"] = rows["panel"].mask(rows["diagnostics"] == FAILED, rows["panel"] + f" ({FAILED})")
        others = set(rows["term"]) - set(self.task.main_terms())  # the figure's caption explains those two
        rows["term"] = rows["term"].replace(self._words)
        if self.several:
            table = tables.manuscript(rows, ["panel", "term"], "shown_under")
        else:
            table = tables.manuscript(rows, "term", "panel")
        meanings = " ".join(meaning for term, meaning in labels.TERM_MEANINGS.items() if term in others)
        note = (
            f"Posterior means with 95% credible intervals, in log odds.{footnote}{self._counted()} {meanings}"
        )
        return Table(*self._named("coefficient-table", "Every coefficient"), table, note)


def _together(comparisons: Sequence[Comparison], table: Callable[[Comparison], pd.DataFrame]) -> pd.DataFrame:
    """The subsets' tables as one, with each subset's heading in the column "shown_under"."""
    headed = [table(each).assign(shown_under=labels.subset(each.model.subset)) for each in comparisons]
    return pd.concat([part for part in headed if len(part)] or headed, ignore_index=True)


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["shown_under", "kind"], errors="ignore").drop_duplicates()


def _borderline(table: pd.DataFrame) -> str:
    rows = [
        f"{labels.term(row['term'], capital=False)} for {row['panel']} ({row['shown_under'].lower()})"
        for _, row in table.iterrows()
        if verdict(row) == "borderline"
    ]
    return f" Borderline, since {NEAR_ZERO}: {labels.joined(rows)}." if rows else ""
