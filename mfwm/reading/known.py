"""Which saved or built-in layout fits some files."""

import hashlib
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence

from mfwm.errors import InputError, listed
from mfwm.reading.assemble import Reading
from mfwm.reading.files import File
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Layout, built_in, from_toml, heading, name_matches
from mfwm.reading.proposal.words import says_practice
from mfwm.reading.rows import find_header
from mfwm.reading.shaping.shape import logs_in, shaped

MOST_DIGESTS = 5  # enough to know a study again after a file or two were mended


def lacking(grid: Grid, layout: Layout) -> list[str]:
    return find_header(grid, layout.files, layout.columns(needed_only=True))[1]


def samples(grids: Sequence[Grid]) -> list[Grid]:
    """One file of each width and first row stands for the rest, so that thousands are quick too."""
    by_width = {len(grid.columns): grid for grid in sorted(grids, key=lambda grid: grid.height)}
    by_first_row = {tuple(next(grid.rows(1), [])): grid for grid in grids}
    return [
        grid
        for grid in dict.fromkeys([*by_width.values(), *list(by_first_row.values())[:30]])
        if grid.columns
    ]


def _headings(grids: Iterable[Grid]) -> set[str]:
    return {heading(name) for grid in grids for name in grid.header if name}


def _digests(grids: Iterable[Grid]) -> set[str]:
    return {hashlib.sha256(content).hexdigest()[:12] for content in {grid.file.content for grid in grids}}


def for_next_batch(reading: Reading, grids: Sequence[Grid], name: str) -> Layout:
    """The layout as it is saved: under the data set's name, and knowing the files' columns."""
    layout = reading.layout
    grids = shaped(grids, layout.events, layout.axes)
    own = [grid for grid in grids if layout.files.header and grid.header and not lacking(grid, layout)]
    digests = sorted(_digests(reading.trial_grids(grids)))[:MOST_DIGESTS]
    return layout.but(name=name, files=layout.files.but(seen=sorted(_headings(own)), saved_with=digests))


def _fits(grids: Sequence[Grid], layout: Layout) -> bool:
    if layout.events and not logs_in(grids):
        return False
    try:
        grids = shaped(grids, layout.events, layout.axes)
    except InputError:  # these logs have other events, or these arrays other axes
        return False
    if layout.files.header:
        fitting = [grid for grid in samples(grids) if not lacking(grid, layout)]
        # A column that it has never met may mark practice or misses, so such files are looked at afresh.
        new = _headings(fitting) - set(map(heading, layout.files.seen)) if layout.files.seen else set()
        return bool(fitting) and not new
    # Numbered columns fit any table, so only the width can tell. Format 1 didn't record it.
    return layout.format > 1 and any(
        not grid.header and grid.has_width(layout.files.width) for grid in samples(grids)
    )


def recognise(grids: Sequence[Grid]) -> Layout | None:
    """The built-in layout whose columns the files have."""
    fitting = {
        name: grid
        for grid in samples(grids)
        for name, layout in built_in().items()
        if not lacking(grid, layout)
    }
    if len({grid.file.content for grid in fitting.values()}) > 1:
        found = listed(f"{grid.name} ({name})" for name, grid in fitting.items())
        raise InputError(f"These files are in different layouts: {found}. Load them as separate data sets.")
    # A lab's layout names more columns than the trial table needs, so it wins if a file fits both.
    return max(
        (built_in()[name] for name in fitting), key=lambda layout: len(layout.columns(True)), default=None
    )


def _is_general(pattern: str) -> bool:
    """Whether it names a kind of file, as *practice* and *_config.csv do, and not a certain one."""
    has_wildcard = "*" in pattern.replace("[*]", "")
    return not re.search("[0-9]", pattern) and (has_wildcard or says_practice(pattern))


def for_other_files(layout: Layout) -> Layout:
    """Without what was decided for the files that it was saved with: whom and which of them to leave out."""
    exclude = [pattern for pattern in layout.files.exclude if _is_general(pattern)]
    # One name says which table holds the trials. Several are a choice among participants' files.
    named = [pattern for pattern in layout.files.include if "*" not in pattern]
    return layout.for_another_study().but(
        files=layout.files.but(exclude=exclude, include=[] if len(named) > 1 else layout.files.include),
        rows=layout.rows.but(without=[], copies="refuse"),
        participant=layout.participant.but(labels={}),
    )


def _takes_trials_for_people(grids: Sequence[Grid], layout: Layout) -> bool:
    """Whether a file that is named as the layout's participants table holds trials here."""
    names = [table.file for table in layout.participants] if layout.files.header else []
    return any(
        grid.columns and name_matches(grid.name, names) and not lacking(grid, layout) for grid in grids
    )


def saved_that_fit(grids: Sequence[Grid], saved: Iterable[Layout], known: Layout | None) -> Iterator[Layout]:
    """`known` is the built-in layout that fits, if one does."""
    saved = list(saved)
    here = _digests(grids) if saved else set()
    for own in sorted(saved, key=lambda layout: here.isdisjoint(layout.files.saved_with)):
        is_same_study = not here.isdisjoint(own.files.saved_with)
        layout = own.but(rows=own.rows.but(copies="refuse")) if is_same_study else for_other_files(own)
        # A layout with no digests can't tell whether a file that it left out is the same one.
        dropped = (
            [] if own.files.saved_with else [each for each in own.files.exclude if not _is_general(each)]
        )
        if _takes_trials_for_people(grids, layout) or any(name_matches(grid.name, dropped) for grid in grids):
            continue
        # Many studies share a built-in layout's columns, so those alone don't show that this is the same one.
        is_particular = (
            is_same_study or not known or layout.participants or set(layout.columns()) - set(known.columns())
        )
        if is_particular and _fits(grids, layout):
            yield layout


def _is_meant_as_layout(file: File) -> bool:
    try:
        keys = set(tomllib.loads(file.content.decode("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError):
        keys = set()
    return "layout" in file.name.rpartition("/")[2].lower() or keys >= {"participant", "choice"}


def layouts_among(files: Iterable[File]) -> tuple[dict[str, Layout], list[str]]:
    """The layouts by their files' names, and what is wrong with broken ones. Other TOML is passed over."""
    found, mistakes = {}, []
    for file in files:
        if file.suffix == ".toml" and _is_meant_as_layout(file):
            try:
                found[file.name] = from_toml(file.content, file.name)
            except InputError as error:
                mistakes.append(str(error))
    return found, mistakes
