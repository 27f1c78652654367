"""What a saved layout carries to other files, and which TOML files are layouts."""

import pytest
from reading.labs import STUDY, plain
from reading.shapes import expected
from support import counts, grids_of, read_files

from mfwm.reading.files import File
from mfwm.reading.known import for_next_batch, for_other_files, layouts_among
from mfwm.reading.layout import from_toml
from mfwm.reading.understand import understand

COLUMNS = 'participant = "subj"\nchoice = "choice1"\nfinal_state = "state2"\nreward = "reward"\n'
FILES = {f"sub{who - 100:02}.csv": rows for who, rows in plain().groupby("subj")}
CONFIGS = ['participant = "test"\nreward = 5\n[window]\nsize = [800, 600]\n', "participant, not TOML"]


def test_a_file_that_was_left_out_of_one_study_is_read_in_the_next():
    reading = read_files(FILES, COLUMNS + 'files.exclude = ["sub03.csv", "*practice*"]')
    saved = for_next_batch(reading, grids_of(FILES), "First")
    later = {name: rows.assign(subj=rows["subj"] + 100) for name, rows in FILES.items()}
    found = understand(grids_of(later | {"sub01_practice.csv": later["sub01.csv"].head(20)}), [saved])
    assert found.known_as == "saved"
    assert not found.layout.participants
    assert counts(found.settled().data) == expected(STUDY)


def test_a_file_of_trials_is_never_a_saved_layouts_participants_table():
    saved = from_toml((COLUMNS + 'participants = { file = "sub03.csv", id = "subj" }').encode(), "")
    found = understand(grids_of(FILES), [saved])
    assert len(found.settled().data.participants) == 6


@pytest.mark.parametrize(
    ("pattern", "carries"),
    [("*_config.csv", True), ("pilot/*", True), ("practice.csv", True), ("anna.csv", False), ("*03*", False)],
)
def test_only_general_patterns_carry(pattern, carries):
    layout = from_toml(f'{COLUMNS}files.exclude = "{pattern}"'.encode(), "")
    assert bool(for_other_files(layout).files.exclude) == carries


@pytest.mark.parametrize("config", CONFIGS)
def test_a_tasks_own_settings_are_no_layout(config):
    assert layouts_among([File("study/config.toml", config.encode())]) == ({}, [])
    assert counts(read_files(FILES | {"config.toml": config}).data) == expected(STUDY)


def test_a_layout_is_found_under_any_name_and_a_broken_one_is_named():
    files = [File("mine.toml", COLUMNS.encode()), File("old.toml", (COLUMNS + "colour = 1").encode())]
    found, (mistake,) = layouts_among(files)
    assert list(found) == ["mine.toml"]
    assert mistake.startswith("old.toml: colour: no such key")
