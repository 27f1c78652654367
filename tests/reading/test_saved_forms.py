"""Files as people really save them give the same trials as clean ones."""

import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import counts, data_of, read_files, table, with_misses

from mfwm.errors import InputError
from mfwm.tables import to_csv, trial_export

CLEAN = with_misses(table(task="working-memory", count=2, trials=30, conditions=("café", "b")))
DIGEST = data_of(CLEAN).digest


@settings(max_examples=20)
@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    heading=st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
    title=st.sampled_from([[], ["Two-step study"], ["Export of 1 May", "", "by the lab"]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    empty=st.sampled_from(["", "NA", "null", "NaN"]),
    floats=st.booleans(),
    gaps=st.lists(st.integers(1, len(CLEAN)), max_size=3),
    order=st.permutations(list(CLEAN)),
)
def test_any_mix_of_habits(
    separator, decimal, encoding, line_end, heading, title, quoting, empty, floats, gaps, order
):
    frame = CLEAN.astype(dict.fromkeys(["trial", "reward", "common"], float)) if floats else CLEAN
    text = frame[order].rename(columns=heading)
    lines = text.to_csv(
        index=False, sep=separator, decimal=decimal, na_rep=empty, quoting=quoting
    ).splitlines()
    for gap in gaps:
        lines.insert(gap, separator * (gap % 2) * (len(order) - 1))
    content = line_end.join([*title, *lines, ""]).encode(encoding)
    assert read_files({"TRIALS.CSV": content}).data.digest == DIGEST


@settings(max_examples=30)
@given(st.integers(0, 2000), st.binary(max_size=12), st.integers(0, 40))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(place, junk, cut):
    content = CLEAN.to_csv(index=False).encode()
    place += content.index(b"\n") + 1
    try:
        data = read_files({"trials.csv": content[:place] + junk + content[place + cut :]}).data
    except InputError as error:
        assert "trials.csv" in str(error)
    else:
        assert len(CLEAN) - 2 <= len(data.trials) <= len(CLEAN) + 2


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame({"note": ["about"], "by": ["the lab"]}).to_excel(writer, sheet_name="Notes", index=False)
        CLEAN.to_excel(writer, sheet_name="Trials", index=False, startrow=2, startcol=1)
    return buffer.getvalue()


TEXT = CLEAN.to_csv(index=False)
CONTAINERS = {
    "trials.csv.gz": gzip.compress(TEXT.encode()),
    "trials.xlsx": workbook(),
    "trials.json": CLEAN.to_json(orient="records"),
    "wrapped.json": json.dumps({"trials": json.loads(CLEAN.to_json(orient="records"))}),
    "mac.zip": zipped(
        {"a/t.csv": TEXT, "__MACOSX/a/._t.csv": b"\0\5", "a/.DS_Store": b"\0", "a/x.pdf": b"%"}
    ),
    "nested.zip": zipped({"inner.zip": zipped({"../../t.tsv": CLEAN.to_csv(index=False, sep="\t")})}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name):
    assert read_files({name: CONTAINERS[name]}).data.digest == DIGEST


def test_interleaved_and_reversed_rows():
    for frame in (CLEAN.sort_values(["trial", "participant"], ascending=[True, False]), CLEAN[::-1]):
        found = data_of(frame).trials.astype({"condition": str})
        assert found.equals(data_of(CLEAN).trials.astype({"condition": str}))


def test_our_own_download_reads_back():
    data = data_of(CLEAN.assign(participant="=" + CLEAN["participant"]))
    again = read_files({"t.csv": to_csv(trial_export(data))}).data
    assert again.participants == data.participants
    assert counts(again, "b") == counts(data, "b")


def test_leading_zeros_count():
    ids = dict(zip(CLEAN["participant"].unique(), ["7", "07", "007", "NA"], strict=True))
    assert set(data_of(CLEAN.assign(participant=CLEAN["participant"].map(ids))).participants) == {
        *ids.values()
    }


@pytest.mark.parametrize("label", ["5€", "£5", "naïve", "µg"])
def test_valid_utf_8_is_never_taken_for_windows_1252(label):
    text = "participant,condition,choice,final_state,common,reward\n"
    text += "".join(f"a,{label},{row % 2},{row % 2},1,{row // 2 % 2}\n" for row in range(24))
    for encoding in ("utf-8", "cp1252"):
        assert read_files({"t.csv": text.encode(encoding)}).data.conditions == [label]
