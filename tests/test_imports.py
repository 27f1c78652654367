"""Data flows one way, and each big library has one door."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A room imports only from those before it.
ORDER = [
    "trials",
    "agents",
    "reading",
    "models",
    "store",
    "engine",
    "analysis",
    "planning",
    "charts",
    "sharing",
]
ORDER += ["report", "ui", "cli"]
DOORS = {"streamlit": {"ui", "pages"}, "cmdstanpy": {"engine"}, "altair": {"charts"}, "pickle": set()}
FILES = [*ROOT.glob("mfwm/*/*.py"), *ROOT.glob("pages/*.py")]


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("room", [*ORDER, "pages"])
def test_import_rules(room):
    names = [name for file in FILES if file.parent.name == room for name in imported(file)]
    assert names and all(room in DOORS.get(name[0], {room}) for name in names)
    rooms = {name[1] for name in names if name[0] == "mfwm"} & {*ORDER}
    assert rooms <= {*ORDER[: ORDER.index("ui" if room == "pages" else room) + 1]}
    if room == "pages":  # a page only arranges
        assert not {name[0] for name in names} & {"numpy", "pandas", "scipy"}


def test_every_room_has_its_place():
    assert {file.parent.name for file in FILES} == {*ORDER, "pages"}
