"""Makes the covariates from all that the files say about the participants, as the user has settled it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mfwm.errors import listed
from mfwm.reading import covariates
from mfwm.reading.cells import Cells, fold
from mfwm.reading.files import natural_order
from mfwm.reading.layout import Layout, heading
from mfwm.reading.rows import Account
from mfwm.reading.study import codes
from mfwm.reading.study.settings import Covariate
from mfwm.reading.study.tables import People
from mfwm.reading.study.values import corrected, differ, without_na

TRIAL_FILES, BESIDE_TRIALS = "the trial files", "a preamble or survey"


@dataclass(frozen=True)
class Source:
    """One place's values of a covariate, with a cell for each participant and visit."""

    name: str
    cells: Cells
    place: str = TRIAL_FILES


@dataclass(frozen=True, eq=False)
class Candidate:
    """What is, or might have been, a covariate."""

    key: str  # in the layout's [covariates]
    name: str
    places: list[str]
    written: list[str]  # its distinct values, as the files have them
    values: pd.Series | None  # one for each participant and visit
    why_not: str = ""  # why there are none


@dataclass(frozen=True)
class Mismatch:
    """The ids that one of the layout's tables and the trials don't share."""

    place: int  # among the layout's tables
    file: str
    lacking: list[str]  # participants who have no row
    spare: list[str]  # rows that are nobody's


@dataclass(frozen=True)
class Gathered:
    candidates: list[Candidate] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)


def from_tables(people: People, ids: list[str], visits: list[str], account: Account) -> Iterator[Source]:
    is_listed = np.zeros(len(ids), bool)
    for table in people.tables:
        row, file = table.row_of(ids, visits), table.grid.name.rpartition("/")[2]
        is_listed |= row >= 0
        if not (row >= 0).any():
            account.notes.append(
                f"No id in {file} is a participant's, so it gives no {listed(table.columns)}."
            )
            continue
        if unnamed := table.unnamed_columns():
            account.notes.append(f"In {file}, columns without a name are not used: {listed(unnamed)}.")
        for column, name in table.columns.items():
            if table.rows.is_ambiguous(column):
                account.notes.append(f"{file} has two columns called {column!r}, so neither is used.")
                continue
            if disputes := table.disputes(column):
                account.notes.append(
                    f"In {file}, rows disagree about {name}, so these values aren't used: {listed(disputes)}."
                )
            yield Source(name, without_na(table.cells(column, row)), file)
    if absent := list(dict.fromkeys(np.array(ids, object)[~is_listed])):
        account.notes.append(f"The participants table has no row for {listed(absent)}.")


def mismatches(people: People, ids: list[str], account: Account) -> list[Mismatch]:
    """Files that the layout reads as one table, such as two batches, count together."""
    found = []
    for place in dict.fromkeys(table.place for table in people.tables):
        tables = [table for table in people.tables if table.place == place]
        lacks, spares = zip(*(table.unmatched(ids) for table in tables), strict=True)
        in_none = set.intersection(*map(set, lacks))
        lacking = [name for name in lacks[0] if name in in_none]
        spare = list(dict.fromkeys(name for own in spares for name in own))
        file = listed((table.grid.name.rpartition("/")[2] for table in tables), 2)
        found.append(Mismatch(place, file, lacking, spare))
        if lacking and spare:
            account.notes.append(
                f"Some ids may be misspelt: {file} lacks {listed(lacking, 4)}, and has {listed(spare, 4)}, "
                "with no trials. Pair them on the dashboard, or with `pairs` in a layout."
            )
    return found


def candidates(
    sources: Iterable[Source], layout: Layout, ids: Sequence[str], account: Account
) -> list[Candidate]:
    """Sources of one name make one covariate, and where they disagree the later wins."""
    found, doubts = [], {}
    for key, own in _by_covariate(sources, layout).items():
        settings = layout.covariates.get(key, Covariate())
        name = settings.name or key
        cells = _merged(own, name, ids, account).unescaped()
        written = sorted(cells.one_spelling().counts().index, key=natural_order)
        try:
            values, why_not = _values(cells, settings, account), ""
        except covariates.NoCovariate as reason:
            values, why_not = None, str(reason)
        if values is not None and values.dtype == float:
            real = set(map(fold, settings.real))
            if suspects := [code for code in codes.suspects(values.to_numpy()) if code not in real]:
                doubts[key] = suspects
        places = list(dict.fromkeys(source.place for source in own))
        found.append(Candidate(key, name, places, written, values, why_not))
    if doubts and layout.gathers_widely:
        raise codes.decision(doubts)
    if doubts:
        account.notes.append(f"These count as real values, but look like codes: {codes.described(doubts)}.")
    return found


def _is_another_measure(source: Source, earlier: list[Source]) -> bool:
    """A table's `visit` is not the trials' own, nor is a `score` that differs from theirs for most people."""
    if source.place in (TRIAL_FILES, BESIDE_TRIALS):
        return False
    own = [each.cells for each in earlier if each.place in (TRIAL_FILES, BESIDE_TRIALS)]
    return source.name == "visit" or any(differ(cells, source.cells).mean() > 0.5 for cells in own)


def _by_covariate(sources: Iterable[Source], layout: Layout) -> dict[str, list[Source]]:
    """A later table may call a covariate by the name that the user gave it."""
    keys = {heading(settings.name): key for key, settings in layout.covariates.items() if settings.name}
    keys |= {heading(key): key for key in layout.covariates}
    found: dict[str, list[Source]] = {}
    for source in sources:
        is_apart = source.place == TRIAL_FILES and not layout.gathers_widely
        key = source.name if is_apart else keys.setdefault(heading(source.name), source.name)
        if layout.gathers_widely and _is_another_measure(source, found.get(key, [])):
            key = f"{source.name} ({source.place})"
        earlier = found.get(key, [])
        if not layout.gathers_widely:  # a table's column takes the whole place of the trial files' own
            earlier = [each for each in earlier if each.place != TRIAL_FILES]
        found[key] = [*earlier, source]
    return found


def _merged(sources: list[Source], name: str, ids: Sequence[str], account: Account) -> Cells:
    cells = sources[0].cells
    for later in sources[1:]:
        changed = np.flatnonzero(differ(cells, later.cells)).tolist()
        if changes := dict.fromkeys(
            f"{ids[at]} ({cells[at][:40]} → {later.cells[at][:40]})" for at in changed
        ):
            account.notes.append(f"{name} is corrected by {later.place} for {listed(changes)}.")
        cells = corrected(cells, later.cells)
    return cells


def _values(cells: Cells, settings: Covariate, account: Account) -> pd.Series:
    if not settings.use:
        raise covariates.NoCovariate("it is switched off")
    if (is_code := _among_codes(cells, settings.unknown)).any():
        found = listed(cells.take(is_code).counts().index)
        account.notes.append(f"In {cells.source}, {found} counts as unknown.")
        cells = cells.blanked(is_code)
    if settings.levels:
        values = covariates.with_levels(cells, settings.levels, account)
    else:
        values = covariates.as_covariate(cells, account)
    if values.nunique() < 2:
        raise covariates.NoCovariate("everyone has the same value" if values.nunique() else "it is empty")
    return values


def _among_codes(cells: Cells, unknown: Sequence[str]) -> np.ndarray:
    """A code of -999 covers -999.0 and -9.99e2 too."""
    numbers = pd.to_numeric(pd.Series(cells.values), errors="coerce").astype(float)
    wanted = pd.to_numeric(pd.Series(unknown, dtype=str), errors="coerce").dropna()
    return cells.among(unknown) | numbers.isin(wanted).to_numpy()[cells.code]
