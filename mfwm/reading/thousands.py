"""Tells thousands separators from decimal marks: 1.250 and 1,250 may each be 1250 or 1.25."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mfwm.arrays import Bools

LEAD = r"[-+]?[1-9][0-9]{0,2}"
SPACES = "[ '’\u00a0\u202f]"
# Numbers that can be read in only one way: 1,250.5 and 1.250.000 and 1 250.
COMMAS = rf"{LEAD}(?:(?:,[0-9]{{3}})+\.[0-9]+|(?:,[0-9]{{3}}){{2,}})"
POINTS = rf"{LEAD}(?:(?:\.[0-9]{{3}})+,[0-9]+|(?:\.[0-9]{{3}}){{2,}})"
PLAINLY_GROUPED = rf"{COMMAS}|{POINTS}|{LEAD}(?:{SPACES}[0-9]{{3}})+(?:[.,][0-9]+)?"
HUNDREDS = r"[1-9][0-9]{2,}(?:[.,]0)?"
CODES = r"9+[789]|7{3,}|8{3,}"  # for no answer, so they say nothing of a column's size
ENOUGH_HUNDREDS = 3  # one or two large whole numbers among 1.250 and 2.400 might be slips


def _either_way(mark: str) -> str:
    return rf"{LEAD}[{mark}][0-9]{{3}}"


def with_decimal_points(numbers: pd.Index) -> tuple[pd.Index, Bools]:
    """One column's distinct numbers with no separators, and which of them could be read either way.

    A mark with three digits after it separates thousands if the column has a number such as 1,250.5, or
    if it has whole numbers in the hundreds, beside which 1.250 would be far too small.
    """
    text = numbers.str.replace(SPACES, "", regex=True)
    in_doubt = np.zeros(len(text), bool)

    def like(pattern: str) -> Bools:
        return np.asarray(numbers.str.fullmatch(f"(?:{pattern})"))

    for mark, plain in ((",", COMMAS), (".", POINTS)):
        if not numbers.str.contains(mark, regex=False).any():
            continue
        certain, grouped = like(plain), like(_either_way(mark))
        small = like(rf"[-+]?[0-9]{{0,2}}[{mark}][0-9]*[1-9][0-9]*")  # under 100, if the mark is decimal
        if grouped.any() and not (small & ~grouped).any():
            # 83.333 beside 100 is a percentage, but 1.250 beside 950 is hardly a decimal.
            far_smaller = like(r"[-+]?[1-9]\.[0-9]{3}") if mark == "." else small
            hundreds = np.sum(like(HUNDREDS) & ~like(CODES)) if far_smaller[grouped].mean() > 0.5 else 0
            has_decimals = (like(rf"[-+]?[0-9]+[{mark}][0-9]+") & ~grouped).any()
            if certain.any() or hundreds >= ENOUGH_HUNDREDS:
                certain = certain | grouped
            elif hundreds or (mark == "," and not has_decimals):
                in_doubt |= grouped
        text = text.where(~certain, text.str.replace(mark, "", regex=False))
    return text.str.replace(",", ".", regex=False), in_doubt


def _count(column: pa.ChunkedArray, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(column, rf"^\s*(?:{pattern})\s*$")).as_py() or 0


def _lists_stimuli(column: pa.ChunkedArray, grouped: int) -> bool:
    """A few values such as 101,102 that come again and again, with no plain number beside them."""
    return not _count(column, "[-+]?[0-9]+") and 4 * pc.count_distinct(column).as_py() < grouped


def removed_by_the_files_decimal_mark(columns: tuple[pa.ChunkedArray, ...]) -> tuple[pa.ChunkedArray, ...]:
    """Where a file's decimal mark is plainly one of the two, the other one separates thousands."""

    def marked(mark: str) -> list[int]:
        return [_count(column, rf"[-+]?[0-9]*[{mark}][0-9]+") for column in columns]

    if not any(commas := marked(",")):
        return columns
    counts = {",": commas, ".": marked(".")}
    grouped = {mark: [_count(column, _either_way(mark)) for column in columns] for mark in counts}
    separators = [mark for mark in counts if counts[mark] == grouped[mark]]
    if len(separators) != 1:
        return columns
    mark = separators[0]
    if mark == "." and not any(_count(column, "-?0,[0-9]{2,}") for column in columns):
        return columns  # 1,2 may be a list of stimuli
    pattern = rf"^\s*({LEAD})[{mark}]([0-9]{{3}})\s*$"
    return tuple(
        pc.replace_substring_regex(column, pattern, r"\1\2")
        if count and not _lists_stimuli(column, count)
        else column
        for column, count in zip(columns, grouped[mark], strict=True)
    )
