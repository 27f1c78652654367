"""A layout says what a lab's files mean. docs/data.md describes its TOML form."""

import re
import tomllib
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import regex
import tomli_w
from pydantic import Field, ValidationError, field_validator, model_validator

from mfwm.errors import InputError, listed
from mfwm.reading.layout_part import Part, Texts
from mfwm.reading.shaping.settings import Axes, Events
from mfwm.reading.study.settings import Covariate, Participants
from mfwm.trials.table import COLUMNS, MODERATOR

FORMAT = 3
# Tables from before format 3 may have columns of these names that hold something else.
NEWER_MEANINGS = ("run", "forced", "second_forced", "key")


class Meaning(Part):
    """Where one column of the trial table comes from, and how its values are spelled."""

    source: Literal["column", "file", "folder", "path", "sheet", "participants"] = "column"
    column: Texts = Field(default_factory=list)  # several are joined
    either: bool = False  # instead, a row's value is that of whichever of them has one
    starts: bool = False  # it marks each first trial, so the value is the count of marks so far
    optional: bool = False  # files may lack the column
    pattern: str = ""  # a regular expression; its first group is the value
    fill: bool = False  # empty cells take the value above them in their file
    stage: int | str | None = None  # which of a trial's rows holds it, by number or by name
    missing: Texts = Field(default_factory=list)  # codes for no response
    labels: dict[str, str] = Field(default_factory=dict)
    per_participant: bool = False  # the two labels differ between participants or visits
    yes: Texts = Field(default_factory=list)
    no: Texts = Field(default_factory=list)
    amounts: bool = False  # the reward may be any number
    range: tuple[float, float] | None = None  # the task's lowest and highest amounts; else the data's
    unit: Literal["s", "ms"] = "s"
    restarts: bool = False

    @model_validator(mode="before")
    @classmethod
    def _column_alone(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int | list) else value

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern

    @model_validator(mode="after")
    def _has_column(self) -> Self:
        if (self.source in ("column", "participants")) != bool(self.column):
            raise ValueError("give a column, or else a source of file, folder, path or sheet")
        return self

    @model_validator(mode="after")
    def _amounts_or_flags(self) -> Self:
        if self.amounts and (self.yes or self.no):
            raise ValueError("give either amounts = true, or yes and no")
        if self.range and not (self.amounts and self.range[0] < self.range[1]):
            raise ValueError("a range is [lowest, highest], and needs amounts = true")
        return self


class Files(Part):
    include: Texts = Field(default_factory=list)
    exclude: Texts = Field(default_factory=list)
    header: bool = True  # without one, columns are called 1, 2, 3...
    width: int = 0  # without a header, only tables with this many columns hold trials
    seen: Texts = Field(default_factory=list)  # the files' columns, by which a saved layout is recognised
    saved_with: Texts = Field(default_factory=list)  # digests of some trial files, to know its own study
    start_after: str = ""  # the trials begin after the last row with a cell that reads this


class Rows(Part):
    keep: dict[str, Texts] = Field(default_factory=dict)
    drop: dict[str, Texts] = Field(default_factory=dict)
    without: Texts = Field(default_factory=list)  # participants to leave out
    practice: Literal["before-restart"] | None = None  # the rows before the trial numbers first start again
    copies: Literal["refuse", "drop", "keep"] = "refuse"


class Stages(Part):
    """Several rows a trial. Without a column, a trial's rows are those that share its number."""

    column: str = ""
    first: Texts = Field(default_factory=list)
    second: Texts = Field(default_factory=list)
    order: list[Texts] = Field(default_factory=list)  # instead of first and second, for any number of rows

    @property
    def kinds(self) -> list[list[str]]:
        """For each of a trial's rows, the values that mark it."""
        return [self.first, self.second] if self.first else self.order

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.first and self.order) or not all(self.kinds) or bool(self.column) != (len(self.kinds) > 1):
            raise ValueError("give a column, with either first and second or an order of two or more values")
        return self


Probability = Annotated[float, Field(gt=0.5, le=1)]


class Design(Part):
    common_probability: Probability | dict[str, Probability] | None = None  # one, or one a condition
    common_routes: list[Texts] = Field(default_factory=list)  # [initial state,] choice, final state
    repeated_ids: Literal["same-person", "different-people"] | None = None
    conditions: Literal["blocks", "running"] | None = None  # within a visit; else the trials decide
    subjects: bool = False  # results say "subjects", because these aren't people
    numeric_moderators: bool = False  # an unused column of numbers is a moderator, however many it has


class Layout(Part):
    format: int = FORMAT
    name: str = "my layout"
    undecided: Texts = Field(default_factory=list)  # a draft's open questions; it can't be used until none
    events: Events | None = None
    axes: Axes | None = None
    files: Files = Files()
    rows: Rows = Rows()
    stages: Stages | None = None
    participants: list[Participants] = Field(default_factory=list)  # where they disagree, the later wins
    not_tables: Texts = Field(default_factory=list)  # files that are never taken for participants tables
    covariates: dict[str, Covariate] = Field(default_factory=dict)  # by their names in the files
    design: Design = Design()
    participant: Meaning
    condition: Meaning | None = None
    visit: Meaning | None = None
    run: Meaning | None = None
    trial: Meaning | None = None
    initial_state: Meaning | None = None
    choice: Meaning
    key: Meaning | None = None
    forced: Meaning | None = None
    final_state: Meaning | None = None
    common: Meaning | None = None
    mapping: Meaning | None = None  # which way the transitions run, where they reverse and `common` is absent
    second_choice: Meaning | None = None
    second_forced: Meaning | None = None
    reward: Meaning
    best_state: Meaning | None = None
    missed: Meaning | None = None
    rt1: Meaning | None = None
    rt2: Meaning | None = None
    simulated: Meaning | None = None
    # Final state -> its column, or its two options' columns. "first" and "second" go by sorted order,
    # and files may lack those columns.
    reward_probabilities: dict[str, Texts] = Field(default_factory=dict)
    moderators: dict[str, Meaning] = Field(default_factory=dict)  # by the names that analyses use

    @field_validator("participants", mode="before")
    @classmethod
    def _one_or_several(cls, tables: Any) -> Any:
        return [] if tables is None else [tables] if isinstance(tables, dict | Participants) else tables

    @field_validator("covariates")
    @classmethod
    def _distinct_names(cls, covariates: dict[str, Covariate]) -> dict[str, Covariate]:
        names = [heading(settings.name or key) for key, settings in covariates.items()]
        for name in filter(None, (settings.name for settings in covariates.values())):
            if not heading(name) or is_reserved(name) or names.count(heading(name)) > 1:
                raise ValueError(f"{name!r} can't be a covariate's name, as it is empty or taken")
        return covariates

    @field_validator("moderators")
    @classmethod
    def _free_names(cls, moderators: dict[str, Meaning]) -> dict[str, Meaning]:
        for name in moderators:
            if not name.strip() or is_reserved(name):
                raise ValueError(f"{name!r} can't be a moderator's name, as it is empty or the trial table's")
        return moderators

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.final_state and not self.common:
            raise ValueError("give final_state, or common so that the final state can be worked out")
        if self.stages and not self.stages.column and not self.trial:
            raise ValueError("[stages] needs a column, or else a trial number to join the rows by")
        if not self.participants and any(
            meaning.source == "participants" for meaning in self.meanings.values()
        ):
            raise ValueError('source = "participants" needs a [participants] section')
        if self.reward_probabilities and (
            len(self.reward_probabilities) != 2
            or {*map(len, self.reward_probabilities.values())} not in ({1}, {2})
        ):
            raise ValueError("reward_probabilities needs two final states, with one column each or two each")
        if any(len(route) not in (2, 3) for route in self.design.common_routes):
            raise ValueError(
                "a common route is [choice, final state] or [initial state, choice, final state]"
            )
        return self

    @property
    def meanings(self) -> dict[str, Meaning]:
        """Under the names of their columns in the trial table."""
        own = {name: value for name, value in self if isinstance(value, Meaning)}
        return own | {MODERATOR + name: meaning for name, meaning in self.moderators.items()}

    @property
    def gathers_widely(self) -> bool:
        """Since format 3, preambles and surveys give covariates, and a value like -999 needs a decision."""
        return self.format >= 3

    def for_another_study(self) -> Self:
        """Without what was decided about these participants and their files."""
        return self.but(
            participants=[table.but(pairs={}) for table in self.participants],
            not_tables=[],
            covariates={
                key: Covariate(unknown=settings.unknown) for key, settings in self.covariates.items()
            },
        )

    def without_newer_meanings(self) -> Self:
        return self.but(**dict.fromkeys(NEWER_MEANINGS))

    def columns(self, needed_only: bool = False) -> list[str]:
        """The trial files' columns that the layout names."""
        names = [
            column
            for meaning in self.meanings.values()
            if meaning.source == "column" and not (needed_only and meaning.optional)
            for column in meaning.column
        ]
        if not needed_only or "first" not in self.reward_probabilities:
            names += [column for columns in self.reward_probabilities.values() for column in columns]
        names += [*self.rows.keep, *self.rows.drop, self.stages.column if self.stages else ""]
        return [name for name in dict.fromkeys(names) if name]

    def values(self) -> dict[str, Any]:
        """All that differs from the defaults, as `from_values` takes it."""
        values = {"format": self.format, **self.model_dump(mode="json", exclude_defaults=True)}
        if len(self.participants) == 1:  # as every format writes it
            values["participants"] = values["participants"][0]
        return values

    def to_toml(self) -> str:
        return tomli_w.dumps(self.values())


@lru_cache(maxsize=4096)
def heading(name: str) -> str:
    """A column's name as it is compared: "Final State" and finalState are both final_state."""
    return re.sub(r"[\s_.-]+", "", name.casefold())


def is_reserved(name: str) -> bool:
    """Whether a column of this name would have a meaning of its own in a downloaded trial table."""
    return heading(name) in map(heading, [*COLUMNS, *NEWER_MEANINGS, "simulated"])


def name_matches(name: str, patterns: list[str]) -> bool:
    """Whether a file's name fits a wildcard pattern. Folders count only if the pattern has a slash."""
    name = name.casefold()
    last = name.rpartition("/")[2]
    return any(
        fnmatchcase(f"/{name}", f"*/{pattern}")
        if "/" in pattern
        else any(part == pattern or fnmatchcase(part, pattern) for part in (last, last.partition("#")[0]))
        for pattern in map(str.casefold, patterns)
    )


def from_values(values: dict[str, Any], origin: str) -> Layout:
    if str(values.get("format", FORMAT)) not in [str(number + 1) for number in range(FORMAT)]:
        raise InputError(
            f"{origin}: layout format {values['format']} needs a newer mfwm; this one reads up to {FORMAT}."
        )
    try:
        return Layout.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = ".".join(map(str, problem["loc"]))
            cause = {"missing": "needed", "extra_forbidden": "no such key"}.get(
                problem["type"], problem["msg"]
            )
            problems.append(f"{place}: {cause}" if place else cause)
        raise InputError(
            f"{origin}: {listed(problems).replace('Value error, ', '')}. See docs/data.md."
        ) from None


def from_toml(content: bytes, origin: str) -> Layout:
    try:
        # One that states no format may have been written before the third.
        return from_values({"format": 2} | tomllib.loads(content.decode("utf-8-sig")), origin)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{origin}: not a TOML file in UTF-8 ({error}).") from None


@cache
def built_in() -> dict[str, Layout]:
    files = sorted(Path(__file__).with_name("layouts").glob("*.toml"))
    return {file.stem: from_toml(file.read_bytes(), file.name) for file in files}


def is_built_in(layout: Layout) -> bool:
    """In this format or an earlier one."""
    table = built_in()["trial-table"]
    earlier_table = table.without_newer_meanings().but(
        reward=table.reward.but(amounts=False), design=table.design.but(numeric_moderators=False)
    )
    return any(layout.but(format=known.format) == known for known in [*built_in().values(), earlier_table])


def load(name_or_path: str) -> Layout:
    """A TOML file, or a built-in layout by name."""
    if Path(name_or_path).is_file():
        return from_toml(Path(name_or_path).read_bytes(), name_or_path)
    if name_or_path not in built_in():
        raise InputError(
            f"{name_or_path}: no such layout file. The built-in layouts are: {listed(built_in())}."
        )
    return built_in()[name_or_path]
