"""Reads a log as a list of events, with no meaning attached yet.

pyControl's formats follow its user guide, "pyControl data", and its data logger (github.com/pyControl).
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from mfwm.arrays import Bools, Floats, Ints
from mfwm.reading import text
from mfwm.reading.cells import A_NUMBER
from mfwm.reading.limits import UnreadableError
from mfwm.reading.nested import as_text

FEWEST_EVENTS = 10
MOST_NUMBERED = 12  # poke_1 to poke_9 are nine events, but trial-1 to trial-300 are one
MOST_COLUMNS = 6  # a wider table has room for a whole trial on each row
RISING = 0.95  # the share of time stamps that don't go back; a clock may start again with each block
NEARLY_EVERY = 0.9
STEADY = 0.02  # a column that changes on fewer of the rows, such as an id, isn't part of the event

NUMBER = r"\d+(?:\.\d+)?"
TIME = r"(?:\d{4}-\d\d-\d\d[ T])?(?P<time>\d\d?:\d\d:\d\d(?:[.,]\d+)?|\d+(?:\.\d+|,\d+(?=[\s;]))?)Z?"
STAMPED = re.compile(rf'[\s\["]*{TIME}[\]\s,;:|"]+(?:- )?(?P<event>[^\W\d].*)')
CODED = re.compile(rf"\s*{TIME}[\s,;]+(?P<event>\d+)\s*$")  # an event may be only a number
PAIR = re.compile(r"(?<![\w#])([^\W\d][\w#]*) ?[:=] ?([^\s,;/|:=]+)(?![^\s,;/|])")
PREAMBLE_PAIR = re.compile(r"([^\W\d][\w #]*?)\s*[:=]\s*(.+?)\s*(?:\s/\s|[;\t]|$)")
TIME_COLUMN = re.compile(r"time|onset|clock|^(t|ms|secs?|seconds)$", re.I)
EVENT_COLUMN = re.compile(r"(event|marker|trigger|message|msg)s?[\W_]*(name|type|code|id|label)?|code", re.I)
PYCONTROL = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:I Experiment name|"
    rb'"?time(?P<between>[\t,;" ]+)type\W+(?:subtype\W+content|name\W+value)"?\s)',
    re.I,
)
# The columns that pyControl's facts about a session become.
PYCONTROL_FACTS = {"subject_id": "subject", "start_date": "session", "start_time": "session"}

Values = list[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Log:
    names: list[str]  # the distinct events, without their name:value pairs
    event: Ints  # (events,) into `names`
    time: Floats  # (events,)
    line: Ints  # (events,) counted from 1
    values: dict[int, Values]  # the name:value pairs of those events that have some
    other_lines: Ints  # those that hold no event
    facts: dict[str, str]  # about the whole session
    unit: Literal["s", "ms"] | None  # if the format says
    beside: dict[str, list[str]]  # a table's steady columns, with a cell for each event

    def where(self, patterns: Iterable[str]) -> Bools:
        """(events,) Which events have one of these names, in which # is any number and * any text."""
        wild = {"#": f"(?:{NUMBER}|#)", "*": ".*"}
        choices = ("".join(wild.get(letter, re.escape(letter)) for letter in name) for name in patterns)
        expression = re.compile("|".join(choices), re.I)
        return np.array([bool(expression.fullmatch(name)) for name in self.names], bool)[self.event]

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(self.event).tolist(), strict=True))


@dataclass
class _Lines:
    """A log while it is being read."""

    unit: Literal["s", "ms"] | None = None
    names: dict[str, int] = field(default_factory=dict)
    events: list[tuple[int, float, int]] = field(default_factory=list)
    values: dict[int, Values] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    beside: dict[str, list[str]] = field(default_factory=dict)

    def add(self, line: int, time: float, name: str, values: Values | None = None) -> None:
        if values:
            self.values[len(self.events)] = values
        self.events.append((self.names.setdefault(name, len(self.names)), time, line))

    def add_text(self, line: int, time: float, message: str, more: Values | None = None) -> None:
        """A line with nothing but pairs is called by its first one, as in "choice:"."""
        values = _json_pairs(message)
        rest = "" if values else message
        if not values and (":" in message or "=" in message):
            values, rest = PAIR.findall(message), PAIR.sub("", message)
        name = " ".join(rest.replace('"', " ").split()).strip(" ,;/|")
        if values and not re.search(r"\w", name):
            name = f"{values[0][0]}:"
        self.add(line, time, name or "(empty)", values + (more or []))

    def log(self, lines: int) -> Log | None:
        if not self.events:
            return None
        event, time, line = np.array(self.events).T
        other = np.setdiff1d(np.arange(lines) + 1, line)
        return Log(
            list(self.names),
            event.astype(int),
            time,
            line.astype(int),
            self.values,
            other,
            self.facts,
            self.unit,
            self.beside,
        )


def _json_pairs(message: str) -> Values:
    with suppress(ValueError):
        if message.startswith("{"):
            return [(name, as_text(value)) for name, value in json.loads(message).items()]
    return []


def _seconds_or_number(stamp: str) -> float:
    """A time of day is in seconds. Any other stamp keeps its own unit."""
    parts = stamp.replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def _are_stamps(times: Sequence[float]) -> bool:
    steps = np.diff(times)
    is_a_count = np.isin(steps, (0, 1)).all()  # of rows or trials
    return len(times) >= FEWEST_EVENTS and bool(np.mean(steps >= 0) >= RISING) and not is_a_count


def is_pycontrol(content: bytes) -> bool:
    return bool(PYCONTROL.match(content))


def from_text(content: bytes) -> Log | None:
    """None unless it is pyControl's, or most lines are a rising time stamp and then an event."""
    if (utf8 := text.as_utf8(content)) is None:
        return None
    if found := PYCONTROL.match(utf8):
        return _pycontrol(utf8, found["between"])
    sample = [line for line in text.start_of(utf8).splitlines()[: text.SAMPLE_LINES] if line.strip()]
    for form in (STAMPED, CODED):
        matches = [match for line in sample if (match := form.match(line))]
        times = [_seconds_or_number(match["time"]) for match in matches]
        if len(matches) >= 0.6 * len(sample) and _are_stamps(times) and not _is_a_table(matches):
            return _stamped_lines(text.lines_of(utf8), form)
    return None


def _is_a_table(matches: list[re.Match[str]]) -> bool:
    """Whether nearly every line has three or more plain cells after its time, as a row of trials has."""
    plain = [PAIR.sub("", match["event"]).strip(" ,;|\t") for match in matches]
    cells = np.array([len(re.split(r"[,;|\t]", line)) for line in plain])
    words = np.bincount([len(line.split()) for line in plain], minlength=4)
    return bool(np.mean(cells >= 3) > NEARLY_EVERY or words[3:].max() > NEARLY_EVERY * len(plain))


def _stamped_lines(lines: Iterable[str], form: re.Pattern[str]) -> Log | None:
    found, number = _Lines(), 0
    for number, line in enumerate(lines, 1):
        if match := form.match(line):
            found.add_text(number, _seconds_or_number(match["time"]), match["event"])
        elif not found.events:
            found.facts |= dict(PREAMBLE_PAIR.findall(line.rstrip()[:1000]))
    return found.log(number)


def _pycontrol(content: bytes, separator: bytes | None) -> Log | None:
    lines = [line.rstrip("\r\n") for line in text.lines_of(content)]
    if separator is None:
        return _pycontrol_txt(lines).log(len(lines))
    rows = [line.split("\t", 3) for line in lines]
    if separator != b"\t":  # a spreadsheet has saved it again, and quoted it
        with suppress(UnreadableError):
            rows = list(text.delimited_rows(content))
    return _pycontrol_tsv(rows).log(len(rows))


def _pycontrol_txt(lines: list[str]) -> _Lines:
    """Before version 2: I has a fact, S and E name the states and events, D is one of those, P is printed."""
    found = _Lines("ms")
    names: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        kind, _, rest = line.strip().partition(" ")
        stamp, _, message = rest.partition(" ")
        if kind == "I":
            name, _, value = rest.partition(":")
            if column := PYCONTROL_FACTS.get("_".join(name.lower().split())):
                found.facts[column] = (
                    value.strip().replace("/", "-") if column == "session" else value.strip()
                )
        elif kind in ("S", "E"):
            names |= {code: name for name, code in re.findall(r"""["']([^"']+)["']: *(\d+)""", rest)}
        elif kind == "D" and stamp.isdecimal() and message:
            found.add(number, float(stamp), names.get(message, message))
        elif kind == "P" and stamp.isdecimal():
            found.add_text(number, float(stamp), message)
    return found


def _pycontrol_tsv(rows: list[list[str]]) -> _Lines:
    """From version 2: a time in seconds, a type, a subtype and the content."""
    found = _Lines("s")
    for number, row in enumerate(rows, 1):
        stamp, kind, subtype, content = (cell.strip() for cell in [*row, "", "", "", ""][:4])
        if not re.fullmatch(A_NUMBER, stamp):
            continue
        time, kind = _seconds_or_number(stamp), kind.lower()
        if kind == "info" and subtype in PYCONTROL_FACTS:
            found.facts[PYCONTROL_FACTS[subtype]] = content
        elif kind in ("state", "event") and (content or subtype):
            found.add(number, time, content or subtype)
        elif kind == "print" or (kind, subtype) == ("variable", "print"):
            found.add_text(number, time, content)
    return found


def from_table(header: list[str], columns: Sequence[pa.ChunkedArray], start: int) -> Log | None:
    """None unless it is a narrow table with a column of rising times and a column of events."""
    times = [name for name in header if TIME_COLUMN.search(name)]
    events = [name for name in header if EVENT_COLUMN.fullmatch(name)]
    if len(header) > MOST_COLUMNS or not times or not events:
        return None
    named = {name: column[start:].to_pandas() for name, column in zip(header, columns, strict=True) if name}
    table = pd.DataFrame(named).apply(lambda column: column.str.strip())
    stamps = table.pop(times[0]).str.extract(f"^{TIME}$")["time"]
    table = table[stamps.notna() & (table[events[0]] != "")]
    time = [_seconds_or_number(stamp) for stamp in stamps[table.index]]
    found, messages = _Lines(), table.pop(events[0])
    for name in list(table):
        changes = np.mean(table[name] != table[name].shift()) if len(table) else 0
        if changes <= max(STEADY, 1 / max(len(table), 1)) or re.search("trial|block", str(name), re.I):
            found.beside[str(name)] = table.pop(str(name)).tolist()
    if not _are_stamps(time) or len(table.columns) > 1:  # more is a table with a row for each stage
        return None
    details = table.iloc[:, 0] if len(table.columns) else pd.Series("", table.index)
    is_label = details.groupby(messages).transform("nunique") <= MOST_NUMBERED
    for row, stamp, message, detail, label in zip(
        table.index, time, messages, details, is_label, strict=True
    ):
        more = [(message, detail)] if detail else []
        found.add_text(start + row + 1, stamp, f"{message} {detail}" if label else message, more)
    return found.log(len(columns[0]))


def kinds(logs: Iterable[Log]) -> dict[str, int]:
    """How often each event occurs, the commonest first. A number that keeps changing is written as #."""
    alike: dict[tuple[str, ...], dict[tuple[str, ...], int]] = defaultdict(lambda: defaultdict(int))
    for log in logs:
        for name, count in log.counts.items():
            parts = re.split(f"({NUMBER})", name)
            alike[tuple(parts[::2])][tuple(parts[1::2])] += count
    totals: dict[str, int] = defaultdict(int)
    for words, variants in alike.items():
        is_code = words == ("", "")
        changing = [len(set(seen)) > MOST_NUMBERED and not is_code for seen in zip(*variants, strict=True)]
        for numbers, count in variants.items():
            shown = ["#" if changes else number for number, changes in zip(numbers, changing, strict=True)]
            totals["".join(word + number for word, number in zip(words, [*shown, ""], strict=True))] += count
    return dict(sorted(totals.items(), key=lambda item: -item[1]))
