"""Every row of every file ends in exactly one bucket."""

import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading.shapes import Shape
from support import grids_of

from mfwm.reading.files import from_paths
from mfwm.reading.grids import to_grids
from mfwm.reading.understand import understand


def assert_adds_up(grids, reading=None):
    reading = reading or understand(grids).reading
    assert sum(reading.rows.values()) == sum(grid.height for grid in grids)
    assert reading.rows["completed trials"] >= len(reading.data.completed)
    return reading


@settings(max_examples=12)
@given(
    st.sampled_from([1, 2, 4, 5, 7, 9]), st.integers(0, 3), st.integers(0, 3), st.booleans(), st.booleans()
)
def test_with_titles_empty_rows_copies_and_other_files(seed, titles, empty, copied, beside):
    files = Shape(seed).files()
    name, text = next(iter(files.items()))
    if name.endswith(".csv"):
        lines = text.splitlines()
        files[name] = "\n".join(["Our study"] * titles + lines[:30] + [""] * empty + lines[30:])
    if copied:
        files[f"again/{name}"] = files[name]
    if beside:
        files |= {"notes.txt": "Nothing to see", "sums.csv": pd.read_csv(io.StringIO("a,b\n1,2\n3,4"))}
    if reading := understand(grids := grids_of(files)).reading:
        assert_adds_up(grids, reading)


@pytest.mark.parametrize(
    "folder", ["labs/gillan2016", "labs/nussenbaum2020", "labs/zorowitz2023", "magic-carpet"]
)
def test_real_folders(real, folder):
    assert_adds_up(to_grids(from_paths([real / "data" / folder])))


def test_no_first_trial_is_taken_for_a_preamble(real):
    reading = assert_adds_up(to_grids(from_paths([real / "data" / "labs" / "wyckmans2019"])))
    assert (len(reading.data.completed), reading.rows["completed trials"]) == (15_491, 2 * 15_491)
