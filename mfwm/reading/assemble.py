"""Reads grids into a data set, by a layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mfwm.arrays import Bools, Ints
from mfwm.errors import InputError, listed
from mfwm.reading import copies, covariates, identity, outcomes, rewards, runs, transitions
from mfwm.reading.cells import Cells, Origin
from mfwm.reading.fields import Fields
from mfwm.reading.grids import Grid
from mfwm.reading.layout import NEWER_MEANINGS, Layout
from mfwm.reading.other_columns import other_columns
from mfwm.reading.rows import Account, Sheet, trial_rows, trial_sheets
from mfwm.reading.shaping.shape import shaped
from mfwm.reading.study.gather import Gathered
from mfwm.reading.study.tables import participants_tables
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import MAX_ROWS, SEQUENCE, VISIT, codes, names, trial_table

RUNNING = {"blocks": False, "running": True, None: None}


@dataclass(frozen=True)
class Reading:
    data: DataSet
    layout: Layout
    left_out: pd.DataFrame  # file, rows, count, reason
    notes: list[str]
    rows: dict[str, int]  # every row of every table is in exactly one of these buckets
    gathered: Gathered = field(default_factory=Gathered)  # where the covariates came from

    def trial_grids(self, grids: Sequence[Grid]) -> list[Grid]:
        """Those of `grids` that weren't left out whole."""
        unread = set(self.left_out.query("rows == 'whole file'")["file"])
        return [grid for grid in grids if grid.name not in unread]


def assemble(grids: Sequence[Grid], layout: Layout, name: str = "") -> Reading:
    if layout.undecided:
        raise InputError(
            f"This layout is a draft. Still undecided: {layout.undecided[0]} Run `mfwm layout` with "
            "--answer, or check the layout and delete its line `undecided`."
        )
    account, grids = Account(), shaped(grids, layout.events, layout.axes)
    people = participants_tables(grids, layout, account)
    beside = [table.grid for table in people.tables] if people else []
    sheets = trial_sheets([grid for grid in grids if grid not in beside], layout, account)
    sheets, equal_files = (
        (sheets, []) if layout.rows.copies == "keep" else _without_equal_files(sheets, account)
    )
    fields = _narrowed(Fields(trial_rows(sheets, layout, account), layout, people), account)

    frame, origin = identity.who(fields, account)
    if len(frame) > MAX_ROWS:
        raise InputError(f"There are {len(frame):,} trials, past the limit of {MAX_ROWS:,}. Split the study.")
    missed, times = outcomes.missed_trials(fields, account)
    frame = frame.assign(missed=missed, **times)
    cells = _add_outcomes(frame, fields, origin, account)
    reward_range = rewards.add(frame, fields, cells["reward"], account)
    trial = _add_trial_numbers(frame, fields)
    visit = frame.groupby(VISIT).ngroup().to_numpy()
    for meaning in NEWER_MEANINGS:
        if not _add_if_it_suits(meaning, frame, fields, visit, account):
            fields = Fields(fields.rows, fields.layout.but(**{meaning: None}), people)
    found, gathered = other_columns(frame, fields, visit, account)

    is_copy, copied = copies.find(frame, origin, account)
    if (equal_files or copied) and layout.rows.copies == "refuse":
        raise copies.refusal([*equal_files, *copied])
    is_copy &= layout.rows.copies != "keep"
    account.leave_rows(fields.rows_of(is_copy), "a copy of other trials")
    played = (~frame["missed"]).groupby(frame["participant"]).transform("any").to_numpy()
    account.leave_rows(fields.rows_of(~played & ~is_copy), "this participant completed no trial")
    kept = np.flatnonzero(played & ~is_copy)
    done, not_done = (len(fields.rows_of(played & ~is_copy & each).row) for each in (~missed, missed))
    buckets = {
        "completed trials": done,
        "missed trials": not_done,
        "headers": len(sheets) * layout.files.header,
    }
    restarts = bool(layout.trial and layout.trial.restarts)
    numbers = trial.take(kept) if trial else None
    order = kept[identity.playing_order(_taken(frame, kept), origin.take(kept), numbers, restarts)]
    frame = _taken(frame, order)
    common = cells["common"].take(order) if "common" in cells else None
    _add_common(frame, layout, common, origin.take(order), account)

    trials = trial_table(frame.drop(columns="mapping", errors="ignore"))
    simulated = fields.raw("simulated")
    data = DataSet(
        trials,
        name,
        simulated=simulated is not None and bool(simulated.among(outcomes.YES).any()),
        covariates=found,
        stated_common_probability=_stated_probability(layout, names(trials["condition"])),
        running_conditions=RUNNING[layout.design.conditions],
        reward_range=reward_range,
        subjects=layout.design.subjects,
    )
    transitions.check_reward_probabilities(data.completed, data.events.reward)
    return Reading(data, layout, account.table(), account.notes, buckets | account.buckets(), gathered)


def _taken(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.take(rows).reset_index(drop=True)


def _without_equal_files(sheets: list[Sheet], account: Account) -> tuple[list[Sheet], list[str]]:
    first: dict[tuple[bytes, str], Sheet] = {}
    equal = []
    for sheet in sheets:
        original = first.setdefault((sheet.grid.file.content, sheet.grid.sheet), sheet)
        if original is not sheet:
            equal.append(f"{sheet.grid.name} is the same as {original.grid.name}")
            account.leave_file(sheet.grid, "a copy of another file")
    return list(first.values()), equal


def _narrowed(fields: Fields, account: Account) -> Fields:
    """Without the participants and the unmarked practice that the layout leaves out."""
    layout = fields.layout
    if layout.rows.without:
        named = fields.in_each_row("participant").among(layout.rows.without)
        rows = fields.rows.leave(named, "the layout leaves this participant out", account)
        fields = Fields(rows, layout, fields.people)
    if layout.rows.practice and layout.trial:
        sitting = [fields.rows.origin.file]
        sitting += [fields.in_each_row(name).code for name in [*VISIT, "run"] if name in layout.meanings]
        number = pd.Series(fields.in_each_row("trial").numbers()).groupby(sitting).ffill()
        restarted = (number.groupby(sitting).diff() < 0).groupby(sitting).cummax()
        before = (~restarted & restarted.groupby(sitting).transform("any")).to_numpy()
        rows = fields.rows.leave(before, "practice, before the trial numbers start again", account)
        fields = Fields(rows, layout, fields.people)
    return fields


def _stated_probability(layout: Layout, conditions: list[str]) -> float | dict[str, float] | None:
    stated = layout.design.common_probability
    if not isinstance(stated, dict):
        return stated
    spelled = {condition.casefold(): condition for condition in conditions}
    if unknown := [condition for condition in stated if condition.casefold() not in spelled]:
        raise InputError(
            f"The layout gives a common probability for {listed(unknown)}, but the conditions are "
            f"{listed(conditions)}."
        )
    return {spelled[condition.casefold()]: probability for condition, probability in stated.items()}


def _add_outcomes(frame: pd.DataFrame, fields: Fields, origin: Origin, account: Account) -> dict[str, Cells]:
    """Adds the states, the choices and the transition. Returns their cells, and those of the reward."""
    missed: Bools = frame["missed"].to_numpy()
    meanings, sequence = fields.layout.meanings, frame.groupby(SEQUENCE).ngroup().to_numpy()
    cells = {
        name: fields.decoded(name, raw, skip=missed)  # what a missed row still holds is never read
        for name in [*outcomes.RESPONSES, "common", "mapping", "best_state"]
        if (raw := fields.raw(name)) is not None
    }
    frame["initial_state"] = pd.Categorical.from_codes(np.zeros(len(frame), int), pd.Index([""]))
    if (raw := fields.raw("initial_state")) is not None:
        frame["initial_state"] = outcomes.initial_states(fields.decoded("initial_state", raw), missed)
    frame[["choice", "stimulus"]] = outcomes.first_choices(
        cells["choice"], meanings["choice"], codes(frame["initial_state"]), sequence
    )
    if "common" in cells:
        frame["common"] = outcomes.flags(fields, "common", cells["common"])
        cells["common"].reject(
            cells["common"].blank & ~missed,
            "doesn't say whether the transition was common, on a trial that wasn't missed.",
        )
    if "final_state" in cells:
        frame["final_state"] = outcomes.two_labels(
            cells["final_state"], "final_state", meanings["final_state"], sequence
        )
        transitions.check_two_states(frame[~missed], origin, cells["final_state"])
    else:
        _work_out_final_states(frame, fields.layout.design.common_routes, account)

    if "second_choice" in cells:
        final = codes(frame["final_state"])
        frame["second_choice"] = outcomes.second_choices(
            cells["second_choice"], meanings["second_choice"], final, sequence
        )
    if "mapping" in cells:
        cells["mapping"].reject(
            cells["mapping"].blank & ~missed, "doesn't say which way the transitions ran."
        )
        frame["mapping"] = outcomes.two_labels(cells["mapping"], "mapping", meanings["mapping"], sequence)
    if "best_state" in cells:
        frame["best_state"] = outcomes.best_states(cells["best_state"], names(frame["final_state"]))
    return cells


def _work_out_final_states(frame: pd.DataFrame, routes: list[list[str]], account: Account) -> None:
    if "common" not in frame or (not routes and len(names(frame["initial_state"])) > 1):
        raise InputError(
            "The final state can't be worked out. Name its column, or give common and common_routes."
        )
    done: Bools = ~frame["missed"].to_numpy()
    states = sorted({route[-1] for route in routes}) if routes else names(frame["choice"])
    if len(states) < 2:
        states.append("other")
    destination = transitions.stated_destinations(frame[done], routes, states) if routes else 0
    final = np.full(len(frame), -1)
    final[done] = destination ^ codes(frame["choice"])[done] ^ (frame["common"][done] == 0).to_numpy()
    frame["final_state"] = pd.Categorical.from_codes(final, pd.Index(states))
    account.notes.append(
        "Final states were worked out from the choice and the transition, so nothing can check that "
        "the choice column holds the stimulus and not the key."
    )


def _add_common(
    frame: pd.DataFrame, layout: Layout, cells: Cells | None, origin: Origin, account: Account
) -> None:
    """Infers which transitions were common, if need be, and checks them. `frame` is in playing order."""
    done: Bools = ~frame["missed"].to_numpy()
    played, origin = frame[done], origin.take(done)
    if cells is None:
        if "mapping" in played:  # under its second value, each choice stands for the other
            turned = codes(played["choice"]) ^ codes(played["mapping"])
            played = played.assign(choice=pd.Categorical.from_codes(turned, played["choice"].cat.categories))
        if routes := layout.design.common_routes:
            destination = transitions.stated_destinations(played, routes, names(frame["final_state"]))
            is_common = codes(played["choice"]) ^ codes(played["final_state"]) == destination
        else:
            is_common = transitions.infer_common(played, origin, account)
        frame["common"] = pd.Series(is_common, played.index, float)
    transitions.check_common(frame[done], origin, cells.take(done) if cells else None)


def _add_trial_numbers(frame: pd.DataFrame, fields: Fields) -> Cells | None:
    if (raw := fields.raw("trial")) is None:
        return None
    cells = fields.decoded("trial", raw)
    number = cells.numbers()
    cells.reject(~((number % 1 == 0) & (np.abs(number) < 1e15)), "is not a whole trial number.")
    frame["trial"] = number.astype(np.int64)
    return cells


def _add_if_it_suits(name: str, frame: pd.DataFrame, fields: Fields, visit: Ints, account: Account) -> bool:
    """Adds one of the NEWER_MEANINGS. An optional one's column may hold something else, and is then free."""
    if name not in fields.layout.meanings:
        return True
    meaning, missed = fields.layout.meanings[name], frame["missed"].to_numpy()
    may_be_other = meaning.optional
    try:
        if (raw := fields.raw(name)) is None:
            return True
        # A whole visit may be forced, as in training. Nobody is forced throughout, so that is a covariate.
        within = frame.groupby("participant").ngroup().to_numpy() if "forced" in name else visit
        if meaning.optional and covariates.one_a_visit(raw, within, Account()):
            return False
        cells = fields.decoded(name, raw, skip=None if name == "run" else missed)
        if name == "run":
            may_be_other &= not runs.numbers_repeat(frame)  # nothing else would explain those
            frame[["run", "run_order"]] = runs.columns(frame, cells, meaning, account)
        elif name == "key":
            sequence = frame.groupby(SEQUENCE).ngroup().to_numpy()
            frame["key"] = outcomes.two_labels(cells, name, meaning, sequence)
        else:
            yes, no = outcomes.spellings(name, meaning)
            may_be_other &= not cells.among([*yes, *no]).any()  # or one slip would free all forced trials
            frame[name] = outcomes.flags(fields, name, cells)
    except InputError as error:
        if not may_be_other:
            raise
        account.notes.append(f"The column {name} is passed over. {error}")
        return False
    return True
