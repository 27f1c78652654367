"""R's saved objects as nested values, by the library rdata with what it lacks added."""

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import RObject, RObjectType
from rdata.parser._xdr import ParserXDR

from mfwm.reading.files import Allowance
from mfwm.reading.limits import check_total

USUAL_START = re.compile(rb"(RDX[23]\n)?X\n")  # R's default form, XDR, as .RData or as .rds
INTEGER64_NA = np.iinfo(np.int64).min


class _Parser(ParserXDR):
    """The library makes a large object of every string, so here equal ones share it, and too many stop it."""

    def _parse_vector_value(
        self, reference_list: list[RObject] | None, bytecode_rep_list: list[RObject | None] | None = None
    ) -> list[RObject]:
        length = self.parse_int()
        check_total(length, 0)
        items: list[RObject] = []
        strings: dict[bytes, RObject] = {}
        for _ in range(length):
            start, saved = self.file.tell(), self._string_as_saved()
            if saved not in strings:
                self.file.seek(start)
                item = self.parse_R_object(reference_list, bytecode_rep_list)
                if saved and not item.info.attributes:
                    strings[saved] = item
            else:
                item = strings[saved]
            items.append(item)
        return items

    def _string_as_saved(self) -> bytes:
        """The next object's bytes if it is a string: flags that end in its type, a length and the text."""
        head = self.file.read(8)
        if len(head) < 8 or head[3] != RObjectType.CHAR.value:
            return b""
        return head + self.file.read(max(struct.unpack(">ii", head)[1], 0))


def value_of(content: bytes, name: str, allowance: Allowance) -> Any:
    """`content` is an .rds or .RData file that has been decompressed."""

    def measured(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """R stores 1:n as its length and its first value."""

        def checked(state: Any) -> Any:
            check_total(int(state.value[0]), 0)
            allowance.spend(name, 8 * int(state.value[0]), files=0)
            return expand(state)

        return checked

    compact = {
        kind: measured(expand) if kind.startswith(b"compact") else expand
        for kind, expand in rdata.parser.DEFAULT_ALTREP_MAP.items()
    }
    if start := USUAL_START.match(content):
        parser = _Parser(content, expand_altrep=True, altrep_constructor_dict=compact)  # type: ignore[arg-type]
        parser.file.seek(start.end())
        parsed = parser.parse_all()
    else:
        parsed = rdata.parser.parse_data(content, altrep_constructor_dict=compact)
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "data.frame": _data_frame, "integer64": _integer64}
    return _plain(rdata.conversion.convert(parsed, classes, default_encoding="utf-8"))


def _integer64(value: Any, _: Mapping[str, Any]) -> np.ndarray:
    """bit64 keeps whole numbers in the bits of R's doubles."""
    return np.ma.masked_equal(np.asarray(value).view(np.int64), INTEGER64_NA)


def _data_frame(value: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    row_names = attributes["row.names"]  # or NA and the count of rows, if they have no names
    rows = abs(int(row_names[1])) if np.ma.is_masked(row_names) else len(row_names)
    check_total(rows, 0)
    named = value if isinstance(value, Mapping) else dict(enumerate(value, 1))
    columns: dict[str, pd.Series] = {}
    for name, column in named.items():
        if len(column) == rows:  # unlike a date that is kept as a list of years, months and days
            columns |= dict(_columns(str(name), column))
    return pd.DataFrame(columns)


def _columns(name: str, column: Any) -> Iterator[tuple[str, pd.Series]]:
    """A data frame's column may be a matrix, as scale() gives, a list or another data frame."""
    if isinstance(column, pd.DataFrame):
        yield from ((f"{name}.{inner}", values) for inner, values in column.items())
    elif isinstance(column, list | Mapping):
        items = column.values() if isinstance(column, Mapping) else column
        yield name, pd.Series([_plain(item) for item in items], dtype=object)
    elif len(column):
        parts = _array(column).reshape(len(column), -1).T
        for number, part in enumerate(parts, 1):
            yield name if len(parts) == 1 else f"{name}[{number}]", pd.Series(part)


def _array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    if np.ma.is_masked(value):  # NA among whole numbers
        array = array.astype(object)
        array[np.ma.getmaskarray(value)] = None
    return array


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _plain(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    if isinstance(value, pd.DataFrame):
        return value
    if getattr(value, "dims", None) and value.ndim == 2 and value.dims[1] in value.coords:  # named columns
        return value.to_pandas()
    if isinstance(value, np.ndarray | pd.Categorical):
        array = _array(value)
        return array.item() if array.size == 1 else array
    return None
