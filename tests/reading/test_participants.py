"""What is known of the participants: tables, preambles, surveys, misspelt ids and codes."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import labs
from reading.labs import plain
from support import grids_of, read_files

from mfwm.errors import InputError
from mfwm.reading import layout as layouts
from mfwm.reading.files import from_paths
from mfwm.reading.grids import to_grids
from mfwm.reading.read import read
from mfwm.reading.study import codes
from mfwm.reading.study.ids import suggestions
from mfwm.reading.understand import understand

INPUTS = Path(__file__).with_name("inputs")
TRIALS = plain()
IDS, AGES = list(range(101, 107)), [21, 34, 28, 45, 19, 52]
PEOPLE = pd.DataFrame({"subj": IDS, "age": AGES, "group": [1, 2] * 3})
COLUMNS = (
    'participant = "subj"\ntrial = "trial"\nchoice = "choice1"\nfinal_state = "state2"\nreward = "reward"\n'
)
TABLE = COLUMNS + '[participants]\nfile = "people.csv"\nid = "subj"\n'


def known(reading):
    covariates = reading.data.covariates.astype(object)
    return covariates.where(covariates.notna(), None).to_dict("list")


def beside(tables, layout=None, trials=TRIALS):
    return read_files({"t.csv": trials, **tables}, layout)


def said(reading):
    return " ".join(reading.notes)


def test_ids_with_two_words_before_them_match():
    assert known(read([INPUTS / "prefixed-ids"]))["age"] == list(range(20, 28))


def test_repeated_rows_are_one_and_those_that_disagree_are_named():
    reading = read([INPUTS / "ages-repeated"])
    assert known(reading)["age"][:3] == [16.7, 24.2, 10.5]
    assert "335 ('18.4' in row 36, '19.9' in row 48)" in said(reading)
    again = pd.concat([PEOPLE, PEOPLE.head(2).assign(age=["21.00", 43])])
    found = known(beside({"people.csv": again}))
    assert (found["age"], found["group"]) == ([21, None, *AGES[2:]], [1, 2] * 3)


def test_a_code_is_asked_about():
    grids = to_grids(from_paths([INPUTS / "spss-scales"]))
    (question,) = understand(grids).open
    as_code, as_real = (understand(grids, answers={question.key: number}).settled() for number in (1, 2))
    assert (known(as_code)["age"][2], known(as_real)["age"][2]) == (None, -999)


def test_all_codes_make_one_question_but_an_old_layout_keeps_them():
    people = {"people.csv": PEOPLE.assign(age=[*AGES[:5], 999], group=[1, 2, 1, 2, 9, 1])}
    found = understand(grids_of({"t.csv": TRIALS, **people}))
    assert ["999 in age, 9 in group" in question.text for question in found.open] == [True]
    old = beside(people, "format = 2\n" + TABLE)
    assert known(old)["age"][5] == 999 and "look like codes" in said(old)


@pytest.mark.parametrize(
    ("values", "suspected"),
    [
        ([18, 40, 65, 99], ["99"]),
        ([0, 3, 8, 12, 20, 31, -1], ["-1"]),
        ([-1.2, 0.3, 2.1, -99], ["-99"]),
        ([85, 99, 130], []),
        ([60, 80, 95, 99], []),
        ([-1, 0, 1, 2], []),
        ([1, 2, 5, 7, 9], []),
        ([-9, -20, 14], []),
    ],
)
def test_only_values_that_stand_apart_look_like_codes(values, suspected):
    assert codes.suspects(np.array(values, float)) == suspected


def test_every_table_is_joined_and_accounted_for():
    iq = pd.DataFrame({"site": list("aabbaa"), "Probandennummer": IDS, "iq": range(100, 106)}).iloc[::-1]
    unnamed = pd.DataFrame({"id": IDS, "sex": list("fmffmm")}).to_csv(index=False, header=False)
    reading = beside({"people.csv": PEOPLE, "tests.csv": iq, "subinfo.csv": unnamed})
    found = known(reading)
    assert (found["age"], found["iq"], found["subinfo 2"]) == (AGES, [*range(100, 106)], list("fmffmm"))
    assert list(reading.left_out["reason"]) == ["a table of participants"] * 3
    assert layouts.from_toml(reading.layout.to_toml().encode(), "") == reading.layout


@pytest.mark.parametrize("kind", ["mat", "csv"])
def test_a_table_with_no_header_and_no_numbers_keeps_its_first_row(kind):
    rows = np.array([[f"s{who}", sex] for who, sex in zip(IDS, "fmffmm", strict=True)], object)
    content = labs.mat({"x": rows}) if kind == "mat" else "\n".join(map(",".join, rows))
    reading = beside({f"x.{kind}": content}, trials=TRIALS.assign(subj="s" + TRIALS["subj"].astype(str)))
    assert known(reading) == {"x 2": list("fmffmm")}


def test_batches_and_single_rows_add_up():
    rows = {f"demographics {who}.csv": PEOPLE[PEOPLE["subj"] == who] for who in IDS}
    reading = beside(rows)
    assert known(reading)["age"] == AGES and len(reading.layout.participants) == 1


def test_a_correction_wins_and_is_named_but_another_measure_stays_apart():
    fixed = pd.DataFrame({"ID": [102, 103], "Age": [43, None]})
    reading = beside({"people.csv": PEOPLE, "ages corrected.csv": fixed})
    assert known(reading)["age"] == [21, 43, *AGES[2:]] and "102 (34 → 43" in said(reading)
    scales = {
        f"{name}.csv": pd.DataFrame({"subj": IDS, "total": range(n, n + 6)})
        for name, n in (("bdi", 0), ("stai", 30))
    }
    assert known(beside(scales)) == {"total": [*range(6)], "total (stai)": [*range(30, 36)]}


def test_numbers_that_only_happen_to_be_like_the_ids_make_no_table():
    drifts = pd.DataFrame({"n": range(1, 161), "p": np.linspace(0.25, 0.75, 160)})
    assert not beside(
        {"walk.csv": drifts}, trials=TRIALS.assign(subj=TRIALS["subj"] - 100)
    ).layout.participants


def test_a_condition_may_come_from_any_table_and_be_corrected():
    layout = COLUMNS + (
        "condition = { source = 'participants', column = 'arm' }\n"
        "participants = [{ file = 'people.csv', id = 'subj' }, { file = 'b.csv', id = 'id' },"
        " { file = 'a.csv', id = 'id' }]"
    )
    tables = {"b.csv": pd.DataFrame({"id": IDS, "arm": list("xxxyyy")}), "a.csv": "id,arm\n101,y"}
    trials = beside({"people.csv": PEOPLE, **tables}, layout).data.trials
    assert "".join(trials.groupby("participant")["condition"].first()) == "yxxyyy"


def test_misspelt_ids_are_suggested_and_paired_only_by_the_layout():
    people = {"people.csv": PEOPLE.assign(subj=["1O1", *IDS[1:5], 107])}
    reading = beside(people, TABLE)
    (mismatch,) = reading.gathered.mismatches
    assert (mismatch.lacking, mismatch.spare) == (["101", "106"], ["1O1", "107"])
    assert suggestions(mismatch.lacking, mismatch.spare) == {"101": "1O1"}
    assert known(reading)["age"] == [None, *AGES[1:5], None]
    paired = beside(people, TABLE + "pairs = { 101 = '1O1' }")
    assert known(paired)["age"] == [*AGES[:5], None]
    assert "1O1" not in paired.layout.for_another_study().to_toml()


def test_suggestions_mend_spellings_but_never_change_a_number():
    lacking, spare = (
        ["Müller_7", "ANKA0412", "sub-012", "A3FX9QK2"],
        ["muller 07", "AKNA0412", "sub-013", "A3FX9QK"],
    )
    assert suggestions(lacking, spare) == {
        "Müller_7": "muller 07",
        "ANKA0412": "AKNA0412",
        "A3FX9QK2": "A3FX9QK",
    }


def test_composed_and_decomposed_accents_are_one_id():
    names = "José" + TRIALS["subj"].astype(str)
    trials = TRIALS.assign(subj=names.mask(TRIALS["trial"] > 80, names.str.normalize("NFD")))
    people = PEOPLE.assign(subj=[unicodedata.normalize("NFD", f"José{who}") for who in IDS])
    assert known(beside({"people.csv": people}, TABLE, trials))["age"] == AGES


def test_a_covariate_and_its_levels_are_renamed_in_the_old_order():
    settings = "[covariates.group]\nname = 'arm'\nlevels = { 1 = 'placebo', 2 = 'drug' }\n"
    settings += "[covariates.age]\nuse = false"
    reading = beside({"people.csv": PEOPLE}, TABLE + settings)
    assert known(reading) == {"arm": ["placebo", "drug"] * 3}
    assert list(reading.data.covariates["arm"].cat.categories) == ["placebo", "drug"]
    with pytest.raises(InputError, match="can't be a covariate's name"):
        beside({"people.csv": PEOPLE}, TABLE + "[covariates.age]\nname = 'reward'")


def test_no_column_of_a_table_vanishes_without_a_note():
    odd = {
        "pay": ["1,250", "980", "1,100,000", "2,000", "n.k.", "3"],
        "mail": [f"{who}@x.org" for who in IDS],
    }
    reading = beside({"people.csv": PEOPLE.assign(**odd, lab="A", empty=None)}, TABLE)
    assert all(name in known(reading) or name in said(reading) for name in [*odd, "lab", "empty"])


PREAMBLES = {
    "two cells": "age,{age}\nsex,{sex}\n\ninstructions\n",
    "one cell": "# age: {age}\n# sex = {sex}\n",
    "names above values": "age,sex,lab\n{age},{sex},A\n\n",
}


@pytest.mark.parametrize("form", PREAMBLES)
def test_a_preamble_gives_covariates_from_format_3(form):
    files = {
        f"{who}.csv": PREAMBLES[form].format(age=age, sex=sex)
        + TRIALS[TRIALS["subj"] == who].to_csv(index=False)
        for who, age, sex in zip(IDS, AGES, "fmffmm", strict=True)
    }
    assert known(read_files(files, "format = 3\n" + COLUMNS)) == {"age": AGES, "sex": list("fmffmm")}
    assert known(read_files(files, COLUMNS)) == {}


@pytest.mark.parametrize("form", ["json", "csv", "one long csv"])
def test_a_survey_row_gives_covariates(form):
    records = {}
    for who, age, sex in zip(IDS, AGES, "fmffmm", strict=True):
        answers = {"age": str(age), "sex": sex, "comment": f"I am {who}"}
        survey = {"subj": who, "response": answers if form == "json" else json.dumps(answers)}
        records[who] = [survey, *json.loads(TRIALS[TRIALS["subj"] == who].to_json(orient="records"))]
    if form == "json":
        files = {f"{who}.json": json.dumps(own) for who, own in records.items()}
    else:
        files = {f"{who}.csv": pd.DataFrame(own) for who, own in records.items()}
    reading = read_files(
        {"all.csv": pd.concat(files.values())} if "long" in form else files, "format = 3\n" + COLUMNS
    )
    assert known(reading) == {"age": AGES, "sex": list("fmffmm")}
    assert "differs for everyone: comment" in said(reading)
