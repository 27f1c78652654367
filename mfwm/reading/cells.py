"""A column of text cells that knows where each came from, and the ways to read one.

Work is done on the distinct values, so it costs little however many rows there are.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NoReturn, Self

import numpy as np
import pandas as pd
import regex

from mfwm.arrays import Bools, Floats, Ints
from mfwm.errors import InputError, listed
from mfwm.reading import thousands

NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "<na>", "."]

A_NUMBER = r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?"
ASCII = str.maketrans("０１２３４５６７８９．－−–", "0123456789.---")  # as other keyboards type numbers
PATTERN_SECONDS = 2  # of processor time, for one pattern on all its values
WHOLE = regex.compile(r"\+?(-?[0-9]+)(?:[.,]0+)?")


@lru_cache(maxsize=1 << 16)
def plain_value(value: str) -> str:
    """One spelling of a whole number: 1.0 and 1,0 are 1."""
    typed = value.translate(ASCII)
    whole = WHOLE.fullmatch(typed)
    return whole[1] if whole else value


def plain(values: pd.Index) -> pd.Index:
    return pd.Index([plain_value(value) for value in values.tolist()], dtype=str)


def fold(value: str) -> str:
    """A value as it is compared."""
    return plain_value(value.strip()).lower()


def folded(values: Iterable[str]) -> pd.Index:
    return pd.Index([fold(value) for value in _listed(values)], dtype=str)


def _listed(values: Iterable[str]) -> Iterable[str]:
    return values.tolist() if isinstance(values, pd.Index) else values


def _as_numbers(values: pd.Index) -> tuple[pd.Index, Bools]:
    """The values in ASCII, and which of them are numbers."""
    text = values if values.str.isascii().all() else values.str.translate(ASCII)
    return text, np.asarray(text.str.fullmatch(f"(?:{A_NUMBER}|{thousands.PLAINLY_GROUPED})"))


@dataclass(frozen=True)
class Origin:
    files: Sequence[str]
    file: Ints  # (cells,) into `files`
    row: Ints  # (cells,) as a spreadsheet numbers it

    def take(self, index: Ints | Bools) -> Self:
        return replace(self, file=self.file[index], row=self.row[index])

    def place(self, at: int) -> str:
        return f"{self.files[self.file[at]]}, row {self.row[at]}"


@dataclass(frozen=True)
class Cells:
    values: pd.Index  # distinct
    code: Ints  # (cells,) into `values`
    origin: Origin
    source: str  # for messages: column 'reward'

    def __getitem__(self, at: int) -> str:
        return self.values[self.code[at]]

    def map(self, change: Callable[[pd.Index], Iterable[str]]) -> Self:
        recode, values = pd.Index(change(self.values), dtype=str).factorize()
        return replace(self, values=pd.Index(values), code=recode[self.code])

    def take(self, index: Ints | Bools) -> Self:
        return replace(self, code=self.code[index], origin=self.origin.take(index))

    def blanked(self, where: Bools) -> Self:
        if not where.any():
            return self
        is_blank = np.asarray(self.values == "")
        if is_blank.any():
            return replace(self, code=np.where(where, is_blank.argmax(), self.code))
        values = self.values.append(pd.Index([""], dtype=str))
        return replace(self, values=values, code=np.where(where, len(self.values), self.code))

    @property
    def blank(self) -> Bools:
        return np.asarray(self.values == "")[self.code]

    def counts(self) -> pd.Series:
        """How often each value that isn't empty occurs, the commonest first."""
        counts = pd.Series(np.bincount(self.code, minlength=len(self.values)), self.values)
        return counts[(counts > 0) & (counts.index != "")].sort_values(ascending=False, kind="stable")

    def among(self, values: Iterable[str]) -> Bools:
        wanted = {fold(value) for value in _listed(values)}
        if len(self.values) > 500 and not any(WHOLE.fullmatch(value) for value in wanted):
            return self.values.str.lower().isin(wanted)[self.code]  # no spelling of a number matters
        return np.array([fold(value) in wanted for value in self.values.tolist()], bool)[self.code]

    def like(self, patterns: Sequence[str]) -> Bools:
        """As `among`, with the wildcards * and ?, which never match an empty cell."""
        wild = [pattern for pattern in folded(patterns) if "*" in pattern or "?" in pattern]
        fits = [
            bool(value) and any(fnmatchcase(value, pattern) for pattern in wild)
            for value in folded(self.values)
        ]
        return self.among(patterns) | np.array(fits, bool)[self.code]

    def fail(self, at: int, cause: str) -> NoReturn:
        value = repr(self[at][:60]) if self[at] else "an empty cell"
        raise InputError(f"{self.origin.place(at)}, {self.source}: {value} {cause}")

    def reject(self, wrong: Bools, cause: str) -> None:
        if wrong.any():
            more = f" ({wrong.sum():,} rows are like this.)" if wrong.sum() > 1 else ""
            self.fail(int(wrong.argmax()), cause + more)

    def extract(self, pattern: str) -> Self:
        expression = regex.compile(pattern, regex.IGNORECASE)
        deadline = time.process_time() + PATTERN_SECONDS
        try:
            found = [
                expression.search(value, timeout=max(deadline - time.process_time(), 0))
                for value in self.values
            ]
        except TimeoutError:
            raise InputError(
                f"The layout's pattern {pattern} takes too long on the {self.source}. The usual cause is a "
                "repeat inside a repeat, such as (\\w+\\s?)+. Write it with one repeat."
            ) from None
        unmatched = np.array([match is None for match in found], bool)[self.code] & ~self.blank
        self.reject(unmatched, f"doesn't fit the layout's pattern {pattern}. Change the name or the pattern.")
        return self.map(
            lambda _: [(match[min(1, expression.groups)] or "") if match else "" for match in found]
        )

    def relabelled(self, labels: dict[str, str]) -> Self:
        known = dict(zip(folded(labels), labels.values(), strict=True))
        self.reject(
            ~self.among(labels) & ~self.blank, f"has no label in the layout, which knows {listed(labels)}."
        )
        return self.map(lambda values: [known.get(value, "") for value in folded(values)])

    def unescaped(self) -> Self:
        """Without the apostrophe with which our own downloads keep a formula as text."""
        return self.map(lambda values: values.str.replace(r"^'([=+@-])", r"\1", regex=True))

    def one_spelling(self) -> Self:
        """Left, LEFT and left become whichever is commonest."""
        cells = self.map(plain)
        spellings = cells.counts().index[::-1]

        def compared(values: pd.Index) -> pd.Index:
            return values.str.normalize("NFC").str.lower()  # é may be one character or two

        commonest = dict(zip(compared(spellings), spellings, strict=True))
        return cells.map(lambda values: [commonest.get(value, "") for value in compared(values)])

    @property
    def numeric(self) -> Bools:
        return _as_numbers(self.values)[1][self.code]

    def numbers(self) -> Floats:
        """NaN where empty. The column's own values show what its points and commas are."""
        text, numeric = _as_numbers(self.values)
        text, in_doubt = thousands.with_decimal_points(text.where(numeric, ""))
        self.reject(
            in_doubt[self.code],
            "could have a decimal mark or a thousands separator. Save the column without separators.",
        )
        self.reject(~numeric[self.code] & ~self.blank, "is not a number.")
        numbers = text.where(numeric).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)[self.code]
        self.reject(np.isinf(numbers), "is too large a number.")
        return numbers

    def flags(self, yes: Sequence[str], no: Sequence[str], advice: str) -> Floats:
        """1, 0, and NaN where empty. As a no, "*" is every other value."""
        is_yes = self.among(yes)
        is_no = self.among(no) | (~self.blank if "*" in no else False)
        self.reject(~is_yes & ~is_no & ~self.blank, f"is neither {yes[0]} nor {no[0]}. {advice}")
        return np.select([is_yes, is_no], [1.0, 0.0], np.nan)

    def categorical(self, order: Iterable[str] | None = None) -> "pd.Categorical[str]":
        """Empty cells become missing. Categories come in `order`, or else as they first appear."""
        seen = self.values[pd.unique(self.code)] if order is None else pd.Index(list(order), dtype=str)
        categories = seen[seen != ""].unique()
        return pd.Categorical.from_codes(categories.get_indexer(self.values)[self.code], categories)
