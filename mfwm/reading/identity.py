"""Who played each trial, and in which order."""

import unicodedata

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.errors import InputError, listed
from mfwm.reading.cells import Cells, Origin
from mfwm.reading.fields import Fields
from mfwm.reading.files import natural_order
from mfwm.reading.questions import NeedsDecision, Option, Question
from mfwm.reading.rows import Account
from mfwm.trials.table import MAX_CONDITIONS, MAX_PARTICIPANTS, NO_CONDITION, SEQUENCE, codes


def who(fields: Fields, account: Account) -> tuple[pd.DataFrame, Origin]:
    """participant, condition and visit of each trial, and where the trial is in the files."""
    found: dict[str, Cells] = {}
    for name in SEQUENCE:
        if (cells := fields.raw(name)) is not None:
            found[name] = fields.decoded(name, cells)
            found[name].reject(found[name].blank, f"names no {name}. Fill it in, or leave such rows out.")
    ids = found["participant"].map(lambda values: values.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True))
    ids = ids.map(_one_form_of_accents)
    seen = ids.counts().index
    if len(seen) > MAX_PARTICIPANTS:
        raise InputError(
            f"There are {len(seen):,} participants, past the limit of {MAX_PARTICIPANTS:,}. Split the study."
        )
    twins = seen[seen.str.normalize("NFC").str.lower().duplicated()]
    ids.reject(
        ids.values.isin(twins)[ids.code],
        "differs from another id only in letter case. Spell them alike if they are one person, "
        "or rename one.",
    )
    frame = pd.DataFrame({"participant": ids.categorical(sorted(seen, key=natural_order))})
    for name, default in (("condition", NO_CONDITION), ("visit", "")):
        if name in found:
            order = fields.layout.meanings[name].labels.values() or None
            frame[name] = (found[name] if order else found[name].one_spelling()).categorical(order)
        else:
            frame[name] = pd.Categorical.from_codes(np.zeros(len(frame), int), pd.Index([default]))
    if (count := frame["condition"].nunique()) > MAX_CONDITIONS:
        raise InputError(
            f"{found['condition'].source} gives {count:,} conditions, past the limit of {MAX_CONDITIONS}: "
            f"{listed(frame['condition'].unique())}. Check that it is the right source."
        )
    return _settle_repeated_ids(frame, ids.origin, fields.layout.design.repeated_ids, account), ids.origin


def _one_form_of_accents(ids: pd.Index) -> list[str]:
    """é is one character in most files, but two in a Mac's file names. An id keeps the form it has first."""
    first: dict[str, str] = {}
    return [first.setdefault(unicodedata.normalize("NFC", name), name) for name in ids]


def _settle_repeated_ids(
    frame: pd.DataFrame, origin: Origin, rule: str | None, account: Account
) -> pd.DataFrame:
    per_id = frame.assign(file=origin.file).groupby("participant")[["condition", "file"]].nunique()
    repeated = per_id[per_id["condition"] > 1]
    if repeated.empty:
        return frame
    if rule == "different-people":
        ids = frame["participant"].astype(str) + " (" + frame["condition"].astype(str) + ")"
        return frame.assign(participant=pd.Categorical(ids, sorted(ids.unique(), key=natural_order)))
    if rule is None and (repeated["file"] > 1).any():
        someone = repeated["file"].idxmax()
        files = [origin.files[file] for file in np.unique(origin.file[frame["participant"] == someone])]
        options = [
            Option("One person, who did each condition", changes={"design": {"repeated_ids": "same-person"}}),
            Option(
                "Different people, numbered afresh in each group",
                changes={"design": {"repeated_ids": "different-people"}},
            ),
        ]
        text = (
            f"The id {someone!r} is in several conditions, in {listed(files, 3)}. That may be one person, or "
            "people numbered afresh in each group."
        )
        raise NeedsDecision(
            Question("repeated-ids", text, options),
            'Say which in a layout: repeated_ids = "same-person" or "different-people" under [design].',
        )
    account.notes.append(
        f"{len(repeated):,} ids are in more than one condition. Each is taken to be one person, so "
        "contrasts are paired."
    )
    return frame


def _numbered_across_runs(keys: pd.DataFrame, sitting: Ints) -> Ints:
    """Trial numbers that go on from run to run, in the sittings whose own numbers start again."""
    number = keys["trial"].rank(method="dense").to_numpy(np.int64)
    repeats = keys["done"] & keys.duplicated(["participant", "visit", "trial", "done"])
    starts_again = np.bincount(sitting, repeats)[sitting] > 0
    return np.where(starts_again, number + keys["run"] * number.max(), number)


def playing_order(frame: pd.DataFrame, origin: Origin, trial: Cells | None, restarts: bool) -> Ints:
    """Row positions with each participant's trials together, in the order played."""
    keys = pd.DataFrame({name: codes(frame[name]) for name in SEQUENCE})
    keys["file"], keys["done"] = origin.file, ~frame["missed"]
    keys["trial"] = frame.get("trial", 0)
    sitting = keys.groupby(["participant", "visit"], sort=False).ngroup().to_numpy()
    sequence = keys.groupby(SEQUENCE, sort=False).ngroup().to_numpy()
    keys["run"] = frame.get("run_order", 0)
    if "run" in frame:
        keys["trial"] = _numbered_across_runs(keys, sitting)
    done = keys[keys["done"]]
    repeated = done.duplicated([*SEQUENCE, "trial"]).reindex(keys.index, fill_value=False).to_numpy()

    in_files = keys.groupby([sequence, keys["run"]])["file"].transform("nunique").to_numpy()
    if (collides := repeated & (in_files > 1)).any():
        at = int(collides.argmax())
        files = [origin.files[file] for file in np.unique(origin.file[sequence == sequence[at]])]
        raise InputError(
            f"Participant {frame['participant'].iloc[at]!r} is in {listed(files, 3)}. If one is a copy or a "
            "practice run, leave it out. If they are different people, give them different ids, for "
            "instance from the file name. If they are parts of one sitting, say where the run comes from, "
            "and if they are different sittings, the visit or condition."
        )
    if trial is None and "run" in frame:
        # The rows' order counts, but where each run is a file, the files' order says less than the runs'.
        files_a_run = keys.groupby([sitting, keys["run"]])["file"].transform("nunique")
        runs_a_file = keys.groupby([sitting, keys["file"]])["run"].transform("nunique")
        are_files = np.bincount(sitting, (files_a_run > 1) | (runs_a_file > 1))[sitting] == 0
        return np.lexsort((np.where(are_files, keys["run"], 0), sitting, keys["participant"]))
    if trial is None:
        return np.argsort(keys["participant"].to_numpy(), kind="stable")
    step = keys.groupby(sequence)["trial"].diff().to_numpy()
    if not restarts:
        trial.reject(
            repeated,
            "is a trial number that this participant already has. If rows were loaded twice, or two people "
            "share the id, mend that. If it is another sitting, add a visit. If numbers start again in "
            "each block, add a run, or set restarts = true under [trial] in a layout.",
        )
    after_done = keys.groupby(sequence)["done"].shift(fill_value=False).to_numpy()
    trial.reject(
        (step == 0) & after_done & repeated,
        "is the number of the completed trial before it, so the order is unknown.",
    )

    def anywhere_in_sitting(flag: np.ndarray) -> np.ndarray:
        return np.bincount(sitting, flag)[sitting] > 0

    shared = (
        done.duplicated(["participant", "visit", "trial"]).reindex(keys.index, fill_value=False).to_numpy()
    )
    numbered_through = ~anywhere_in_sitting(shared)
    switches = keys.groupby(sitting)["condition"].diff().fillna(0).to_numpy() != 0
    in_blocks = np.bincount(sitting, switches)[sitting] <= np.bincount(sitting)[sitting] / 4
    # Where each condition has its own numbers, only the rows' order shows how the conditions alternated,
    # unless the rows were sorted by those numbers.
    unsorted = anywhere_in_sitting(keys.groupby(sitting)["trial"].diff().to_numpy() < 0)
    as_written = anywhere_in_sitting(repeated) | (
        ~numbered_through & (in_blocks | unsorted) & ~anywhere_in_sitting(step < 0)
    )
    return np.lexsort(
        (
            np.where(as_written, 0, keys["done"]),  # a missed trial comes before its repeat
            np.where(as_written, 0, keys["trial"]),
            np.where(as_written | numbered_through, 0, sequence),
            sitting,
            keys["participant"],
        )
    )
