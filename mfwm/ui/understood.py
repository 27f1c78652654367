"""What was understood of a data set's files."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from mfwm import charts, labels
from mfwm.analysis.section import Figure
from mfwm.analysis.stays.observed import observed
from mfwm.errors import listed
from mfwm.reading.rows import PARTICIPANTS_TABLE
from mfwm.rules import rule_labels
from mfwm.tables import to_html
from mfwm.tasks.form import ALL, outcomes
from mfwm.trials import overview
from mfwm.trials.dataset import DataSet
from mfwm.trials.pairs import MissedRule, filled_subsets
from mfwm.trials.table import COLUMNS, MODERATOR, names
from mfwm.ui import widgets

CHART_WIDTH = 470
MOST_PANELS = 2  # with more conditions the chart stands under the summary, not beside it
SHOWN = ["participant", "condition", "visit", "trial", "initial_state", "choice", "final_state"]


def headline(data: DataSet) -> str:
    people = labels.count(
        len(data.participants), "simulated participant" if data.simulated else "participant"
    )
    sentence = f"{data.worded(people)}, {labels.count(len(data.completed), 'completed trial')}"
    missed = len(data.trials) - len(data.completed) + int(data.absent.sum())
    return f"{sentence} and {missed:,} missed" if missed else sentence


def _people(data: DataSet) -> list[str]:
    """Sentences on visits and on the groups that covariates make."""
    lengths = data.trials.groupby(["participant", "visit"]).size()
    span = (
        f"{lengths.min():,}" if lengths.min() == lengths.max() else f"{lengths.min():,} to {lengths.max():,}"
    )
    visits = names(data.trials["visit"])
    if len(visits) > 1:
        sentences = [f"There are {span} trials in a visit. The visits are {listed(visits, 4)}."]
    else:
        sentences = [f"Each participant has {span} trials."]
    sentences.append(f"The ids are {listed(data.participants, 4)}.")
    for name, column in list(data.covariates.select_dtypes("category").items())[:3]:
        sizes = column.reset_index(level="visit", drop=True).rename("level").reset_index().drop_duplicates()
        counts = sizes["level"].value_counts(sort=False)
        sentences.append(f"{name}: {listed((f'{level} ({count:,})' for level, count in counts.items()), 6)}.")
    return sentences


def _stay_figure(data: DataSet, missed: MissedRule) -> Figure:
    means, people = (
        table.assign(panel=table["condition"].astype(str).map(labels.condition))
        for table in observed(data, ALL, missed)
    )
    return Figure(
        "stay-pattern",
        "How often people repeated their aim",
        lambda: charts.stays.stay_chart(means, people, height=190, rewards=outcomes(data.task.graded)),
        f"By the previous trial's reward and {data.task.split.words}. Bars are the participants' mean, with "
        "its 95% interval.",
        width=CHART_WIDTH if len(data.conditions) <= MOST_PANELS else None,
    )


def left_out_sentences(left_out: pd.DataFrame) -> list[str]:
    sentences = []
    for reason, rows in left_out[left_out["reason"] != PARTICIPANTS_TABLE].groupby("reason", sort=False):
        is_whole = (rows["rows"] == "whole file").all()
        amount = labels.count(len(rows), "file") if is_whole else labels.count(rows["count"].sum(), "row")
        example = f" ({listed((name.rpartition('/')[2] for name in rows['file']), 2)})" if is_whole else ""
        sentences.append(f"{amount}{example}: {reason}.")
    return sentences


def summary(data: DataSet, left_out: pd.DataFrame, missed: MissedRule) -> None:
    """What someone who ran the study needs in order to see that it was read rightly."""
    with st.container(horizontal=True, gap="medium"):
        with st.container(gap="xsmall", width=690):
            widgets.lines([*_people(data), " ".join(overview.design(data))])
            widgets.table(overview.by_condition(data), "summary", source=widgets.Source(data.name))
            if sentences := left_out_sentences(left_out):
                more = (
                    [f"{len(sentences) - 3:,} more reasons are listed below."] if len(sentences) > 4 else []
                )
                widgets.title("Left out")
                widgets.lines([*sentences[: 3 if more else 4], *more])
        if ALL in filled_subsets(data, missed):
            widgets.part(_stay_figure(data, missed), saved=False)


def every_row(buckets: dict[str, int]) -> None:
    counts = labels.joined(f"{count:,} in {bucket}" for bucket, count in buckets.items() if count)
    widgets.small(f"The tables have {labels.count(sum(buckets.values()), 'row')}: {counts}.")


def _first_trials(data: DataSet) -> pd.DataFrame:
    trials = data.trials.head(5)
    shown = trials[[name for name in SHOWN if name == "trial" or names(trials[name]) not in ([""], ["all"])]]
    amounts = {amount: f"{amount:g}" for amount in trials["reward"].dropna()}
    shown = shown.assign(
        transition=trials["common"].map({1: "common", 0: "rare"}),
        second_choice=trials["second_choice"],
        reward=trials["reward"]
        .map(amounts if data.task.graded else {1: "rewarded", 0: "unrewarded"})
        .mask(trials["missed"], "(missed)"),
        rt1=trials["rt1"],
        rt2=trials["rt2"],
    )
    further = trials.drop(columns=COLUMNS).rename(columns=lambda name: name.removeprefix(MODERATOR))
    return shown.join(further, rsuffix=" ").dropna(axis=1, how="all")


def first_trials(data: DataSet) -> None:
    widgets.title("The first trials, as they were read")
    st.html(to_html(rule_labels.readable(_first_trials(data))))


def details(data: DataSet, notes: Sequence[str], left_out: pd.DataFrame, missed: MissedRule) -> None:
    source = widgets.Source(data.name)
    widgets.lines(notes)
    with st.expander(
        "Trial pairs, transitions and all that was left out", on_change="rerun", key="details"
    ) as more:
        if more.open:
            widgets.title("Pairs of trials in each subset")
            widgets.table(overview.pairs_by_subset(data, missed), "pairs", source=source)
            widgets.title("Where each participant's choices commonly lead")
            widgets.table(overview.mappings(data), "mappings", source=source)
            if len(left_out):
                widgets.title("Files and rows that were left out")
                widgets.table(left_out, "left-out", source=source)


def show(data: DataSet, notes: Sequence[str], left_out: pd.DataFrame, missed: MissedRule) -> None:
    widgets.title(headline(data))
    summary(data, left_out, missed)
    details(data, notes, left_out, missed)
