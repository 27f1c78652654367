"""Reads files into a data set."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mfwm.errors import InputError, listed
from mfwm.reading.assemble import Reading, assemble
from mfwm.reading.files import from_paths
from mfwm.reading.grids import Grid, to_grids
from mfwm.reading.layout import Layout, built_in
from mfwm.reading.rows import find_header


def read(paths: Iterable[Path | str], layout: Layout | None = None, saved: Iterable[Layout] = ()) -> Reading:
    """Read any mix of files, folders and zips."""
    files = [Path(path) for path in paths]
    return read_grids(to_grids(from_paths(files)), layout, name=files[0].resolve().stem)


def _lacking(grid: Grid, layout: Layout) -> list[str]:
    return find_header(grid, layout.files, layout.columns(needed_only=True))[1]


def recognise(grids: Sequence[Grid]) -> Layout | None:
    """The built-in layout whose columns the files have."""
    # One file of each width and first row stands for the rest, so that thousands are quick too.
    by_width = {len(grid.columns): grid for grid in sorted(grids, key=lambda grid: grid.height)}
    by_first_row = {tuple(next(grid.rows(1), [])): grid for grid in grids}
    samples = [*by_width.values(), *list(by_first_row.values())[:30]]
    fitting = {
        name: grid for grid in samples for name, layout in built_in().items() if not _lacking(grid, layout)
    }
    if len({grid.file.content for grid in fitting.values()}) > 1:
        found = listed(f"{grid.name} ({name})" for name, grid in fitting.items())
        raise InputError(f"These files are in different layouts: {found}. Load them as separate data sets.")
    # A lab's layout names more columns than the trial table needs, so it wins if a file fits both.
    return max(
        (built_in()[name] for name in fitting), key=lambda layout: len(layout.columns(True)), default=None
    )


def why_unknown(grids: Sequence[Grid]) -> str:
    tables = [grid for grid in grids if grid.columns]
    if not tables:
        reasons = listed((f"{grid.name}: {grid.damage or grid.not_a_table}" for grid in grids), 3)
        return f"There is no table to read. {reasons or 'The folder is empty'}."
    grid = max(tables, key=lambda grid: grid.height)
    name, nearest = min(
        built_in().items(), key=lambda item: len(_lacking(grid, item[1])) / len(item[1].columns(True))
    )
    return (
        f"{grid.name}: the columns fit no known layout. For the nearest, {name}, it lacks: "
        f"{listed(_lacking(grid, nearest))}. Rename the columns, or map them on the dashboard's Upload page "
        "and pass the saved file to --layout."
    )


def read_grids(grids: Sequence[Grid], layout: Layout | None = None, name: str = "") -> Reading:
    if not (layout := layout or recognise(grids)):
        raise InputError(why_unknown(grids))
    return assemble(grids, layout, name)
