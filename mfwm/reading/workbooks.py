"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import python_calamine

from mfwm.reading.files import File
from mfwm.reading.limits import check_shape
from mfwm.reading.nested import as_text

# A cell's address, unless the cell is empty and only has a format.
XLSX_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheets(file: File) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's name and rows."""
    # The library fills the whole rectangle up to the furthest cell, so that is measured first.
    if zipfile.is_zipfile(io.BytesIO(file.content)):
        for rows, columns in _extents(zipfile.ZipFile(io.BytesIO(file.content))):
            check_shape(rows, columns, len(file.content))
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)
        check_shape(last_row + 1, last_column + 1, len(file.content))
        yield name, ([as_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False))


def _extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int]]:
    """The last row and column that hold something, in each sheet."""
    for name in archive.namelist():
        if name == "content.xml":
            yield from _open_document_extents(archive.read(name))
        elif name.endswith(".xml"):
            rows, letters = 0, set()
            for cell in XLSX_CELL.finditer(archive.read(name)):
                rows = max(rows, int(cell[2]))
                letters.add(cell[1])
            yield rows, max(map(_column_number, letters), default=0)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _open_document_extents(content: bytes) -> Iterator[tuple[int, int]]:
    row = rows = columns = 0
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag == f"{ODS}table-row":
            row, column = row + int(element.get(f"{ODS}number-rows-repeated", 1)), 0
            for cell in element:
                column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if len(cell) or any(key.endswith("value-type") for key in cell.attrib):
                    rows, columns = row, max(columns, column)
            element.clear()
        elif element.tag == f"{ODS}table":
            yield rows, columns
            row = rows = columns = 0
