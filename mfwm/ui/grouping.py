"""The list from which people pick what a figure or a table is split by."""

import re

import pandas as pd
import streamlit as st

from mfwm.analysis.grouping import PARTICIPANT, Grouping, covariates_for_groups, moderators_for_groups
from mfwm.errors import InputError
from mfwm.models.covariates import available
from mfwm.trials.coding import is_number, plain
from mfwm.trials.dataset import DataSet
from mfwm.ui import address, selection, widgets


def parsed_cuts(typed: str, column: pd.Series) -> tuple[float, ...]:
    """From text such as "13, 18" or "30,50". A comma always separates, as it does for --cut."""
    words = re.split(r"[\s,;]+", typed.replace("−", "-"))
    points = pd.to_numeric(pd.Series([word for word in words if word], dtype=str), errors="coerce")
    for point in points:
        if not column.min() < point <= column.max():
            raise InputError(
                f"{column.name} can't be cut at “{typed}”. Type numbers above "
                f"{plain(column.min())} and up to {plain(column.max())}, with commas between them and a "
                "point for any decimals."
            )
    return tuple(map(float, points))


def cuts(column: pd.Series, start: tuple[float, ...], placeholder: str = "No cuts") -> tuple[float, ...]:
    typed = st.text_input(
        f"Cut {widgets.literal(str(column.name))} into groups at",
        written := ", ".join(map(plain, start)),
        placeholder=f"{placeholder}. For example: 13, 18",
        help="A value at a cut joins the group above it.",
        **address.control(f"cut-{column.name}"),
    )
    return start if typed == written else parsed_cuts(typed, column)


def picker(data: DataSet, start: Grouping, only_covariates: bool = False) -> Grouping:
    """Draws into the row that is open."""
    known = ["", *covariates_for_groups(data)]
    if not only_covariates:
        known += [*moderators_for_groups(data), PARTICIPANT]
    name = st.selectbox(
        "Split by",
        known,
        selection.position(known, start.name),
        lambda name: f"Split by {widgets.worded(name) or 'nothing'}",
        label_visibility="collapsed",
        width=220,
        **address.control("split-by"),
    )
    values = available(data).get(name)
    if values is None or not is_number(values) or values.nunique() <= 2:
        return Grouping(name=name)
    with st.container(width=260):
        return Grouping(name=name, cuts=cuts(values, start.cuts if name == start.name else (), "Its median"))
