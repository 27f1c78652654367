"""Runs a rule once on symbols, which write down each step that it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

import sympy

from mfwm.rules.arithmetic import Number
from mfwm.rules.mistakes import NO_IF, explained
from mfwm.rules.rule import Rule
from mfwm.rules.table import each
from mfwm.rules.trial import FACTS, NUMBERS, Situation, Trial

CERTAIN = 30  # the log odds of a forced choice, whose log probability is then lost in any sum


class Flag(sympy.Symbol):
    """A symbol that is yes or no."""


class Where(sympy.Function):
    """Where(flag, yes, no)."""

    @classmethod
    def eval(cls, flag: Flag, yes: sympy.Expr, no: sympy.Expr) -> sympy.Expr | None:
        return yes if yes == no else None

    def _eval_derivative(self, x: sympy.Symbol) -> sympy.Expr:
        flag, yes, no = self.args
        return Where(flag, yes.diff(x), no.diff(x))


class Compare(sympy.Function):
    """Compare(a, operator, b), which gives a flag. The operator is a symbol named as in C++."""


class Trace:
    """Named steps, each one operation on earlier ones. A step that is taken twice is written once."""

    def __init__(self) -> None:
        self.steps: dict[sympy.Symbol, sympy.Expr] = {}
        self._names: dict[sympy.Expr, sympy.Symbol] = {}

    def step(self, expression: sympy.Expr) -> "Traced":
        if not expression.is_Atom and expression not in self._names:
            kind = Flag if isinstance(expression, Compare) else sympy.Symbol
            self._names[expression] = kind(f"x{len(self.steps)}")
            self.steps[self._names[expression]] = expression
        return Traced(self, self._names.get(expression, expression))

    def number(self, value: Number) -> sympy.Expr:
        if not isinstance(value, Traced):
            return sympy.Integer(value) if float(value).is_integer() else sympy.Float(value)
        return self.step(Where(value.symbol, 1, 0)).symbol if value.is_flag else value.symbol

    def compare(self, a: Number, operator: str, b: Number) -> "Traced":
        both_flags = all(isinstance(side, Traced) and side.is_flag for side in (a, b))
        if both_flags and operator in ("==", "!=", "&", "|"):
            return self.step(Compare(a.symbol, sympy.Symbol(operator), b.symbol))
        if operator in ("&", "|"):
            raise TypeError("& and | join conditions, as in (trial.reward > 0) & trial.common")
        if a.is_flag and operator == "==" and isinstance(b, int) and b in (0, 1):
            return a if b else self.step(Compare(a.symbol, sympy.Symbol("=="), 0))
        return self.step(Compare(self.number(a), sympy.Symbol(operator), self.number(b)))

    def where(self, condition: Number, yes: Number, no: Number) -> Number:
        if not isinstance(condition, Traced):
            return yes if condition else no
        flag = condition if condition.is_flag else condition != 0
        made_by = self.steps.get(flag.symbol)
        if made_by is not None and isinstance(made_by.args[0], Flag) and made_by.args[2] == 0:  # "not"
            return self.step(Where(made_by.args[0], self.number(no), self.number(yes)))
        return self.step(Where(flag.symbol, self.number(yes), self.number(no)))

    def pick(self, index: Number, *options: Number) -> Number:
        """Past two options, a sum of masked ones, whose slopes merge with those of writing to the cell."""
        if len(options) <= 2:
            return self.where(index == 0, options[0], options[-1])
        return sum(self.where(index == number, option, 0) for number, option in enumerate(options))

    def maximum(self, a: Number, b: Number) -> Number:
        return self.where(b > a, b, a)

    def exp(self, x: Number) -> "Traced":
        return self.step(sympy.exp(self.number(x)))

    def log(self, x: Number) -> "Traced":
        return self.step(sympy.log(self.number(x)))


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[["Traced", Number], "Traced"]:
    return lambda a, b: a.tracer.step(operation(a.tracer.number(a), a.tracer.number(b)))


def _comparison(operator: str) -> Any:
    return lambda a, b: a.tracer.compare(a, operator, b)


class Traced:
    """Stands where a rule expects an array."""

    __array_ufunc__ = None  # NumPy must refuse it, not guess

    def __init__(self, trace: Trace, symbol: sympy.Expr) -> None:
        self.tracer, self.symbol, self.is_flag = trace, symbol, isinstance(symbol, Flag)

    __add__ = __radd__ = _arithmetic(lambda a, b: a + b)
    __mul__ = __rmul__ = _arithmetic(lambda a, b: a * b)
    __sub__ = _arithmetic(lambda a, b: a - b)
    __rsub__ = _arithmetic(lambda a, b: b - a)
    __truediv__ = _arithmetic(lambda a, b: a / b)
    __rtruediv__ = _arithmetic(lambda a, b: b / a)
    __pow__ = _arithmetic(lambda a, b: a**b)
    __rpow__ = _arithmetic(lambda a, b: b**a)
    __eq__, __ne__, __and__, __or__ = map(_comparison, ["==", "!=", "&", "|"])
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ["<", "<=", ">", ">="])

    def __neg__(self) -> "Traced":
        return self * -1

    def __abs__(self) -> "Traced":
        return self.tracer.maximum(self, -self)

    def __bool__(self) -> NoReturn:
        raise TypeError(NO_IF)

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(
            "a rule can't use NumPy's functions. Import where, maximum, exp or log from mfwm.rules"
        )


@dataclass(frozen=True)
class Cell:
    before: sympy.Symbol
    start: float
    after: sympy.Expr


@dataclass(frozen=True)
class TracedTrial:
    """One trial of a rule, as a formula."""

    steps: dict[sympy.Symbol, sympy.Expr]
    parameters: dict[str, sympy.Symbol]  # on their links' scales
    fields: dict[str, sympy.Symbol]  # of Trial
    cells: list[Cell]
    logits: list[sympy.Expr]  # of the choices that were made

    def needed_for(self, results: list[sympy.Expr]) -> set[sympy.Symbol]:
        """Every symbol that the results depend on, in this trial or through the cells in an earlier one."""
        made_from = {**self.steps, **{cell.before: cell.after for cell in self.cells}}
        needed: set[sympy.Symbol] = set()
        new = set().union(*(result.free_symbols for result in results))
        while new:
            needed |= new
            new = set().union(*(made_from[each].free_symbols for each in new if each in made_from)) - needed
        return needed


@lru_cache(maxsize=64)
def traced(rule: type[Rule], states: int, second_choice: bool, forced: bool = False) -> TracedTrial:
    trace = Trace()
    declared = rule.parameters_for(second_choice)
    parameters = {name: sympy.Symbol(f"p{number}") for number, name in enumerate(declared)}
    effects = len({shift.effect for shift in rule.shifts})
    facts = {name: (sympy.Symbol if name in NUMBERS else Flag)(f"trial_{name}") for name in FACTS}
    codes = [sympy.Symbol(f"trial_moderator{number}") for number in range(effects)]
    told: dict[str, Number] = {name: trace.step(symbol) for name, symbol in facts.items()}
    trial = Trial(**told, moderators=tuple(map(trace.step, codes)))
    given = {name: column.symbol for name, column in trial.columns().items()}
    situation = Situation.of(trial)
    starts: list[tuple[sympy.Symbol, float]] = []
    ends: list[sympy.Expr] = []

    def as_symbol(start: float) -> Traced:
        starts.append((sympy.Symbol(f"cell{len(starts)}"), float(start)))
        return trace.step(starts[-1][0])

    with explained(rule.files):
        p = {name: declared[name].link.natural(trace.step(symbol)) for name, symbol in parameters.items()}
        p = dict(rule.on_trial(p, situation))
        learner = rule(states, second_choice)
        tables = learner.tables
        for table in tables:
            table.value = each(as_symbol, table.value)
        choices = [(trial.choice, learner.logit(p, situation))]
        if second_choice:
            choices.append((trial.option, learner.second_logit(p, trial.final)))
        learner.learn(p, trial)
        for table in tables:
            each(lambda value: ends.append(trace.number(value)), table.value)
        logits = [trace.where(made, -logit, logit) for made, logit in choices]
        if forced:
            logits = [
                trace.where(flag, CERTAIN, x)
                for flag, x in zip([trial.forced, trial.second_forced], logits, strict=False)
            ]
    cells = [Cell(before, start, after) for (before, start), after in zip(starts, ends, strict=True)]
    return TracedTrial(trace.steps, parameters, given, cells, list(map(trace.number, logits)))
