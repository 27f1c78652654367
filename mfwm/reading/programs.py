"""The files of MATLAB, R and SPSS, as nested values. Nothing in them is run.

The libraries are imported when needed, because each takes a while and most labs need none.
"""

import bz2
import gzip
import io
import lzma
import struct
import tempfile
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfwm.errors import InputError
from mfwm.reading.files import MATLAB, SPSS, Allowance, File
from mfwm.reading.limits import check_total
from mfwm.reading.nested import Table, tables
from mfwm.trials.table import MAX_ROWS

MATLAB_HEADER = 128  # bytes
MATLAB_COMPRESSED = 15  # the type of a compressed variable, in MathWorks' "MAT-File Format"
CHUNK = 1 << 24


def program_tables(file: File, allowance: Allowance) -> list[Table]:
    """Raises ValueError if the file can't be read."""
    before = allowance.size
    read = _matlab if file.suffix in MATLAB else _spss if file.suffix in SPSS else _r
    try:
        with warnings.catch_warnings(action="ignore"):  # about kinds of value that hold no table
            value = read(file, allowance)
    except InputError:
        raise
    except Exception as error:  # on a damaged file these libraries raise errors of every kind
        raise ValueError(str(error)[:200] or type(error).__name__) from None
    return list(tables(value, len(file.content) + allowance.size - before))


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
                raise ValueError("it refers to other files")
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
        return structs[0] if len(structs) == 1 else structs
    if value.dtype != object:
        value = value.astype(np.int8) if value.dtype == bool else value
        return value.item() if value.size == 1 else value
    cells = [item if isinstance(item, str) else _from_matlab(item) for item in value.ravel()]
    if value.ndim == 2 and not any(
        isinstance(cell, dict | pd.DataFrame) or np.size(cell) > 9 for cell in cells
    ):
        return np.fromiter(cells, object).reshape(value.shape)
    return cells[0] if len(cells) == 1 else cells


def _r(file: File, allowance: Allowance) -> Any:
    import rdata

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
        raise ValueError("it is compressed twice")

    def measured(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """R stores 1:n as its length and its first value."""

        def checked(state: Any) -> Any:
            check_total(int(state.value[0]), 0)
            allowance.spend(file.name, 8 * int(state.value[0]), files=0)
            return expand(state)

        return checked

    compact = {
        name: measured(expand) if name.startswith(b"compact") else expand
        for name, expand in rdata.parser.DEFAULT_ALTREP_MAP.items()
    }
    parsed = rdata.parser.parse_data(content, altrep_constructor_dict=compact)
    return _from_r(rdata.conversion.convert(parsed, default_encoding="utf-8"))


def _from_r(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _from_r(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_from_r(inner) for inner in value]
    if isinstance(value, pd.DataFrame):
        return value
    if getattr(value, "dims", None) and value.ndim == 2 and value.dims[1] in value.coords:  # named columns
        return value.to_pandas()
    if isinstance(value, np.ndarray | pd.Categorical):
        array = np.asarray(value)
        if isinstance(value, np.ma.MaskedArray):  # NA among whole numbers
            array = array.astype(object)
            array[np.ma.getmaskarray(value)] = None
        return array.item() if array.size == 1 else array
    return None


def _spss(file: File, allowance: Allowance) -> pd.DataFrame:
    import pyreadstat

    _, about = pyreadstat.read_sav(io.BytesIO(file.content), metadataonly=True)
    rows = about.number_rows or 0
    check_total(rows, rows * (about.number_columns or 0))
    frame, _ = pyreadstat.read_sav(io.BytesIO(file.content), apply_value_formats=True, row_limit=MAX_ROWS + 1)
    allowance.spend(file.name, 8 * frame.size, files=0)
    return frame
