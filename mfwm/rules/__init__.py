"""Learning rules, each written once. A rule's file needs only these names; see docs/rules.md."""

from mfwm.rules.arithmetic import exp, log, maximum, minimum, where
from mfwm.rules.finding import adapted, names_for, rule_named
from mfwm.rules.parameters import Parameter, Prior, rate, temperature, weight
from mfwm.rules.rule import Rule
from mfwm.rules.table import Table

__all__ = [
    "Parameter",
    "Prior",
    "Rule",
    "Table",
    "adapted",
    "exp",
    "log",
    "maximum",
    "minimum",
    "names_for",
    "rate",
    "rule_named",
    "temperature",
    "weight",
    "where",
]
