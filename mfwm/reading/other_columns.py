"""The columns that have no meaning in the layout: covariates and moderators."""

from collections import defaultdict

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import listed
from mfwm.reading import covariates, moderators
from mfwm.reading.fields import Fields
from mfwm.reading.layout import heading, is_reserved
from mfwm.reading.rows import Account
from mfwm.reading.study import beside_trials, gather
from mfwm.reading.study.beside_trials import ANSWER
from mfwm.reading.study.gather import Gathered, Source
from mfwm.reading.study.values import texts_of
from mfwm.trials.table import MODERATOR, VISIT


def other_columns(
    frame: pd.DataFrame, fields: Fields, visit: Ints, account: Account
) -> tuple[pd.DataFrame, Gathered]:
    """Adds the moderators to `frame`, and returns the covariates, with a row for each participant and visit.

    They come from the layout's moderators, the unused columns, preambles, surveys and participants tables.
    """
    missed, first = frame["missed"].to_numpy(), np.unique(visit, return_index=True)[1]
    index = pd.MultiIndex.from_frame(frame[VISIT].take(first).astype(str))
    found, varying, sources = {}, {}, []
    for name in fields.layout.moderators:
        if (raw := fields.raw(MODERATOR + name)) is not None:
            named = moderators.named(fields.decoded(MODERATOR + name, raw), missed)
            if moderators.varies(named, missed, visit):
                varying[name] = named
            else:
                found[name] = named.mask(missed).groupby(visit).first()
                account.notes.append(f"{name} never changes within a visit, so it is no moderator.")
    for name in fields.unused_columns():
        if fields.rows.is_ambiguous(name) or name in fields.layout.moderators:
            continue
        column = fields.column(name)
        if cells := covariates.one_a_visit(column, visit, account):
            sources += [] if cells.blank.all() else [Source(name, cells)]
        elif len(varying) < moderators.MOST_FOUND and not is_reserved(name):
            values = moderators.found(
                column, missed, account, any_number=fields.layout.design.numeric_moderators
            )
            if values is not None and moderators.varies(values, missed, visit):
                varying[name] = values
    for name, values in varying.items():
        frame[MODERATOR + name] = values
    gathered = _gathered(sources, fields, visit, list(index.get_level_values("visit")), account)
    found = {name: values for name, values in found.items() if values.nunique() > 1}
    found |= {each.name: each.values for each in gathered.candidates if each.values is not None}
    _note_unused(fields, gathered, [*found, *varying], account)
    return pd.DataFrame(found, index=range(len(index))).set_axis(index), gathered


def _gathered(
    columns: list[Source], fields: Fields, visit: Ints, visits: list[str], account: Account
) -> Gathered:
    """`columns` are those of the trials that have one value a visit."""
    written = fields.raw("participant")
    assert written is not None  # every trial has a participant by now
    first = np.unique(visit, return_index=True)[1]
    # As in the files, before a condition was added to them.
    ids = list(texts_of(fields.decoded("participant", written.take(first))))
    sources, mismatches = list(columns), []
    if fields.layout.gathers_widely:
        # What the trials' own columns say is the surer, so it isn't corrected by a preamble.
        taken = {heading(source.name) for source in columns}
        stated = beside_trials.stated_values(fields, written, visit, account)
        sources += [
            Source(name, cells, gather.BESIDE_TRIALS)
            for name, cells in stated.items()
            if heading(name) not in taken and not is_reserved(name)
        ]
    if fields.people:
        sources += gather.from_tables(fields.people, ids, visits, account)
        mismatches = gather.mismatches(fields.people, ids, account)
    return Gathered(gather.candidates(sources, fields.layout, ids, account), mismatches)


def _note_unused(fields: Fields, gathered: Gathered, used: list[str], account: Account) -> None:
    reasons = defaultdict(list)
    for each in gathered.candidates:
        if each.values is not None:
            used = [*used, each.key]
        elif each.places != [gather.TRIAL_FILES]:  # those are among the columns below
            reasons[listed(each.places, 2), each.why_not].append(each.name)
    taken = set(map(heading, used))
    unused = [
        name for name in fields.unused_columns() if not {heading(name), heading(ANSWER.sub("", name))} & taken
    ]
    if unused:
        account.notes.append(f"Columns not used: {listed(unused, 20)}.")
    for (place, reason), names in reasons.items():
        account.notes.append(f"Not used from {place}, as {reason}: {listed(names, 20)}.")
