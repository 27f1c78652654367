"""The share of correct choices around a reversal, as in Akam et al. (2021, Neuron 109: 149)."""

from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis import statistics
from mfwm.analysis.beside_agents import BesideAgents
from mfwm.analysis.section import Figure, Fits, Section
from mfwm.errors import InputError
from mfwm.trials.dataset import DataSet

BEFORE, AFTER = 10, 20  # trials that are shown on each side
LATE = 10  # the trials after this many show how far performance has recovered
SWAP, REVERSAL = "Rewards swap", "Transitions reverse"
PRINTED = ["condition", "reversal", "trial", "participants", "mean", "se", "lower", "upper", "diagnostics"]
NOT_COUNTED = (
    "A change counts only if the correct choice changes with it. So it doesn't count if rewards and "
    "transitions "
    "change together, or if neither final state is better in the block before or after it."
)
METHOD = (
    "A choice is correct if it commonly leads to the better final state. A reversal is a trial on which "
    "the correct choice changes, because the rewards swap or the transitions reverse. It is trial 0, and "
    "completed trials are counted from it, within the two blocks that meet there. Forced choices are left "
    "out. Each participant's reversals were averaged first, and the interval is the 95% t interval over "
    "participants."
)


@lru_cache(maxsize=16)
def around_reversals(data: DataSet) -> pd.DataFrame:
    """participant, condition, reversal (its kind), start (its row), trial (counted from it) and correct."""
    events, sequence = data.events, data.of_completed(data.sequence)
    goes_on = np.diff(sequence, prepend=-1) == 0
    swaps, reverses = (
        np.diff(1 * column, prepend=0) != 0 for column in (events.best_state, data.is_reversed)
    )
    block = np.cumsum(swaps | reverses | ~goes_on)
    is_known = events.best_state >= 0
    # If both change at once, the same choice stays correct.
    start = np.flatnonzero(goes_on & (swaps != reverses) & is_known & np.roll(is_known, 1))
    around = pd.DataFrame({"start": start}).merge(pd.Series(range(-BEFORE, AFTER), name="trial"), how="cross")
    around = around[(around["start"] + around["trial"]).between(0, len(block) - 1)]
    start, row = around["start"].to_numpy(), (around["start"] + around["trial"]).to_numpy()
    counts = (block[row] == block[start] - (row < start)) & data.is_scored[row] & ~data.flagged("forced")[row]
    return around.assign(
        participant=data.completed["participant"].array[start],
        condition=data.completed["condition"].array[start],
        reversal=np.where(reverses[start], REVERSAL, SWAP),
        correct=events.aim[row] == events.best_state[row],
    )[counts]


def _means(trials: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    people = trials.groupby([*by, "participant"])["correct"].mean().reset_index()
    return statistics.mean_shares(people, by, "correct")


def curves(data: DataSet) -> pd.DataFrame:
    """condition, reversal, trial, participants, and their mean share with se, lower and upper."""
    return _means(around_reversals(data), ["condition", "reversal", "trial"]).astype({"condition": str})


def figure(table: pd.DataFrame, title: str, caption: str) -> Figure:
    """`table` is `curves`, with each line's name as "panel", and its "kind"."""
    drawn = table.assign(series=table["panel"], panel=table["reversal"])
    caption = f"Trial 0 is the first of the new block. Bands are 95% intervals. {caption}".strip()
    return Figure(
        "reversals", title, lambda: charts.lines.reversal_chart(drawn), caption, table.filter(PRINTED)
    )


def _findings(data: DataSet) -> list[str]:
    sentences = []
    for kind, trials in around_reversals(data).groupby("reversal"):
        stretches = {
            f"in the {BEFORE} trials before": trials[trials["trial"] < 0],
            f"from {LATE} to {AFTER - 1} trials after": trials[trials["trial"] >= LATE],
        }
        shares = [
            f"{labels.estimate(_means(own, ['reversal']).iloc[0])} {words}"
            for words, own in stretches.items()
            if len(own)
        ]
        times = labels.count(trials["start"].nunique(), "time")
        sentences.append(f"{kind} {times}. The share of correct choices is {', and '.join(shares)}.")
    return sentences


class Reversals(BesideAgents):
    topic = "Choices around a reversal"

    kind: Literal["reversals"] = "reversals"

    def check(self, data: DataSet) -> None:
        if not data.knows_best_state:
            raise InputError(
                "Choices around a reversal need the better final state of each trial (best_state)."
            )
        if not data.task.blocks or around_reversals(data).empty:
            raise InputError("This task has no blocks at whose ends the correct choice reverses.")
        super().check(data)

    def section(self, data: DataSet, fits: Fits) -> Section:
        people = curves(data)
        tables = [people.assign(panel=people["condition"].map(labels.condition), kind="people")]
        for agents, marks in self.crowds(data, fits):
            tables.append(_means(around_reversals(agents), ["reversal", "trial"]).assign(**marks))
        table, caption = pd.concat(tables, ignore_index=True), ""
        if self.agents:
            caption = (
                f"The agents have {self.parameters_in_words}, and their blocks end when the "
                f"participants' did."
            )
        return Section(
            self.label(),
            _findings(data),
            [figure(table, "Correct choices around a reversal", caption)],
            notes=[NOT_COUNTED] if data.task.reverses or (data.events.best_state < 0).any() else [],
            methods=[METHOD, *self.agents_methods(data, fits)],
            printed=table.filter(PRINTED),
        )
