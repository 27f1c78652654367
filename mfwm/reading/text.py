"""Turns the bytes of a text file into rows of cells."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import charset_normalizer

from mfwm.reading.limits import UnreadableError

SEPARATORS = "\t;|,"
SAMPLE_LINES = 400
SAMPLE_BYTES = 120_000
CHUNK = 1 << 22  # bytes; a large file is never held as one string, which can take four times its size
PSITURK_START = re.compile(r'[^,\n]+,\d+,\d+,"\{""')
EPRIME_START = "*** Header Start ***"

csv.field_size_limit(1 << 26)  # jsPsych puts whole pages of HTML in a cell


def as_utf8(content: bytes) -> bytes | None:
    """None if it isn't text. Whatever is valid UTF-8 is UTF-8, and isn't copied."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            chunks = (content[start : start + CHUNK] for start in range(0, len(content), CHUNK))
            for _ in codecs.iterdecode(chunks, "utf-8"):
                pass
            return content
    encodings = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]
    found = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1).best()
    return None if found is None or "\0" in str(found) else str(found).encode()


def start_of(content: bytes) -> str:
    """Enough of a UTF-8 file to tell its kind."""
    return content[:SAMPLE_BYTES].decode("utf-8-sig", errors="ignore")


def lines_of(content: bytes) -> Iterator[str]:
    """The lines of a UTF-8 file, with their ends."""
    return io.TextIOWrapper(io.BytesIO(content.replace(b"\r\r\n", b"\n")), "utf-8-sig", newline="")


def _sample(text: str) -> list[str]:
    return [line for line in text[:30_000].splitlines()[:SAMPLE_LINES] if line.strip()]


def _widths(sample: list[str], separator: str) -> Counter[int]:
    return Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))


def _separator(sample: list[str]) -> str:
    """The one that gives most rows the same, large, number of cells. Spaces only if no other does."""

    def regular_cells(separator: str) -> int:
        widths = _widths(sample, separator)
        return max((width * rows for width, rows in widths.items() if width > 1), default=0)

    present = [mark for mark in SEPARATORS if sum(mark in line for line in sample) > len(sample) / 4]
    return present[0] if len(present) == 1 else max(present, key=regular_cells, default=" ")


def looks_like_a_table(text: str) -> bool:
    """Whether many lines have the same number of cells, unlike a script, a manual or a program's log."""
    sample = _sample(text)
    separator = _separator(sample)
    widths = _widths(sample, separator)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    is_log = separator == "\t" and bool(
        re.search(r"^[\d.]+ *\t(EXP|DATA|INFO|WARNING) *\t", text[:2000], re.M)
    )
    return width >= 3 and rows >= max(3, len(sample) / 2) and not is_log


def delimited_rows(content: bytes) -> Iterator[list[str]]:
    if b"\t" in content and _has_spaced_numbers(_sample(start_of(content))):
        content = content.replace(b"\t", b" ")
    start = start_of(content)
    stated = re.match(r"sep=([\t;|,])\r?\n", start)  # Excel's hint
    separator = stated[1] if stated else _separator(_sample(start))
    stray_space = re.compile(rf'"(?<!"") +(?=[{separator}\r\n]|$)')  # after a closing quote
    lines = (stray_space.sub('"', line) if '" ' in line else line for line in lines_of(content))
    # Strict, so that an unclosed quote can't swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        head = list(islice(reader, 50))
        if _has_row_names(head):
            head[0].insert(0, "row name")
        elif _has_unnamed_ids(head):
            head[0][0] = "row name"
        yield from chain(head, reader)
    except csv.Error:
        raise UnreadableError(
            f"line {reader.line_num}: the quotes don't pair up; look for a stray quote there or above"
        ) from None


def _has_spaced_numbers(sample: list[str]) -> bool:
    """As in a log that puts spaces between one stage's numbers, and a tab between the stages."""
    numeric = [line for line in sample if re.fullmatch(r"[-\d.\s]+", line)]
    return sum(any(len(cell.split()) >= 3 for cell in line.split("\t")) for line in numeric) > len(sample) / 2


def _has_row_names(head: list[list[str]]) -> bool:
    """R's write.table starts each row with its number, and gives that column no name."""
    if len(head) < 10 or any(len(row) != len(head[0]) + 1 for row in head[1:]):
        return False
    numbers = [row[0] for row in head[1:]]
    counted = all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)
    return counted and any(row[-1].strip() for row in head[1:])


def _has_unnamed_ids(head: list[list[str]]) -> bool:
    """pandas and R's write.csv leave the name of the index empty, though it may hold the participants."""
    if len(head) < 3 or len(head[0]) < 2 or head[0][0] or not all(head[0][1:]):
        return False
    ids = [row[0] for row in head[1:] if len(row) == len(head[0])]
    return len(set(ids)) == len(head) - 1 and all(re.search(r"[^\W\d]", cell) for cell in ids)


def eprime_records(content: bytes) -> list[dict[str, str]]:
    """E-Prime's own text file: a record for each frame, each with the header's subject and session."""
    records: list[dict[str, str]] = []
    for line in lines_of(content):
        name, colon, value = line.strip().partition(":")
        if name.endswith("Start ***"):
            records.append({})
        elif colon and records and name != "Level":
            records[-1][name] = value.strip()
    shared = {name: records[0][name] for name in ("Subject", "Session") if name in records[0]}
    return [shared | record for record in records[1:]]


def psiturk_records(content: bytes) -> Iterator[dict[str, Any]]:
    """psiTurk's trialdata.csv has an id, a row number, a time, and all else as JSON."""
    for number, row in enumerate(delimited_rows(content), 1):
        try:
            record = json.loads(row[-1]) if row else None
        except json.JSONDecodeError:
            raise UnreadableError(f"row {number}: its last cell isn't JSON, as psiTurk's are") from None
        if isinstance(record, dict):
            yield {"uniqueid": row[0]} | record
