"""Numbers that look like a code for an unknown value, such as an age of -999."""

import re
from collections.abc import Container

import numpy as np

from mfwm.arrays import Floats
from mfwm.errors import listed
from mfwm.reading.questions import NeedsDecision, Option, Question

USUAL = (99, 999, 9999, 99999)
# SPSS users' further codes, as for "refused". They are everyday values too, so they must lie further out.
OCCASIONAL = (9, 66, 77, 88, 97, 98, 666, 777, 888, 997, 998, 7777, 8888, 9998)
CODES = [-1, *(sign * code for code in (*USUAL, *OCCASIONAL) for sign in (1, -1))]
USUAL_GAP, OCCASIONAL_GAP = 0.5, 2  # from the other values, in units of their range
LONGEST_SIGNED_SCALE = 5  # values; on a scale as short as this, -1 may well be the step below 0


def suspects(numbers: Floats) -> list[str]:
    """The usual codes that stand apart from the other values."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    is_code = np.isin(distinct, CODES)
    others = distinct[~is_code]
    if len(others) < 2:
        return []
    return [f"{code:.0f}" for code in distinct[is_code] if _stands_apart(code, others)]


def _stands_apart(code: float, others: Floats) -> bool:
    lowest, highest = others.min(), others.max()
    if code < 0 <= lowest:
        return code != -1 or lowest > 0 or len(others) > LONGEST_SIGNED_SCALE
    gap = lowest - code if code < 0 else code - highest
    return gap > (USUAL_GAP if abs(code) in USUAL else OCCASIONAL_GAP) * (highest - lowest)


def described(doubts: dict[str, list[str]]) -> str:
    return listed(f"{' and '.join(codes)} in {name}" for name, codes in doubts.items())


def decision(doubts: dict[str, list[str]]) -> NeedsDecision:
    """One question for all covariates. Its key names them, so that an answer never settles a later doubt."""

    def marked(unknown: Container[str]) -> dict[str, object]:
        return {
            "covariates": {
                name: {"unknown" if name in unknown else "real": codes} for name, codes in doubts.items()
            }
        }

    key = re.sub(r"\W+", "-", " ".join(["codes", *list(doubts)[:3]])).strip("-")
    text = f"Some values lie apart from the rest, and look like codes: {described(doubts)}. What are they?"
    options = [
        Option("Codes for an unknown value", changes=marked(doubts)),
        Option("Real values", changes=marked([])),
        *(
            Option(f"Codes in {name}, and real values elsewhere", changes=marked([name]))
            for name in doubts
            if len(doubts) > 1
        ),
        *(
            Option(f"Real values in {name}, and codes elsewhere", changes=marked(doubts.keys() - {name}))
            for name in doubts
            if len(doubts) > 2
        ),
    ]
    return NeedsDecision(
        Question(key, text, options),
        "List each as unknown or as real in a layout, as in unknown = [-999] under [covariates.age].",
    )
