"""Reads grids into a data set, by a layout that is given or recognised."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mfwm.errors import InputError, listed
from mfwm.reading import identity, outcomes, transitions
from mfwm.reading.cells import NO_VALUE, Cells, Origin
from mfwm.reading.fields import Fields, participants_table
from mfwm.reading.files import from_paths
from mfwm.reading.grids import Grid, to_grids
from mfwm.reading.layout import Layout, built_in, heading
from mfwm.reading.rows import Account, find_header, trial_rows, trial_sheets
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import MAX_ROWS, SEQUENCE, Bools, codes, names, trial_table


@dataclass(frozen=True)
class Reading:
    data: DataSet
    layout: Layout
    left_out: pd.DataFrame  # file, rows, count, reason
    notes: list[str]


def read(paths: Iterable[Path | str], layout: Layout | None = None) -> Reading:
    """Read any mix of files, folders and zips."""
    files = [Path(path) for path in paths]
    return read_grids(to_grids(from_paths(files)), layout, name=files[0].resolve().stem)


def _lacking(grid: Grid, layout: Layout) -> list[str]:
    return find_header(grid, layout.files, layout.columns(needed_only=True))[1]


def recognise(grids: Sequence[Grid]) -> Layout | None:
    """The built-in layout whose columns the files have."""
    # One file of each width and first row stands for the rest, so that thousands are quick too.
    by_width = {len(grid.columns): grid for grid in sorted(grids, key=lambda grid: grid.height)}
    by_first_row = {tuple(next(grid.rows(1), [])): grid for grid in grids}
    samples = [*by_width.values(), *list(by_first_row.values())[:30]]
    fitting = {
        name: grid for grid in samples for name, layout in built_in().items() if not _lacking(grid, layout)
    }
    if len({grid.file.content for grid in fitting.values()}) > 1:
        found = listed(f"{grid.name} ({name})" for name, grid in fitting.items())
        raise InputError(f"These files are in different layouts: {found}. Load them as separate data sets.")
    # A lab's layout names more columns than the trial table needs, so it wins if a file fits both.
    return max(
        (built_in()[name] for name in fitting), key=lambda layout: len(layout.columns(True)), default=None
    )


def why_unknown(grids: Sequence[Grid]) -> str:
    tables = [grid for grid in grids if grid.columns]
    if not tables:
        reasons = listed((f"{grid.name}: {grid.damage or grid.not_a_table}" for grid in grids), 3)
        return f"There is no table to read. {reasons or 'The folder is empty'}."
    grid = max(tables, key=lambda grid: grid.height)
    name, nearest = min(
        built_in().items(), key=lambda item: len(_lacking(grid, item[1])) / len(item[1].columns(True))
    )
    return (
        f"{grid.name}: the columns fit no known layout. For the nearest, {name}, it lacks: "
        f"{listed(_lacking(grid, nearest))}. Rename the columns, or map them on the dashboard's Upload page "
        "and pass the saved file to --layout."
    )


def read_grids(grids: Sequence[Grid], layout: Layout | None = None, name: str = "") -> Reading:
    if not (layout := layout or recognise(grids)):
        raise InputError(why_unknown(grids))
    account = Account()
    rows = trial_rows(trial_sheets(grids, layout, account), layout, account)
    fields = Fields(rows, layout, participants_table(grids, layout))
    frame, origin = identity.who(fields, account)
    if len(frame) > MAX_ROWS:
        raise InputError(f"There are {len(frame):,} trials, past the limit of {MAX_ROWS:,}. Split the study.")
    missed, times = outcomes.missed_trials(fields, account)
    frame = frame.assign(missed=missed, **times)
    _add_outcomes(frame, fields, origin, account)
    trial = _add_trial_numbers(frame, fields)
    covariates = _covariates(frame, fields)
    if unused := [column for column in fields.unused_columns() if column not in covariates]:
        account.notes.append(f"Columns not used: {listed(unused, 20)}.")

    order = identity.playing_order(frame, origin, trial, bool(layout.trial and layout.trial.restarts))
    played = (~frame["missed"]).groupby(frame["participant"]).transform("any").to_numpy()
    account.leave_rows(origin.take(~played), "this participant completed no trial")
    order = order[played[order]]
    frame, origin = frame.take(order).reset_index(drop=True), origin.take(order)
    identity.check_copies(frame, origin, account)
    trials = trial_table(frame)
    transitions.check_reward_probabilities(trials[~trials["missed"]])
    simulated = fields.raw("simulated")
    data = DataSet(
        trials,
        name,
        simulated=simulated is not None and bool(simulated.among(outcomes.YES).any()),
        covariates=covariates.reindex(names(trials["participant"])),
        stated_common_probability=layout.design.common_probability,
    )
    return Reading(data, layout, account.table(), account.notes)


def _add_outcomes(frame: pd.DataFrame, fields: Fields, origin: Origin, account: Account) -> None:
    missed: Bools = frame["missed"].to_numpy()
    meanings, sequence = fields.layout.meanings, frame.groupby(SEQUENCE).ngroup().to_numpy()
    cells = {
        name: fields.decoded(name, raw, skip=missed)  # what a missed row still holds is never read
        for name in [*outcomes.RESPONSES, "common", "best_state"]
        if (raw := fields.raw(name)) is not None
    }
    for name in ("choice", "final_state"):
        if name in cells:
            frame[name] = outcomes.two_labels(cells[name], name, meanings[name], sequence)
    for name in ("reward", "common"):
        if name in cells:
            frame[name] = outcomes.flags(fields, name, cells[name])
    frame["initial_state"] = pd.Categorical.from_codes(np.zeros(len(frame), int), pd.Index([""]))
    if (raw := fields.raw("initial_state")) is not None:
        frame["initial_state"] = outcomes.initial_states(fields.decoded("initial_state", raw), missed)
    _add_transitions(frame, fields.layout, cells.get("common"), origin, account)

    final_states = names(frame["final_state"])
    if "second_choice" in cells:
        final = codes(frame["final_state"])
        frame["second_choice"] = outcomes.second_choices(
            cells["second_choice"], meanings["second_choice"], final, sequence
        )
    if "best_state" in cells:
        frame["best_state"] = outcomes.best_states(cells["best_state"], final_states)
    for name, values in outcomes.reward_probabilities(fields, final_states, missed).items():
        frame[name] = values


def _add_transitions(
    frame: pd.DataFrame, layout: Layout, common: Cells | None, origin: Origin, account: Account
) -> None:
    """Fills in whichever of `common` and `final_state` the files lack."""
    done: Bools = ~frame["missed"].to_numpy()
    routes, origin = layout.design.common_routes, origin.take(done)
    if common is not None:
        common = common.take(done)
        common.reject(
            common.blank, "doesn't say whether the transition was common, on a trial that wasn't missed."
        )
    if "final_state" not in frame:
        if common is None or (not routes and len(names(frame["initial_state"])) > 1):
            raise InputError(
                "The final state can't be worked out. Name its column, or give common and common_routes."
            )
        states = sorted({route[-1] for route in routes}) if routes else names(frame["choice"])
        states += ["other"] * (2 - len(states))
        destination = transitions.stated_destinations(frame[done], routes, states) if routes else 0
        final = np.full(len(frame), -1)
        final[done] = destination ^ codes(frame["choice"])[done] ^ (frame["common"][done] == 0).to_numpy()
        frame["final_state"] = pd.Categorical.from_codes(final, pd.Index(states))
        account.notes.append(
            "Final states were worked out from the choice and the transition, so nothing can check that "
            "the choice column holds the stimulus and not the key."
        )
    elif common is None:
        played = frame[done]
        if routes:
            destination = transitions.stated_destinations(played, routes, names(frame["final_state"]))
            is_common = codes(played["choice"]) ^ codes(played["final_state"]) == destination
        else:
            is_common = transitions.infer_common(played, origin, account)
        frame["common"] = pd.Series(is_common, played.index, float)
    transitions.check_common(frame[done], origin, common)


def _add_trial_numbers(frame: pd.DataFrame, fields: Fields) -> Cells | None:
    if (raw := fields.raw("trial")) is None:
        return None
    cells = fields.decoded("trial", raw)
    number = cells.numbers()
    cells.reject(~((number % 1 == 0) & (np.abs(number) < 1e15)), "is not a whole trial number.")
    frame["trial"] = number.astype(np.int64)
    return cells


def _covariates(frame: pd.DataFrame, fields: Fields) -> pd.DataFrame:
    """The other columns that hold one number a participant, in the trial files or the participants table."""
    found, ids = {}, names(frame["participant"])
    for name in fields.unused_columns():
        with suppress(InputError):  # not numeric, so not a covariate
            if len((cells := fields.column(name)).values) <= 2 * len(ids) + 1:
                by_person = pd.Series(cells.numbers()).groupby(frame["participant"])
                if by_person.nunique().max() == 1:
                    found[name] = by_person.first().rename(index=str)
    if fields.side and fields.layout.participants and (written := fields.raw("participant")) is not None:
        # The ids as in the files, before any condition was added to them.
        own = pd.Series(fields.decoded("participant", written).categorical())
        own = own.groupby(frame["participant"]).first()
        row = fields.side_row(list(own))
        for name in fields.side.names:
            with suppress(InputError):
                cells = fields.side.column(name)
                if heading(name) != heading(fields.layout.participants.id):
                    numbers = np.append(cells.blanked(cells.among(NO_VALUE)).numbers(), np.nan)
                    found[name] = pd.Series(numbers[row], own.index.astype(str))
    return pd.DataFrame(
        {name: values for name, values in found.items() if values.nunique() > 1},
        index=pd.Index(ids, dtype=str),
    )
