"""The columns that have no meaning in the layout: covariates and moderators."""

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import listed
from mfwm.reading import covariates, moderators
from mfwm.reading.fields import Fields
from mfwm.reading.layout import is_reserved
from mfwm.reading.rows import Account
from mfwm.trials.table import MODERATOR, VISIT


def other_columns(frame: pd.DataFrame, fields: Fields, visit: Ints, account: Account) -> pd.DataFrame:
    """Adds the moderators to `frame`, and returns the covariates, with a row for each participant and visit.

    They come from the layout's moderators, the unused columns and the participants table.
    """
    missed, first = frame["missed"].to_numpy(), np.unique(visit, return_index=True)[1]
    index = pd.MultiIndex.from_frame(frame[VISIT].take(first).astype(str))
    found, varying = {}, {}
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
            if (values := covariates.as_covariate(cells, account)) is not None:
                found[name] = values
        elif len(varying) < moderators.MOST_FOUND and not is_reserved(name):
            values = moderators.found(
                column, missed, account, any_number=fields.layout.design.numeric_moderators
            )
            if values is not None and moderators.varies(values, missed, visit):
                varying[name] = values
    for name, values in varying.items():
        frame[MODERATOR + name] = values
    if fields.people and (written := fields.raw("participant")) is not None:
        ids = fields.decoded("participant", written)  # as in the files, before a condition was added to them
        own = [ids[row] for row in first]
        found |= covariates.from_table(fields.people, own, list(index.get_level_values("visit")), account)
    found = {name: values for name, values in found.items() if values.nunique() > 1}
    if unused := [name for name in fields.unused_columns() if name not in found | varying]:
        account.notes.append(f"Columns not used: {listed(unused, 20)}.")
    return pd.DataFrame(found, index=range(len(index))).set_axis(index)
