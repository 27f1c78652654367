import shutil

import pandas as pd
import pytest
from support import printed

from mfwm.reading import published, understand
from mfwm.reading.read import read
from mfwm.trials.pairs import stay_counts

KEY = ["condition", "subset", "reward", "transition"]
PARTICIPANTS = {"working-memory": 41, "magic-carpet": 24, "spaceship": 21, "hbayesdm": 11}


@pytest.mark.parametrize("name", PARTICIPANTS)
def test_stays_equal_the_reference(real, name):
    reference = pd.read_csv(real / "reference" / "stays.csv").query("dataset == @name")
    data = read([real / "data" / name]).data
    found = {
        "bridge": stay_counts(data),
        "break": printed("stays", real / "data" / name, "--missed", "break"),
    }
    assert len(data.participants) == PARTICIPANTS[name]
    for rule, counts in found.items():
        expected = reference[reference["missed"] == rule].set_index(KEY)[["stays", "pairs"]]
        assert counts.set_index(KEY).to_dict("index") == expected.to_dict("index")


def test_the_published_data_is_known_as_files_a_folder_or_a_zip(real, tmp_path):
    folder = real / "data" / "working-memory"
    zipped = shutil.make_archive(tmp_path / "study", "zip", folder)
    for paths in ([folder], [zipped], sorted(folder.iterdir(), reverse=True)):
        data = read(paths).data
        assert published.is_published(data)
        assert (len(data.trials), data.trials["missed"].sum()) == (10_328, 78)


def test_practice_files_are_listed_as_left_out(real):
    folder = real / "data" / "spaceship"
    left_out = read([folder]).left_out
    assert set(left_out["file"]) >= {f"spaceship/{file.name}" for file in folder.glob("*_practice.csv")}


@pytest.mark.parametrize("name", [*PARTICIPANTS, "clinic-simulated"])
def test_the_proposal_alone_reads_what_the_built_in_layout_does(real, name, monkeypatch):
    known = read([real / "data" / name]).data
    monkeypatch.setattr(understand, "recognise", lambda grids: None)
    proposed = read([real / "data" / name]).data
    assert proposed.participants == known.participants
    assert proposed.covariates.equals(known.covariates)
    assert proposed.trials.drop(columns="condition").equals(known.trials.drop(columns="condition"))
    matched = set(zip(proposed.trials["condition"], known.trials["condition"], strict=True))
    assert len(matched) == len(proposed.conditions) == len(known.conditions)


def test_the_clinic_study_has_categories_and_a_covariate_that_differs_between_visits(real):
    covariates = read([real / "data" / "clinic-simulated"]).data.covariates
    assert list(covariates) == ["medication", "group", "sex", "age", "symptom", "iq"]
    assert (covariates["medication"].groupby("participant").nunique() == 2).all()
    assert covariates["group"].dtype == "category"
    assert covariates["iq"].isna().sum() == 3 * 2
