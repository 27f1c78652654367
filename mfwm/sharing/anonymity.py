"""Takes out of a data set, and out of its fits, what could name a participant."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from mfwm.errors import InputError
from mfwm.models.request import Fit
from mfwm.trials.dataset import DataSet
from mfwm.trials.moderators import own_names
from mfwm.trials.order import neutral_order, visit_numbers, visits_are_personal
from mfwm.trials.table import MODERATOR, VISIT, changes, names, trial_table


@dataclass(frozen=True, eq=False)
class Aliases:
    participants: dict[str, str]
    visits: dict[tuple[str, str], str]  # by the original participant and visit


def _own_trial_numbers(trials: pd.DataFrame) -> pd.Series:
    """Numbers that count on from one participant to the next would give away their order."""
    first = trials.groupby("participant")["trial"].transform("min")
    counts_on = 1 < first.nunique() == trials["participant"].nunique()
    return trials["trial"] - first + 1 if counts_on else trials["trial"]


@lru_cache(maxsize=4)
def anonymised(
    stored: DataSet, name: str, without: tuple[str, ...], covariates: tuple[str, ...]
) -> tuple[DataSet, Aliases]:
    """Renamed and reordered, `without` some participants, and with only these `covariates` or moderators."""
    kept = stored.trials[~stored.trials["participant"].isin(without)]
    kept = kept.drop(columns=[MODERATOR + each for each in own_names(stored) if each not in covariates])
    if kept.empty:
        raise InputError("Everyone is excluded, so there is nothing to share.")
    data = replace(stored, trials=trial_table(kept), covariates=stored.covariates.filter(covariates))
    trials, ids = data.trials, data.participants
    width = max(3, len(str(len(ids))))
    alias = {ids[place]: f"P{number + 1:0{width}}" for number, place in enumerate(neutral_order(data))}

    visit = trials["visit"]
    keeps_labels = "visit" in covariates and not visits_are_personal(data)  # its effects are named by them
    if names(visit) != [""] and not keeps_labels:
        number = visit_numbers(data)
        visit = pd.Series(
            pd.Categorical.from_codes(number - 1, pd.RangeIndex(1, number.max() + 1).astype(str))
        )
    if "run" in trials:  # its labels may be times of day, or file names
        place = pd.Series(changes(trials, [*VISIT, "run"])).groupby([trials[each] for each in VISIT]).cumsum()
        trials = trials.assign(run=place.astype(str))
    first_rows = trials[VISIT].assign(new=visit).drop_duplicates()
    visits = {(who, old): new for who, old, new in first_rows.itertuples(index=False)}

    participant = trials["participant"].cat.reorder_categories(list(alias)).cat.rename_categories(alias)
    index = pd.MultiIndex.from_tuples(
        [(alias[who], visits[who, old]) for who, old in data.visits], names=VISIT
    )
    shared = replace(
        data,
        trials=trial_table(
            trials.assign(participant=participant, visit=visit, trial=_own_trial_numbers(trials))
        ),
        covariates=data.covariates.set_axis(index),
        name=name,
        withheld=stored.withheld + len(set(without)),
        study_fits_folder=None,
    )
    return shared, Aliases(alias, visits)


@lru_cache(maxsize=128)
def carried(fit: Fit, before: DataSet, after: DataSet, aliases: Aliases) -> Fit:
    """A fit of `before` as a fit of `after`, its anonymised form. Fits know participants by position."""
    ids = np.array(before.participants)
    position = pd.Index(after.participants).get_indexer(pd.Index(ids).map(aliases.participants))
    tables = {}
    for name, table in fit.tables.items():
        if "participant" in table and len(table):
            old = table["participant"].to_numpy()
            table = table.assign(participant=position[old])
            if "visit" in table:  # it is empty in a row that stands for all of a participant's visits
                keys = zip(ids[old], table["visit"], strict=True)
                table["visit"] = pd.Series([aliases.visits.get(key, "") for key in keys], table.index, str)
            # Tables run through all participants once, or once for each parameter or draw.
            lap = np.cumsum(np.diff(old, prepend=0) < 0)
            table = table.take(np.lexsort([position[old], lap])).reset_index(drop=True)
        tables[name] = table
    return replace(fit, tables=tables)


def left_out_totals(left_out: pd.DataFrame) -> pd.DataFrame:
    """How much was left out, without the file names and reasons, which can hold ids."""
    rows = []
    for whole, part in left_out.groupby(left_out["rows"] == "whole file"):
        files = part["file"].nunique()
        rows.append(
            {
                "file": "1 file" if files == 1 else f"{files} files",
                "rows": "whole file" if whole else "some rows",
                "count": part["count"].sum(),
                "reason": "names and reasons are not shared",
            }
        )
    return pd.DataFrame(rows, columns=left_out.columns)
