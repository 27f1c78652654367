"""Reads files into a data set."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mfwm.reading.assemble import Reading, assemble
from mfwm.reading.files import from_paths
from mfwm.reading.grids import Grid, to_grids
from mfwm.reading.layout import Layout
from mfwm.reading.understand import understand


def read(paths: Iterable[Path | str], layout: Layout | None = None, saved: Iterable[Layout] = ()) -> Reading:
    """Read any mix of files, folders and zips.

    Without a layout, one of `saved` or a built-in one is recognised, or else one is worked out from the
    files. If that leaves a question open, the InputError asks it.
    """
    files = [Path(path) for path in paths]
    return read_grids(to_grids(from_paths(files)), layout, files[0].resolve().stem, saved)


def read_grids(
    grids: Sequence[Grid], layout: Layout | None = None, name: str = "", saved: Iterable[Layout] = ()
) -> Reading:
    return assemble(grids, layout, name) if layout else understand(grids, saved, name=name).settled()
