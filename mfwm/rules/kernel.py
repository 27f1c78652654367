"""Writes a rule as C++ that gives the log likelihood and its gradient, for many participants at a time.

The traced steps are printed as they are. SymPy differentiates each, and the chain rule joins them from the
last trial to the first. stan/kernel.hpp holds all that doesn't depend on the rule.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy
from sympy.printing.str import StrPrinter

from mfwm.errors import InputError
from mfwm.rules.rule import Rule
from mfwm.rules.tracing import Flag, TracedTrial, Where, traced

Symbols = set[sympy.Symbol]


@dataclass(frozen=True)
class Kernel:
    source: str
    # What it reads of each trial: a word with these flags' bits after `scored`, then a word for each number.
    flags: list[str]
    numbers: list[str]


class _Printer(StrPrinter):
    """Single precision, with the functions of stan/kernel.hpp."""

    def _print_Float(self, number: sympy.Expr) -> str:
        return f"{float(number)!r}f"

    _print_Integer = _print_Rational = _print_Half = _print_Zero = _print_Exp1 = _print_Float

    def _print_Pow(self, power: sympy.Pow, rational: bool = False) -> str:
        base, exponent = self._print(power.base), power.exp
        if not (exponent.is_Integer and abs(exponent) <= 4):
            return f"pow(all({base}), all({self._print(exponent)}))"
        product = " * ".join([f"({base})"] * abs(int(exponent)))
        return f"({product})" if exponent > 0 else f"(1 / ({product}))"

    def _print_log(self, logarithm: sympy.log) -> str:
        return f"log(all({self._print(logarithm.args[0])}))"

    def _print_Where(self, where: Where) -> str:
        flag, yes, no = map(self._print, where.args)
        return f"({flag} ? all({yes}) : all({no}))"

    def _print_Compare(self, comparison: sympy.Expr) -> str:
        a, operator, b = comparison.args
        if isinstance(a, Flag):
            return f"({a} {operator} {b})"
        return f"(all({self._print(a)}) {operator} all({self._print(b)}))"


_code = _Printer().doprint


def _slope(symbol: sympy.Symbol) -> sympy.Symbol:
    """How the log likelihood changes with the symbol."""
    return sympy.Symbol(f"d_{symbol}")


def _times(slope: sympy.Expr, derivative: sympy.Expr) -> sympy.Expr:
    """Multiplies inside a Where, so that picking a cell costs a mask and no product."""
    if isinstance(derivative, Where):
        flag, yes, no = derivative.args
        return Where(flag, _times(slope, yes), _times(slope, no))
    return slope * derivative


def _total(terms: list[sympy.Expr]) -> str:
    """Terms that hang on the same flag share one Where."""
    plain = [term for term in terms if not isinstance(term, Where)]
    masked: dict[Flag, list[Where]] = defaultdict(list)
    for term in terms:
        if isinstance(term, Where):
            masked[term.args[0]].append(term)
    for flag, wheres in masked.items():
        plain.append(Where(flag, sum(each.args[1] for each in wheres), sum(each.args[2] for each in wheres)))
    return _code(sympy.Add(*plain))


def _downstream(trial: TracedTrial, sources: Iterable[sympy.Symbol], through_cells: bool = False) -> Symbols:
    """The sources, and every step that depends on one."""
    found, size = set(sources), -1
    while len(found) > size:
        size = len(found)
        for name, expression in trial.steps.items():
            if expression.free_symbols & found:
                found.add(name)
        if through_cells:
            found |= {cell.before for cell in trial.cells if cell.after in found}
    return found


def _declared(symbols: Iterable[sympy.Symbol], values: Iterable[str]) -> list[str]:
    return [
        f"const Bits {symbol} = {value};"
        if isinstance(symbol, Flag)
        else f"const Real {symbol} = all({value});"
        for symbol, value in zip(symbols, values, strict=True)
    ]


class _Writer:
    def __init__(self, trial: TracedTrial) -> None:
        self.trial, self.needed = trial, trial.needed_for(trial.logits)
        self.steps = [name for name in trial.steps if name in self.needed]
        self.cells = [cell for cell in trial.cells if cell.before in self.needed]
        self.fields = {name: symbol for name, symbol in trial.fields.items() if symbol in self.needed}
        self.flags = [name for name, symbol in self.fields.items() if isinstance(symbol, Flag)]
        self.numbers = [name for name in self.fields if name not in self.flags]
        self.learnt = _downstream(trial, [cell.before for cell in self.cells]) & self.needed
        self.changing = _downstream(trial, trial.fields.values()) | self.learnt  # from trial to trial
        moved = _downstream(trial, trial.parameters.values(), through_cells=True) & self.needed
        self.differentiable = {symbol for symbol in moved if not isinstance(symbol, Flag)}

    def forward(self, steps: Iterable[sympy.Symbol]) -> list[str]:
        steps = list(steps)
        return _declared(steps, (_code(self.trial.steps[name]) for name in steps))

    def reading(self) -> list[str]:
        values = [f"flag(words, {bit + 1})" for bit in range(len(self.flags))]
        values += [f"number(words, {word + 1})" for word in range(len(self.numbers))]
        return _declared([self.fields[name] for name in [*self.flags, *self.numbers]], values)

    def backward(self, steps: list[sympy.Symbol], slopes: dict[sympy.Symbol, list[sympy.Expr]]) -> list[str]:
        """Hands each step's slope on to what the step was made from, adding to `slopes`."""
        lines = []
        for name in reversed(steps):
            if name in self.differentiable and slopes[name]:
                lines += _declared([_slope(name)], [_total(slopes[name])])
                expression = self.trial.steps[name]
                for source in sorted(expression.free_symbols & self.differentiable, key=str):
                    slopes[source].append(_times(_slope(name), expression.diff(source)))
        return lines

    def parts(self) -> dict[str, list[str]]:
        """The lines that stan/kernel.hpp leaves open, under its names for them."""
        parameters = list(self.trial.parameters.values())
        once = [name for name in self.steps if name not in self.changing]
        each_trial = [name for name in self.steps if name in self.changing]

        slopes: dict[sympy.Symbol, list[sympy.Expr]] = defaultdict(list)
        for cell in self.cells:
            if cell.before in self.differentiable:
                slopes[cell.after].append(_slope(cell.before))
        for stage, logit in enumerate(self.trial.logits):
            slopes[logit].append(sympy.Symbol(f"step.logit[{stage}]"))
        back = self.backward(each_trial, slopes)
        carried = [cell.before for cell in self.cells if cell.before in self.differentiable]
        summed = [name for name in [*parameters, *once] if name in self.differentiable and slopes[name]]
        back += [f"sum_{name} += {_total(slopes[name])};" for name in summed]
        back += [f"const Real next_{name} = all({_total(slopes[name])});" for name in carried]
        back += [f"{_slope(name)} = next_{name};" for name in carried]

        # The way back reads learnt values from a tape, and works the trial's own facts out again.
        used = set().union(*(term.free_symbols for terms in slopes.values() for term in terms))
        taped = sorted(used & self.learnt, key=str)
        again = self.forward(name for name in each_trial if name not in self.learnt)

        slopes = defaultdict(list, {name: [sympy.Symbol(f"sum_{name}")] for name in summed})
        last = self.backward(once, slopes)
        last += [f"gradient[{k}] = all({_total(slopes[name])});" for k, name in enumerate(parameters)]
        return {
            "TAPE": [f"{'Bits' if isinstance(name, Flag) else 'Real'} {name};" for name in taped],
            "START": [
                *_declared(parameters, (f"parameters[{k}]" for k in range(len(parameters)))),
                *self.forward(once),
                *(f"Real {cell.before} = all({_code(sympy.Float(cell.start))});" for cell in self.cells),
                *(f"Real {_slope(name)}{{}};" for name in carried),
                *(f"Real sum_{name}{{}};" for name in summed),
            ],
            "LEARN": [
                *self.reading(),
                *self.forward(each_trial),
                *(f"step.{name} = {name};" for name in taped),
                *(f"step.logit[{k}] = all({_code(logit)});" for k, logit in enumerate(self.trial.logits)),
                *(f"const Real next_{cell.before} = all({_code(cell.after)});" for cell in self.cells),
                *(f"{cell.before} = next_{cell.before};" for cell in self.cells),
            ],
            "UNLEARN": [
                *self.reading(),
                *again,
                *_declared(taped, (f"step.{name}" for name in taped)),
                *back,
            ],
            "FINISH": last,
        }


@lru_cache(maxsize=64)
def kernel(
    rule: type[Rule], states: int, second_choice: bool, forced: bool, order: tuple[str, ...]
) -> Kernel:
    """`states` counts those that the rule tells apart. Parameters come in `order`, on their links' scales."""
    trial = traced(rule, states, second_choice, forced)
    writer = _Writer(replace(trial, parameters={name: trial.parameters[name] for name in order}))
    for name, symbol in trial.parameters.items():
        if symbol not in writer.needed:
            raise InputError(
                f"The parameter {name} of {rule.name} bears on no choice here, so it can't be estimated."
            )
    sizes = {"PARAMETERS": len(order), "STAGES": len(trial.logits), "WORDS": 1 + len(writer.numbers)}
    lines = [f"#define {name} {size}" for name, size in sizes.items()]
    lines += [" \\\n  ".join([f"#define {name}", *part]) for name, part in writer.parts().items()]
    return Kernel(
        "\n".join([*lines, '#include "kernel.hpp"', '#include "pieces.hpp"\n']), writer.flags, writer.numbers
    )
