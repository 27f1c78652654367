"""Matches the ids of the trials with those of a table, and suggests pairs among the rest."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from mfwm.arrays import Ints
from mfwm.reading.cells import fold, folded

WORD_BEFORE = r"(?:sub(?:j|ject)?|participant|ppt?|id|s|p)?[-_ ]?"
BEFORE_CORE = re.compile(r"^[\D0]*(?=.)")
ALIKE = 0.75  # difflib's ratio, which one wrong letter in four still reaches
LONGEST_COUNTER = 4  # digits; such numbers count people, so 101 is no misspelling of 102
LOOK_ALIKES = str.maketrans("oil", "011")


def compared(ids: Iterable[str]) -> pd.Index:
    """Ids as they are compared. Letter case doesn't count, nor whether é is one character or two."""
    return folded(ids).str.normalize("NFC")


def matching_rows(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Each wanted id's position among the known ones, or -1.

    Spreadsheets drop leading zeros, and file names add "sub-". Both are overlooked if no two ids merge, and
    so is any other word that one side has before all its numbers where the other has none.
    """
    best = np.full(len(wanted), -1)
    sides = compared(known), compared(wanted)
    starts = ["^$", "^0+(?=.)", rf"^{WORD_BEFORE}0*(?=.)", rf"^{WORD_BEFORE}{WORD_BEFORE}0*(?=.)"]
    before = [set(ids.str.rstrip("0123456789")) for ids in sides]
    if {""} in before and all(len(words) == 1 for words in before):
        starts.append(r"^\D*0*(?=.)")
    for start in starts:
        have, want = (ids.str.replace(start, "", regex=True) for ids in sides)
        if have.is_unique and want.nunique() == sides[1].nunique():
            found = have.get_indexer(want)
            best = found if (found >= 0).sum() > (best >= 0).sum() else best
    return best


def cores(ids: Iterable[str]) -> set[str]:
    """The ids without all that may stand before them. Ids that match have the same core."""
    return {BEFORE_CORE.sub("", unicodedata.normalize("NFC", fold(name))) for name in ids}


def _bare(name: str) -> str:
    """Without accents, punctuation and leading zeros."""
    letters = re.sub(r"(?<![0-9])0+(?=[0-9])", "", unicodedata.normalize("NFKD", name.casefold()))
    return "".join(filter(str.isalnum, letters))


def _counter(name: str) -> str:
    """The short number that ends an id, if it has no other digits."""
    found = re.fullmatch(rf"\D*([0-9]{{1,{LONGEST_COUNTER}}})", _bare(name))
    return found[1] if found else ""


def _likeliest(name: str, spare: Sequence[str]) -> str | None:
    def as_it_looks(text: str) -> str:
        return _bare(text.casefold().translate(LOOK_ALIKES))

    if len(same := [other for other in spare if as_it_looks(other) == as_it_looks(name)]) == 1:
        return same[0]
    number = _counter(name)
    possible = {_bare(other): other for other in spare if not number or _counter(other) in ("", number)}
    if close := get_close_matches(_bare(name), possible, 1, ALIKE):
        return possible[close[0]]
    same_number = [other for other in possible.values() if number and _counter(other) == number]
    return same_number[0] if len(same_number) == 1 else None


def suggestions(lacking: Sequence[str], spare: Sequence[str]) -> dict[str, str]:
    """For ids that lack a row, the spare id that looks like each, unless two would claim it."""
    found = {name: other for name in lacking if (other := _likeliest(name, spare))}
    claims = Counter(found.values())
    return {name: other for name, other in found.items() if claims[other] == 1}
