"""Formulas such as `group * medication + age`. They can come from a study file, so they are never run.

formulaic only parses. It is given no operators but +, -, * and :, and anything that isn't a name is refused.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

from mfwm.errors import InputError

MAX_TERMS = 40
MAX_LENGTH = 4_000
PLAIN_NAME = r"[^\W\d][\w.]*"
NAME = re.compile(rf"`((?:[^`]|``)+)`|({PLAIN_NAME})")

Terms = tuple[tuple[str, ...], ...]  # each is a covariate's name, or the names in an interaction


def quoted(name: str) -> str:
    """A column's name as it is written in a formula. A backtick in it is doubled."""
    return name if re.fullmatch(PLAIN_NAME, name) else "`" + name.replace("`", "``") + "`"


def written(terms: Iterable[Iterable[str]]) -> str:
    return " + ".join(":".join(map(quoted, term)) for term in terms)


def _limited(expand: Callable[..., Any]) -> Callable[..., Any]:
    """Each * can double the terms, so they are counted at every step."""

    def expand_and_count(*operands: Any) -> Any:
        terms = expand(*operands)
        if len(terms) > MAX_TERMS:
            raise InputError(f"The covariates make more than {MAX_TERMS} terms. Use fewer interactions.")
        return terms

    return expand_and_count


@cache
def _parser() -> Any:
    # Imported here because it takes a quarter of a second, and most analyses have no formula.
    from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
    from formulaic.parser.types import Operator

    usual = [one for one in DefaultOperatorResolver().operators if one.symbol in "+-*:" and one.arity == 2]

    class FourOperators(DefaultOperatorResolver):
        @property
        def operators(self) -> list[Operator]:
            return [
                Operator(
                    one.symbol,
                    arity=2,
                    precedence=one.precedence,
                    associativity="left",
                    to_terms=_limited(one.to_terms),
                )
                for one in usual
            ]

    return DefaultFormulaParser(operator_resolver=FourOperators(), include_intercept=False)


@lru_cache(maxsize=256)
def parse(formula: str) -> Terms:
    """Main effects come first, and the names within a term are in their order of first mention."""
    if not formula.strip():
        return ()
    from formulaic.errors import FormulaicError

    mentioned: dict[str, int] = {}

    def placeholder(found: re.Match[str]) -> str:
        name = found[2] or found[1].replace("``", "`")
        return f" x{mentioned.setdefault(name, len(mentioned))} "

    unreadable = InputError(
        f"The covariates {formula[:200]!r} can't be read. Join column names with +, and use * for an "
        "interaction, as in: group * medication + age. Put a name that has spaces or signs between "
        "backticks, as in `IQ score`. Functions such as log() can't be used: add a column instead."
    )
    # The parser never sees a user's name, only placeholders, operators and brackets.
    plain = NAME.sub(placeholder, formula[:MAX_LENGTH])
    if len(formula) > MAX_LENGTH or not re.fullmatch(r"(?: x\d+ |[\s+*:()-])*", plain):
        raise unreadable
    try:
        terms = [sorted(int(name.expr[1:]) for name in term.factors) for term in _parser().get_terms(plain)]
    except (FormulaicError, RecursionError):
        raise unreadable from None
    names = list(mentioned)
    return tuple(tuple(names[number] for number in term) for term in sorted(terms, key=len))
