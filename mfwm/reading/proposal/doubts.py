"""Asks about whatever suggests that a row isn't one trial of one participant."""

import numpy as np

from mfwm.arrays import Bools
from mfwm.reading.proposal import evidence
from mfwm.reading.proposal.columns import Column
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.questions import STOP, Option

FEWEST_COMPLETED = 0.65  # of all trials


def unnumbered_responses(draft: Draft, number: Column, silent: Bools) -> None:
    stray = np.isnan(number.numbers) & ~silent
    if not stray.any():
        return
    text = (
        f"Some rows ({stray.sum():,}) have a response but no number in {number.label} "
        f"({number.cells.origin.place(int(stray.argmax()))}). What are they?"
    )
    options = [Option("They are practice, or no trials"), Option("They are trials: go by the rows' order")]
    if draft.interview.ask("unnumbered", text, options) == 1:
        del draft.values["trial"]
        return
    written = draft.rows.column(number.name)
    draft.add({"rows": {"drop": {number.name: ["", *written.take(~written.numeric).counts().index]}}})


def many_misses(draft: Draft, complete: Bools) -> None:
    if complete.mean() < FEWEST_COMPLETED:
        text = f"Read this way, {1 - complete.mean():.0%} of the trials were missed. Is that right?"
        draft.interview.ask("many-missed", text, [Option("Yes, they were missed"), STOP])


def repeated_rows(draft: Draft, common: Bools) -> None:
    """Transitions are drawn afresh on every trial, so they repeat only if rows do."""
    if evidence.correlation(common[1:], common[:-1]) > 0.2 + 2.5 / np.sqrt(len(common)):
        text = (
            "Many rows repeat the row above, as if a trial had several rows. Is each row a trial of its own?"
        )
        draft.interview.ask("repeated-rows", text, [Option("Yes, each row is a trial"), STOP])
