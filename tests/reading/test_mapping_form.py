"""The Upload page's mapping: its guesses, its controls, and what it keeps when the files change."""

import numpy as np
import pandas as pd
import pytest
from reading.labs import STUDY, plain
from reading.shapes import expected
from reading.test_tasks import POINTS, RUN, WINS
from streamlit.testing.v1 import AppTest
from support import counts

from mfwm.errors import InputError
from mfwm.reading.files import File
from mfwm.reading.layout import from_toml
from mfwm.reading.questions import Option, Question
from mfwm.reading.understand import Understanding
from mfwm.ui import mapping_guesses, mapping_sources
from mfwm.ui import upload as uploads
from mfwm.ui.mapping_form import Form
from mfwm.ui.mapping_sources import Source

pytestmark = pytest.mark.usefixtures("home")
PLAIN = plain()


@pytest.fixture
def nothing_proposed(monkeypatch):
    refused = Understanding(None, None, [], [], InputError("No trials."))
    monkeypatch.setattr(uploads, "understand", lambda *_: refused)


def csv(rows, name="t.csv", **options):
    return File(name, rows.to_csv(index=False, **options).encode())


def give(upload, **columns):
    for use, name in columns.items():
        form = Form(upload)
        rows = mapping_sources.all_rows(form)
        upload.change(mapping_guesses.taking(form, rows, Source("column", name, name), use))


def page():
    import streamlit as st

    from mfwm.ui import asking, mapping, mapping_columns

    upload = st.session_state["upload"]
    asking.questions(upload, upload.understanding().questions)
    mapping_columns.table(upload, None)
    mapping.form(upload, None)


def shown(upload, column=""):
    app = AppTest.from_function(page, default_timeout=60)
    app.session_state["upload"], upload.open_column = upload, Source("column", column).key
    assert not app.run().exception
    return app


def control(controls, label):
    return next(one for one in controls if one.label.startswith(label))


def data_of(upload):
    return upload.understanding().settled().data


@pytest.mark.usefixtures("nothing_proposed")
def test_files_without_a_header_are_mapped_from_nothing():
    upload = uploads.opened([csv(PLAIN.fillna(-1), header=False)])
    shown(upload)
    give(upload, participant="1", trial="2", choice="3")
    assert "final state and reward" in str(upload.understanding().refusal)
    give(upload, final_state="4", second_choice="5", reward="6")
    assert counts(data_of(upload)) == expected(STUDY)


@pytest.mark.usefixtures("nothing_proposed")
@pytest.mark.parametrize("stages_first", [True, False])
def test_two_rows_a_trial_are_mapped_in_any_order(stages_first):
    first = PLAIN[["subj", "trial"]].assign(step="rockets", picked=PLAIN["choice1"], place="earth")
    place = PLAIN["state2"].map({1: "red", 2: "purple"})
    second = first.assign(step="aliens", picked=PLAIN["choice2"], place=place, coin=PLAIN["reward"])
    upload = uploads.opened([csv(pd.concat([first, second]).sort_index(kind="stable"))])
    columns = {"choice": "picked", "second_choice": "picked", "final_state": "place", "reward": "coin"}
    give(upload, participant="subj", trial="trial")
    give(upload, **({"stages": "step"} | columns if stages_first else columns | {"stages": "step"}))
    assert counts(data_of(upload)) == expected(STUDY)
    for column in ("step", "picked", "place", "trial"):
        shown(upload, column)


@pytest.mark.parametrize(
    ("use", "values", "guess"),
    [
        ("reward", ["no coin", "coin", "timeout"], {"yes": ["coin"], "missing": ["timeout"]}),
        ("reward", [1, -1], {"yes": ["1"], "no": ["-1"]}),
        ("reward", [-1, 0, 1, 2, 3, 4], {"amounts": True, "missing": []}),
        ("common", [1, 1, 2], {"yes": ["1"], "no": ["2"]}),
        ("final_state", [3, 4, 5, 6], {"labels": {"3": "A", "4": "A", "5": "B", "6": "B"}}),
        ("missed", [1, 1, 1, 0], {"yes": ["0"], "no": ["1"]}),
        ("forced", [1, 1, 2, 3], {"yes": ["2"], "no": ["1", "3"]}),
        ("second_forced", [1, 1, 2, 3], {"yes": ["3"], "no": ["1", "2"]}),
        ("rt1", [412, 999, 530], {"unit": "ms", "missing": []}),
    ],
)
@pytest.mark.usefixtures("nothing_proposed")
def test_values_are_guessed(use, values, guess):
    upload = uploads.opened([csv(PLAIN.assign(x=np.resize(values, len(PLAIN))))])
    give(upload, **{use: "x"})
    assert guess.items() <= upload.values[use].items()


def test_a_win_and_a_code_are_said_by_clicking():
    upload = uploads.opened([csv(PLAIN.assign(x=(2 - PLAIN["reward"]).fillna(7).astype(int)))])
    give(upload, reward="x")
    app = shown(upload, "x")
    control(app.selectbox, "A reward is").set_value("A win or none").run()
    for value, means in {"1": "Rewarded", "2": "Unrewarded", "7": "No response"}.items():
        control(app.selectbox, f"{value} means").set_value(means).run()
    assert counts(data_of(upload)) == expected(STUDY)


def test_reward_probabilities_are_taken_together_and_stay_in_their_places():
    upload = uploads.opened([csv(PLAIN.assign(x1=0.5, x2=0.5))])
    give(upload, reward_probabilities="x2")
    assert upload.values["reward_probabilities"] == {"first": ["x1"], "second": ["x2"]}
    app = control(shown(upload, "x2").multiselect, "The first").set_value(["x2"]).run()
    assert not app.exception
    assert list(upload.values["reward_probabilities"]) == ["first", "second"]


def test_amounts_moderators_and_subjects_can_be_set():
    upload = uploads.opened([csv(POINTS.assign(x=RUN)), File("layout.toml", WINS.encode())])
    give(upload, moderators="x")
    control(shown(upload, "x").text_input, "Moderator's name").set_value("stake").run()
    app = shown(upload, upload.values["reward"]["column"][0])
    control(app.selectbox, "A reward is").set_value("An amount").run()
    control(app.number_input, "Lowest").set_value(-9).run()
    control(app.number_input, "Highest").set_value(9.5).run()
    control(app.selectbox, "If a session is there twice").set_value("Keep every copy").run()
    app.session_state["mapping-tab"] = "Design"
    control(app.run().checkbox, "These aren't people").check().run()
    data = data_of(upload)
    assert not app.exception
    assert (data.reward_range, data.subjects, upload.values["rows"]["copies"]) == ((-9, 9.5), True, "keep")
    assert data.trials.columns[-1] == "moderator:stake"


@pytest.fixture
def options(monkeypatch):
    """Those of a question that any files raise."""
    offered = [Option(f"column {number}") for number in range(1, 41)]

    def understand(grids, saved, answers):
        asked = [Question("reward", "Which column is the reward?", list(offered))]
        return Understanding(None, None, asked, [] if answers else asked)

    monkeypatch.setattr(uploads, "understand", understand)
    return offered


def test_an_answer_from_the_long_list_follows_its_option_when_the_files_change(options):
    upload = uploads.opened([csv(PLAIN)])
    app = shown(upload)
    assert len(app.radio[0].options) == 5
    control(app.selectbox, "Another answer").set_value(30).run()
    assert app.radio[0].value == 30

    options.reverse()
    upload = uploads.opened([csv(PLAIN), csv(PLAIN, "more.csv")], upload)
    assert not upload.understanding().open
    assert upload.answers == {"reward": 11}
    options.remove(Option("column 30"))
    assert uploads.opened([csv(PLAIN)], upload).understanding().open


@pytest.mark.usefixtures("options")
def test_the_later_of_an_answer_and_a_meaning_holds():
    upload = uploads.opened([csv(PLAIN)])
    (question,) = upload.understanding().open
    give(upload, reward="reward")
    assert not upload.understanding().open
    upload.answer(question, 2)
    assert not upload.edits


def test_a_question_about_a_column_goes_when_its_meaning_does(monkeypatch):
    toml = b'participant = "subj"\nchoice = "choice1"\nfinal_state = "state2"\nreward = "choice2"'
    asked = [Question("win", "Which value in choice2 means a reward?", [Option("1"), Option("2")])]
    monkeypatch.setattr(
        uploads, "understand", lambda *_: Understanding(from_toml(toml, ""), None, asked, asked)
    )
    upload = uploads.opened([csv(PLAIN)])
    give(upload, trial="trial")
    assert upload.understanding().open
    give(upload, reward="reward")
    assert not upload.understanding().questions


def test_a_mapping_holds_when_a_new_file_defeats_the_proposal(request):
    upload = uploads.opened([csv(PLAIN[PLAIN["subj"] < 104])])
    give(upload, reward="reward")
    request.getfixturevalue("nothing_proposed")
    upload = uploads.opened([*upload.uploaded, csv(PLAIN[PLAIN["subj"] >= 104], "later.csv")], upload)
    assert counts(data_of(upload)) == expected(STUDY)
