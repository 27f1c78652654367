"""The files of MATLAB, R and SPSS, as nested values. Nothing in them is run.

The libraries are imported when needed, because each takes a while and most labs need none.
"""

import bz2
import gzip
import io
import lzma
import re
import struct
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfwm.reading.files import MATLAB, SPSS, Allowance, File
from mfwm.reading.limits import UnreadableError, check_total
from mfwm.reading.nested import StructArray, Table, tables
from mfwm.trials.table import MAX_ROWS

MATLAB_HEADER = 128  # bytes
MATLAB_COMPRESSED = 15  # the type of a compressed variable, in MathWorks' "MAT-File Format"
CHUNK = 1 << 24
LARGEST_CELL = 9  # a cell array with more numbers than this in one cell holds tables, and isn't one
SPSS_CODE = re.compile(
    r"-[789]|-?9+[789]"
)  # -9, 98, 999: a label on one of these says why there is no answer


def program_tables(file: File, allowance: Allowance) -> Iterator[Table]:
    """On a damaged file the libraries raise errors of every kind."""
    before = allowance.size
    read = _matlab if file.suffix in MATLAB else _spss if file.suffix in SPSS else _r
    with warnings.catch_warnings(action="ignore"):  # about kinds of value that hold no table
        value = read(file, allowance)
    return tables(value, len(file.content) + allowance.size - before)


def _matlab(file: File, allowance: Allowance) -> Any:
    import matio

    if file.content.startswith(b"MATLAB 7.3"):
        _measure_hdf5(file, allowance)
    else:
        _measure_compressed_variables(file, allowance)
    with tempfile.TemporaryDirectory() as folder:  # the library takes only a path
        path = Path(folder, "data.mat")
        path.write_bytes(file.content)
        variables = matio.load_from_mat(str(path))
    return {name: _from_matlab(value) for name, value in variables.items() if not name.startswith("__")}


def _measure_compressed_variables(file: File, allowance: Allowance) -> None:
    order = {b"IM": "<", b"MI": ">"}.get(file.content[MATLAB_HEADER - 2 : MATLAB_HEADER])
    position = MATLAB_HEADER
    while order and position + 8 <= len(file.content):
        kind, size = struct.unpack_from(f"{order}II", file.content, position)
        if kind == MATLAB_COMPRESSED:
            stream, rest = zlib.decompressobj(), file.content[position + 8 : position + 8 + size]
            while rest and not stream.eof:
                allowance.spend(file.name, len(stream.decompress(rest, CHUNK)), files=0)
                rest = stream.unconsumed_tail
        position += 8 + size


def _measure_hdf5(file: File, allowance: Allowance) -> None:
    import h5py

    links: dict[str, object] = {}
    with h5py.File(io.BytesIO(file.content)) as opened:
        opened.visititems_links(links.__setitem__)
        for name, link in links.items():
            item = opened[name] if isinstance(link, h5py.HardLink) else None
            if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
                raise UnreadableError("it refers to other files")
            if isinstance(item, h5py.Dataset):
                allowance.spend(file.name, item.nbytes, files=0)


def _from_matlab(value: Any) -> Any:
    """MATLAB makes everything a matrix: here a 1 × 1 becomes a single value, and a 1 × n a vector."""
    if not isinstance(value, np.ndarray):
        return value if isinstance(value, pd.DataFrame) else None
    value = np.asarray(value).squeeze()
    if value.size == 0:
        return None
    if value.dtype.names:
        names = value.dtype.names
        structs = [{name: _from_matlab(item[name]) for name in names} for item in value.ravel()]
        return _as_list(structs, value.shape)
    if value.dtype != object:
        value = value.astype(np.int8) if value.dtype == bool else value
        return value.item() if value.size == 1 else value
    cells = [item if isinstance(item, str) else _from_matlab(item) for item in value.ravel()]
    if value.ndim == 2 and all(map(_fits_a_cell, cells)):
        return np.fromiter(cells, object).reshape(value.shape)
    return _as_list(cells, value.shape)


def _as_list(items: list[Any], shape: tuple[int, ...]) -> Any:
    if len(items) == 1:
        return items[0]
    return StructArray(items, shape) if len(shape) in (2, 3) else items


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) <= LARGEST_CELL and all(map(_fits_a_cell, value))
    return not isinstance(value, dict | pd.DataFrame) and np.size(value) <= LARGEST_CELL


def _r(file: File, allowance: Allowance) -> Any:
    from mfwm.reading import r_objects

    content = file.content
    openers: dict[bytes, Callable[[io.BytesIO], Any]] = {
        b"\x1f\x8b": gzip.open,
        b"BZh": bz2.open,
        b"\xfd7zXZ": lzma.open,
    }
    for start, opener in openers.items():
        if content.startswith(start):
            content = allowance.read_whole(file.name, opener(io.BytesIO(content)))
            break
    if content.startswith(tuple(openers)):
        raise UnreadableError("it is compressed twice")
    return r_objects.value_of(content, file.name, allowance)


def _spss(file: File, allowance: Allowance) -> pd.DataFrame:
    import pyreadstat

    _, about = pyreadstat.read_sav(io.BytesIO(file.content), metadataonly=True)
    rows = about.number_rows or 0
    check_total(rows, rows * (about.number_columns or 0))
    frame, _ = pyreadstat.read_sav(io.BytesIO(file.content), row_limit=MAX_ROWS + 1)  # declared codes are NaN
    allowance.spend(file.name, 8 * frame.size, files=0)
    for name, labels in about.variable_value_labels.items():
        frame[name] = _labelled(frame[name], labels)
    return frame


def _labelled(column: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Categories take their labels. A scale, on which only some points have one, stays numbers."""
    unlabelled = set(column.dropna()) - set(labels)
    if column.dtype.kind == "f":
        codes = {value: label for value, label in labels.items() if SPSS_CODE.fullmatch(f"{value:g}")}
        points = labels.keys() - codes.keys()
        lies_between = any(min(points) < value < max(points) for value in unlabelled) if points else False
        if lies_between or len(unlabelled) > 2:
            labels = codes
    return column.astype(object).map(lambda value: labels.get(value, value))
