"""Which saved or built-in layout fits some files."""

from collections.abc import Iterable, Iterator, Sequence

from mfwm.errors import InputError, listed
from mfwm.reading.assemble import Reading
from mfwm.reading.grids import Grid
from mfwm.reading.layout import Layout, built_in, heading
from mfwm.reading.rows import find_header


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


def for_next_batch(reading: Reading, grids: Sequence[Grid], name: str) -> Layout:
    """The layout as it is saved: under the data set's name, and knowing the files' columns."""
    layout = reading.layout
    own = [grid for grid in grids if layout.files.header and grid.header and not lacking(grid, layout)]
    return layout.but(name=name, files=layout.files.but(seen=sorted(_headings(own))))


def _fits(grids: Sequence[Grid], layout: Layout) -> bool:
    if layout.files.header:
        fitting = [grid for grid in samples(grids) if not lacking(grid, layout)]
        # A column that it has never met may mark practice or misses, so such files are looked at afresh.
        new = _headings(fitting) - set(map(heading, layout.files.seen)) if layout.files.seen else set()
        return bool(fitting) and not new
    # Numbered columns fit any table, so only the width can tell. Format 1 didn't record it.
    return layout.format > 1 and any(
        not grid.header and grid.width == layout.files.width for grid in samples(grids)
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


def saved_that_fit(grids: Sequence[Grid], saved: Iterable[Layout], known: Layout | None) -> Iterator[Layout]:
    """`known` is the built-in layout that fits, if one does."""
    for layout in saved:
        # Whom to leave out, and that copies may go, was decided for those files and not for these.
        general = layout.but(rows=layout.rows.but(without=[], copies="refuse"))
        # Many studies share a built-in layout's columns, so those alone don't show that this is the same one.
        is_particular = not known or layout.participants or set(layout.columns()) - set(known.columns())
        if is_particular and _fits(grids, general):
            yield general
