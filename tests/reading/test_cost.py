"""Small files that would take great time or memory are refused before they do."""

import gzip
import io
import json
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest
import python_calamine
from reading.labs import mat
from support import grids_of, read_files, table

from mfwm.errors import InputError
from mfwm.reading import cells, files, nested
from mfwm.reading.read import read

STUDY = table(count=2, trials=60)


def test_a_json_list_with_a_new_key_in_each_record(monkeypatch):
    seen = []
    monkeypatch.setattr(nested, "as_text", lambda value: seen.append(value) or "")
    (grid,) = grids_of({"t.json": json.dumps([{f"key{number}": 1} for number in range(40_000)])})
    assert "more than 1,000 columns" in grid.damage
    assert len(seen) == 1001


def open_document(rows):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        space = 'xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"'
        archive.writestr("content.xml", f"<table:table {space}>{rows}</table:table>")
    return buffer.getvalue()


def test_a_stray_cell_is_found_before_the_sheet_is_filled_in(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ALL20000"] = "participant", "x"
    book.save(buffer := io.BytesIO())
    far = open_document(
        '<table:table-row table:number-rows-repeated="19999"/><table:table-row>'
        '<table:table-cell table:number-columns-repeated="999"/><table:table-cell><p/></table:table-cell>'
        "</table:table-row>"
    )
    monkeypatch.delattr(python_calamine, "CalamineWorkbook")
    for name, content in (("t.xlsx", buffer.getvalue()), ("t.ods", far)):
        with pytest.raises(InputError, match=r"row 20,000 and column 1,000.*stray cell"):
            read_files({name: content})


@pytest.mark.parametrize("pattern", [r"^(\w+\s?)+_task$", r"^(a|aa|\w)+_task$"])
def test_a_pattern_cannot_hang(pattern, monkeypatch):
    monkeypatch.setattr(cells, "PATTERN_SECONDS", 0.2)
    layout = f"participant = {{ source = 'file', pattern = '{pattern}' }}\n"
    layout += 'choice = "choice"\nfinal_state = "final_state"\nreward = "reward"'
    with pytest.raises(InputError, match="pattern"):
        read_files({f"{'a' * 60}_task (copy).csv": STUDY}, layout)


def hdf5(fill):
    with h5py.File(buffer := io.BytesIO(), "w", userblock_size=512) as opened:
        fill(opened)
    return b"MATLAB 7.3".ljust(124) + b"\0\2IM" + buffer.getvalue()[128:]


def test_compressed_variables_count_at_their_full_size(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    for name, content in {
        "t.mat": mat({"x": np.zeros(10**6)}),
        "t73.mat": hdf5(lambda opened: opened.create_dataset("x", (10**9,), "f8", chunks=True)),
        "t.rds": gzip.compress(b"X\n" + bytes(10**7)),
    }.items():
        with pytest.raises(InputError, match="GB unpacked"):
            read_files({name: content})


def test_a_matlab_file_cannot_bring_in_another_file(tmp_path):
    link = h5py.ExternalLink(str(tmp_path / "other.h5"), "/x")
    with pytest.raises(InputError, match="refers to other files"):
        read_files({"t.mat": hdf5(lambda opened: opened.__setitem__("x", link))})


@pytest.mark.parametrize("name", ["t.mat", "t.rds", "t.RData", "t.sav"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(InputError, match=f"{name}: it can't be read"):
        read_files({name: b"not what it seems" * 20})


def test_scans_beside_the_trials_are_never_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    STUDY.to_csv(tmp_path / "events.tsv", index=False)
    (tmp_path / "bold.nii.gz").write_bytes(gzip.compress(bytes(10**7)))
    assert len(read([tmp_path]).data.participants) == 2
