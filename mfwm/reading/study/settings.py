"""A layout's sections on participants tables and covariates. docs/participants.md describes them."""

from pydantic import Field

from mfwm.reading.layout_part import Part, Texts


class Participants(Part):
    """One table of participants."""

    file: str
    id: str
    visit: str = ""  # if it has a row for each visit
    columns: Texts = Field(default_factory=list)  # by which it is known under another name
    optional: bool = False
    header: bool = True  # without one, columns are called 1, 2, 3...
    names: dict[str, str] = Field(default_factory=dict)  # a column -> the covariate that it gives
    pairs: dict[str, str] = Field(default_factory=dict)  # an id of the trials -> its spelling here


class Covariate(Part):
    """What the user has said of one covariate. Values are spelled as in the files."""

    name: str = ""
    levels: dict[str, str] = Field(default_factory=dict)
    unknown: Texts = Field(default_factory=list)  # codes for an unknown value
    real: Texts = Field(default_factory=list)  # values that only look like such codes
    use: bool = True
