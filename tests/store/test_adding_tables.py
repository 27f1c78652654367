"""Tables that arrive after a data set was saved."""

import io
import zipfile

import pytest
from reading.test_participants import AGES, IDS, PEOPLE, TABLE, TRIALS
from support import read_files, shared_with

from mfwm.analysis.stays.compare import Compare
from mfwm.errors import ChangedError
from mfwm.reading.assemble import assemble
from mfwm.reading.files import File
from mfwm.reading.grids import to_grids
from mfwm.reading.layout import from_values
from mfwm.report import contents, repeating
from mfwm.sharing import study
from mfwm.store import datasets
from mfwm.store.datasets import Kept
from mfwm.trials.exclusions import Exclusions
from mfwm.ui import adding_table, joining

pytestmark = pytest.mark.usefixtures("home")


def saved(files=None, layout=TABLE):
    files = files or {"t.csv": TRIALS.to_csv(index=False), "people.csv": PEOPLE.to_csv(index=False)}
    originals = [File(name, content.encode()) for name, content in files.items()]
    return datasets.save_reading(read_files(files, layout), "Study", originals)


def added(entry, name, content):
    files = adding_table.with_tables(entry, [File(name, content.encode())], name)
    reading = assemble(files.grids, from_values(files.values, ""))
    return adding_table.save(files, reading), datasets.find(entry.id)


def test_the_last_table_wins_and_the_data_set_keeps_what_it_had():
    kept = Kept(settings=Compare().model_dump(mode="json"))
    entry = datasets.update(saved(), exclusions=Exclusions(by_hand=("106",)), kept=(kept,))
    said, second = added(entry, "people.csv", "subj,age\n102,43")
    assert said == ["age changes for 102 (34 → 43)."]
    said, third = added(second, "a.csv", "iq,Code,Age\n110,102,44\n95,103,")
    assert said == ["New covariates: iq.", "age changes for 102 (43 → 44)."]
    assert list(third.stored().covariates["age"]) == [21, 44, *AGES[2:]]
    assert (third.about.name, third.about.exclusions.by_hand, third.about.kept) == (
        "Study",
        ("106",),
        (kept,),
    )
    with pytest.raises(ChangedError):
        added(entry, "stale.csv", "subj,age\n101,22")


def test_a_correction_finds_a_renamed_covariate():
    entry = saved(layout=TABLE + "[covariates.age]\nname = 'years'")
    assert added(entry, "late.csv", "subj,years\n101,22")[0] == ["years changes for 101 (21 → 22)."]


def test_a_correction_may_be_for_one_visit():
    trials = TRIALS.assign(session=(TRIALS["trial"] > 80) + 1).to_csv(index=False)
    entry = saved({"t.csv": trials, "people.csv": PEOPLE.to_csv(index=False)}, "visit = 'session'\n" + TABLE)
    entry = added(entry, "late.csv", "subj,session,age\n101,2,22")[1]
    assert list(entry.stored().covariates["age"][:3]) == [21, 22, 34]


def test_tables_that_are_uploaded_to_join_win_in_the_order_that_they_came():
    entry = saved()
    for age in (43, 44, 45):
        new = File("people.csv", PEOPLE.assign(age=[21, age, *AGES[2:]]).to_csv(index=False).encode())
        files = joining.files_together(entry.original_files(), [new], entry)
        reading = assemble(to_grids(files), joining.stored_layout(entry))
        assert not joining.cannot_join(entry, reading)
        entry = datasets.replace_reading(entry, reading, files)
    again = assemble(to_grids(entry.original_files()), joining.stored_layout(entry))
    assert again.data.covariates["age"].iloc[1] == 45
    assert "add no trials" in joining.cannot_join(entry, again)


def test_a_covariate_that_a_kept_result_uses_is_missed():
    result = Compare.checked(regression={"covariates": {"formula": "age * group"}})
    entry = datasets.keep(saved(), Kept(settings=result.model_dump(mode="json")))
    files = {"t.csv": TRIALS, "people.csv": PEOPLE}
    renamed = read_files(files, TABLE + "[covariates.age]\nname = 'years'")
    assert joining.results_at_risk(entry, renamed.data) == ["age"]


def test_nothing_personal_is_shared_anonymously():
    files = {
        f"{who}.csv": f"Secret_town,Secret {who % 2}\nname,Secret {who}\n"
        + TRIALS[TRIALS["subj"] == who].to_csv(index=False)
        for who in IDS
    }
    files["people.csv"] = PEOPLE.assign(subj=["Secret", *IDS[1:]]).to_csv(index=False)
    entry = saved(files, TABLE + "pairs = { 101 = 'Secret' }")
    _, entry = added(entry, "Secret.csv", "subj,age\n102,43\nSecret too,3")
    assert "Secret" in entry.about.layout and "Secret_town" in entry.covariates
    shared = shared_with(entry, [])
    with zipfile.ZipFile(io.BytesIO(study.to_bytes(shared, entry.originals()))) as opened:
        assert not any(b"Secret" in opened.read(name) for name in opened.namelist())
    held = study.read(study.to_bytes(shared), "a").held
    told = [
        held.about,
        held.left_out.to_csv(),
        held.stored.covariates.to_csv(),
        contents.about_the_data(shared),
    ]
    assert "Secret" not in repr([*told, repeating.commands(shared), repeating.files(shared)])
