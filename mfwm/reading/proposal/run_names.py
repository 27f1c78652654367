"""Tells runs from visits, where the files' names are all that sets one person's tables apart."""

import re
from collections import defaultdict
from collections.abc import Sequence

from mfwm.reading.fields import name_of
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Layout, Meaning
from mfwm.reading.proposal import words
from mfwm.reading.proposal.names import BIDS_SITTINGS, DATE
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import VISIT

RUN = re.compile(r"(?<![a-z])(?:run|block)[-_ ]?[0-9]+", re.I)
LONGEST_RUN = 120  # trials, as a median; a whole session usually has 125 or more


def with_runs(layout: Layout, grids: Sequence[Grid], data: DataSet) -> Layout | None:
    """The layout with its visit as the run, if that is named run or block and may be part of one sitting.

    `grids` are the tables that the layout read as `data`.
    """
    visit = layout.visit
    if not visit or any(table.visit for table in layout.participants):
        return None
    if data.trials.groupby(VISIT).size().median() > LONGEST_RUN or _on_several_days(grids):
        return None
    session, run, both = BIDS_SITTINGS
    if visit.pattern == both:
        return layout.but(visit=visit.but(pattern=session), run=visit.but(pattern=run))
    return layout.but(visit=None, run=visit) if _is_named_run(visit, grids) else None


def _is_named_run(visit: Meaning, grids: Sequence[Grid]) -> bool:
    if visit.column:
        return bool(words.words_of(visit.column[0]) & words.BLOCK)
    for grid in grids:
        name = name_of(grid, visit.source)
        label = re.search(visit.pattern or "(.+)", name, re.I)
        if not label or not any(run.end() == label.end(1) for run in RUN.finditer(name)):
            return False
    return True


def _on_several_days(grids: Sequence[Grid]) -> bool:
    """Whether names that differ only in their run and their date have different days."""
    days = defaultdict(set)
    for grid in grids:
        if date := DATE.search(grid.name):
            day = date[0].removesuffix(date[3] or "")  # the third group is the time of day
            days[RUN.sub("", DATE.sub("", grid.name))].add(day)
    return any(len(own) > 1 for own in days.values())
