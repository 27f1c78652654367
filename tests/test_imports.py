"""Data flows one way, and each big library has one door."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A room imports only from those before it. The first is the modules at the top of the package.
ORDER = [
    "mfwm",
    "tasks",
    "trials",
    "rules",
    "agents",
    "reading",
    "models",
    "store",
    "engine",
    "charts",
    "analysis",
]
ORDER += ["planning", "sharing", "report", "ui", "cli"]
DOORS = {
    "streamlit": {"ui", "pages"},
    "cmdstanpy": {"engine"},
    "altair": {"charts"},
    "sympy": {"rules"},
    "pickle": set(),
}
# Tables export trials, and `python -m mfwm` starts the command.
UPWARDS = {"tables.py": {"trials"}, "__main__.py": {"cli"}}
FILES = [*ROOT.glob("mfwm/**/*.py"), *ROOT.glob("pages/*.py")]


def room_of(file):
    folders = file.relative_to(ROOT).parts[:-1]
    return folders[:2][-1]


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("room", [*ORDER, "pages"])
def test_import_rules(room):
    files = [file for file in FILES if room_of(file) == room]
    assert files
    for file in files:
        names = list(imported(file))
        assert all(room in DOORS.get(name[0], {room}) for name in names), file
        rooms = {name[1] for name in names if name[0] == "mfwm"} & {*ORDER}
        allowed = {*ORDER[: ORDER.index("ui" if room == "pages" else room) + 1], *UPWARDS.get(file.name, ())}
        assert rooms <= allowed, file
        if room == "pages":  # a page only arranges
            assert not {name[0] for name in names} & {"numpy", "pandas", "scipy"}, file


def test_every_room_has_its_place():
    assert {room_of(file) for file in FILES} == {*ORDER, "pages"}
