"""Each kind of file gives its values exactly, or says in our own words why it can't."""

import gzip
import json
import struct
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from reading.labs import STUDY, from_one, mat, saved
from support import counts, data_of, grids_of, read_files

from mfwm.errors import InputError
from mfwm.reading import long_json, nested
from mfwm.reading.files import from_paths
from mfwm.reading.grids import to_grids
from mfwm.reading.layout import Files
from mfwm.reading.rows import Rows, Sheet, reason_to_skip
from mfwm.reading.understand import understand
from mfwm.trials.pairs import stay_counts

INPUTS = Path(__file__).with_name("inputs")
NAMES = {"choice": "choice1", "state": "state", "reward": "reward"}
WIDE = {  # (participants, trials)
    name: from_one(STUDY.pivot(index="who", columns="trial", values=key).to_numpy(), int(key != "reward"))
    for key, name in NAMES.items()
}
TRUE = pd.DataFrame(
    {
        "participant": STUDY["who"],
        "choice": STUDY["choice"],
        "final_state": STUDY["state"],
        "reward": STUDY["reward"].clip(0),
    }
).replace(-1, np.nan)


def stays(data):
    table = stay_counts(data, "break").sort_values(["reward", "transition"], ascending=[False, True])
    return " ".join(f"{row.stays}/{row.pairs}" for row in table.itertuples())


def columns(content, name):
    (grid,) = grids_of({name: content})
    return {column[0].as_py(): column[1:].to_pylist() for column in grid.columns}


def test_a_struct_array_of_trials_by_blocks():
    found = understand(to_grids(from_paths([INPUTS / "trials-by-block"])))
    assert [question.options[0].label for question in found.open] == ["60 trials × 2 blocks"]
    assert stays(found.reading.data) == "286/307 86/94 134/207 81/106"
    assert found.layout.values()["axes"] == {"data": ["trial", "block"]}


@pytest.mark.parametrize("shape", [(2, 80), (4, 40)])
@pytest.mark.parametrize("is_turned", [False, True])
def test_one_persons_matrices_of_blocks_and_trials(shape, is_turned):
    files = {
        f"p{who}.mat": mat(
            {
                name: wide[who].reshape(shape).T if is_turned else wide[who].reshape(shape)
                for name, wide in WIDE.items()
            }
        )
        for who in range(6)
    }
    found = understand(grids_of(files))
    assert found.open[0].key == "axes-matrices"
    assert counts(found.reading.data) == counts(data_of(TRUE))


@pytest.mark.parametrize("order", permutations(range(3)))
def test_an_array_of_people_trials_and_columns_in_any_order(order):
    times = np.random.default_rng(0).uniform(300, 900, WIDE["state"].shape)
    cube = np.stack([*WIDE.values(), times], axis=2)
    grids = grids_of({"all.mat": mat({"data": cube.transpose(order)})})
    assert [grid.columns[0].to_pylist() for grid in grids] == [
        [f"{x:g}" for x in row] for row in cube[..., 0]
    ]


def test_a_matrix_with_more_columns_than_trials():
    matrix = np.random.default_rng(0).integers(2, size=(30, 40)) + 3 * np.arange(40)
    assert [grid.height for grid in grids_of({"t.mat": mat({"a": matrix, "b": matrix.T})})] == [30, 30]


def test_a_struct_for_each_stage_stays_in_order():
    structs = np.array([[(1, t % 2), (2, t % 3)] for t in range(30)], [("stage", object), ("key", object)])
    assert columns(mat({"data": structs}), "t.mat")["stage"] == ["1", "2"] * 30


def test_a_layout_says_what_the_axes_count():
    layout = (
        'participant = "participant"\nchoice = "choice1"\nfinal_state = "state"\nreward = "reward"\n[axes]\n'
    )
    files = {"s1.mat": (INPUTS / "trials-by-block/s1.mat").read_bytes()}
    assert read_files(files, layout + 'data = ["trial", "participant"]').data.participants == ["1", "2"]
    with pytest.raises(InputError, match="its axes can't be"):
        read_files(files, layout + 'data = ["trial"]')


def test_cells_of_unequal_length():
    layout = """participant = { source = "sheet" }
    choice = 2
    final_state = { column = 3, labels = { 3 = "A", 4 = "A", 5 = "B", 6 = "B" } }
    reward = 4
    trial = 1
    files = { header = false, include = "*#pooled(2)" }"""
    data = read_files({"t.mat": (INPUTS / "ragged-cell.mat").read_bytes()}, layout).data
    assert stays(data) == "55/69 30/36 31/63 16/31"


def test_matlabs_64_bit_ids():
    ids = {"signed": np.full(6, -(2**53) - 1, np.int64), "unsigned": np.full(6, 2**64 - 1, np.uint64)}
    found = columns(mat(ids | {"single": np.uint64(2**63 + 1)}), "t.mat")
    assert [int(column[0]) for column in found.values()] == [-(2**53) - 1, 2**64 - 1, 2**63 + 1]


def test_rs_odd_columns():
    """Saved by R, with bit64's ids, scale() of a vector and of a frame, a matrix, a list and a POSIXlt."""
    found = columns((INPUTS / "odd-columns.rds").read_bytes(), "t.rds")
    assert found["id"] == ["9007199254740993", "9007199254740995", "", "-4", "5"]
    assert found["z"] == found["zn"] == ["-1", "-1", "0", "1", "1"]
    assert found["m[2]"] == ["6", "7", "8", "9", "10"]
    assert (found["s"], found["f"]) == (["é", "", "", "x", "x"], ["a", "", "b", "a", "b"])


def test_r_strings_past_the_row_limit_are_never_parsed():
    """The file ends after the count of its strings."""
    start = b"X\n" + struct.pack(">5i", 2, 0x40000, 0x20300, 16, 3_000_000)
    with pytest.raises(InputError, match="limit of 2,000,000 rows"):
        grids_of({"t.rds": gzip.compress(start)})


def test_spss_scales_stay_numbers():
    found = columns((INPUTS / "spss-scales/people.sav").read_bytes(), "t.sav")
    assert found["worry"] == ["0", "3", "5", "10", "7", "2", "10", "4"]


def test_spss_categories_and_missing_values():
    frame = pd.DataFrame({"sex": [1, 2, 9], "age": [20, -5, 30], "mood": [1, 3, 99]})
    labels = {"sex": {1: "f", 2: "m", 9: "no answer"}, "mood": {1: "low", 5: "high", 99: "refused"}}
    about = {"variable_value_labels": labels, "missing_ranges": {"sex": [9], "age": [{"lo": -9, "hi": -1}]}}
    content = saved(lambda path, value: pyreadstat.write_sav(value, path, **about), frame)
    expected = {"sex": ["f", "m", ""], "age": ["20", "", "30"], "mood": ["1", "3", "refused"]}
    assert columns(content, "t.sav") == expected


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.mat", mat({"x": np.arange(99.0)})[:-40], "Load it in MATLAB"),
        ("t.rds", (INPUTS / "table.rds").read_bytes()[:-40], "Load it in R"),
        ("t.sav", b"$FL2" * 50, "Open it in SPSS"),
        ("t.xls", b"nothing" * 50, "save it again without a password"),
        ("t.json", b'[{"a": 1},\n{"a": ', "line 2, character 7: the JSON is broken there or cut short"),
        ("t.json", b"[" * 100_000, "it is damaged, or holds something"),
        ("t.csv", b'a,b\n1,"2\n3,4', "the quotes don't pair up"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_gets_our_own_words(name, content, words):
    assert words in grids_of({name: content})[0].damage


def numbers(cells, beside="x"):
    (grid,) = grids_of({"t.csv": "a;b\n" + "".join(f"{cell};{beside}\n" for cell in cells.split())})
    return Rows.of([Sheet(grid, 1, ["a", "b"])]).column("a").numbers().tolist()


@pytest.mark.parametrize(
    ("cells", "beside", "expected"),
    [
        ("1.491 2.000", "0,625", [1491, 2000]),
        ("1,250 2,400", "0.5", [1250, 2400]),
        ("1,250 2,400 0,5", "x", [1.25, 2.4, 0.5]),
        ("1.491 799 764 715", "x", [1491, 799, 764, 715]),
        ("1,250 799 764 715", "x", [1250, 799, 764, 715]),
        ("1.491 0.799 764 715 600", "x", [1.491, 0.799, 764, 715, 600]),
        ("1.491 2.250", "1,2", [1.491, 2.25]),
        ("1.491 799.0 764 715 7.1e2", "x", [1491, 799, 764, 715, 710]),
        ("733.125 799 764 715", "x", [733.125, 799, 764, 715]),
        ("1.491 0.799", "0,5", [1.491, 0.799]),
        ("1.491 2.250 999 -1", "x", [1.491, 2.25, 999, -1]),
        ("1,250 1,250.5 1,000,000", "x", [1250, 1250.5, 1e6]),
        ("1.250,5 3,5 1'250", "x", [1250.5, 3.5, 1250]),
    ],
)
def test_thousands_separators(cells, beside, expected):
    assert numbers(cells, beside) == expected


@pytest.mark.parametrize("cells", ["1,250 2,400", "1.250 950"])
def test_a_mark_that_nothing_explains(cells):
    with pytest.raises(InputError, match=r"row 2, column 'a'.*decimal mark or a thousands separator"):
        numbers(cells)


def test_times_with_points_for_thousands():
    trials = understand(to_grids(from_paths([INPUTS / "thousands-points.csv"]))).settled().data.completed
    times = trials[trials["participant"] == "k1"].groupby("common")["rt2"].mean()
    assert times.iloc[0] - times.iloc[1] == pytest.approx(0.220, abs=0.0005)


def two_kinds_of_row(skipped):
    """Missed second stages shift which kind of row is commonest in the middle of the file."""
    lines = ["Tue Jul 18 11:55:09 2017"]
    for trial in range(1, 61):
        lines.append(f"69\t{trial}\tstep_1\t1\t700")
        if trial not in skipped:
            lines.append(f"69\t{trial}\tstep_2\t3\t4\t0.5\t0.4\t3\t701\t1")
    return "\n".join([*lines, "", lines[0]])


def test_like_files_have_one_width_and_lose_no_first_row():
    grids = grids_of(
        {f"{n}.dat": two_kinds_of_row(range(start, start + n)) for n, start in enumerate((1, 5, 33, 5, 1))}
    )
    assert {(grid.width, grid.table_start) for grid in grids} == {(10, (1, False))}
    assert all(grid.has_width(5) and grid.has_width(10) and not grid.has_width(9) for grid in grids)


RECORDS = [
    {"n": n, "text": 'é🚀, [{"', "inner": {"a": [n, 0.5]}} | ({"late": 1} if n > 7 else {}) for n in range(12)
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS, indent=1, ensure_ascii=False),
        json.dumps([RECORDS[:6], RECORDS[6:]]),
        json.dumps({"before": 1, "data": RECORDS, "after": {"age": 30}}),
        json.dumps({"study": {"a": list(range(200)), "b": list(range(200))}}),
        "\n".join(map(json.dumps, RECORDS)),
        "\ufeff" + json.dumps(RECORDS) + json.dumps(RECORDS),
    ],
    ids=range(6),
)
def test_long_json_reads_as_short_json_does(content, monkeypatch):
    whole = columns(content, "t.json")
    monkeypatch.setattr(long_json, "LONG", 200)
    monkeypatch.setattr(nested, "BATCH_LETTERS", 100)
    assert columns(content, "t.json") == whole
    assert min(map(len, whole.values())) >= 12


@pytest.mark.parametrize("name", ["t.json", "t.csv"])
def test_a_large_files_long_cells_are_shortened_but_stay_distinct(name, monkeypatch):
    frame = pd.DataFrame({"n": range(6), "stimulus": [f"{'<p>' * 99}{n % 2}{'</p>' * 99}" for n in range(6)]})
    content = frame.to_json(orient="records") if name == "t.json" else frame
    assert columns(content, name)["stimulus"] == frame["stimulus"].tolist()
    monkeypatch.setattr(nested, "LARGE_FILE", 1000)
    cells = columns(content, name)["stimulus"]
    assert cells == cells[:2] * 3 and cells[0] != cells[1] and len(cells[0]) < 100


def test_real_files_with_two_kinds_of_row(real):
    layout = """participant = { source = "file" }
    trial = 3
    choice = { column = 7, missing = -1 }
    final_state = 5
    second_choice = { column = 9, missing = -1 }
    reward = { column = 11, missing = -1 }
    files = { header = false }
    stages = { column = 4, first = "step_1*", second = "step_2*" }"""
    files = {file.name: file.content for file in from_paths([real / "data/labs/wyckmans2019"])}
    assert {grid.width for grid in grids_of(files)} == {11}
    data = read_files(files, layout).data
    assert (len(data.participants), len(data.completed)) == (79, 15_491)
    assert stays(data) == "5237/5945 1954/2431 3349/4714 1527/2088"


def test_a_matrix_for_each_person_is_a_table_for_each():
    trials = np.arange(160)
    people = {f"s{n}": np.column_stack([trials, *(wide[n] for wide in WIDE.values())]) for n in range(3)}
    assert [(grid.sheet, grid.height) for grid in grids_of({"t.mat": mat(people)})] == [
        (s, 160) for s in people
    ]


@pytest.mark.parametrize("width", [5, 10])
def test_a_stored_width_may_be_either_rows(width):
    (grid,) = grids_of({"t.dat": two_kinds_of_row([])})
    assert not reason_to_skip(grid, Files(header=False, width=width))
