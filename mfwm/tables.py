"""Tables as CSV text, as HTML, and in the form that a manuscript takes."""

import re
from html import escape
from typing import Any

import pandas as pd

from mfwm import labels
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import MODERATOR

# Signed numbers, alone or with an interval, hold nothing that a spreadsheet could run.
_NUMBERS = re.compile(r"[+-][\d.]+( \[-?[\d.]+, -?[\d.]+\])?")


def as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str) or _NUMBERS.fullmatch(value):
        return value
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def manuscript(rows: pd.DataFrame, row: str | list[str], column: str) -> pd.DataFrame:
    """Estimates as a journal prints them: "mean [lower, upper]", with a column for each value of `column`.

    A column "mark" in `rows` is put after each estimate, for a footnote.
    """
    index = [row] if isinstance(row, str) else row
    cells = rows.assign(
        cell=[labels.estimate(estimate) + estimate.get("mark", "") for _, estimate in rows.iterrows()]
    )
    wide = cells.pivot_table("cell", index, column, aggfunc="first", sort=False, fill_value="")
    table = wide.rename_axis(columns=None).reset_index(allow_duplicates=True)
    table.attrs["own_headings"] = list(wide.columns)
    return table


def to_csv(table: pd.DataFrame) -> str:
    text = table.select_dtypes(include=["str", "object", "category"])
    safe = table.assign(
        **{
            str(name): column.astype("category").map(as_text, na_action="ignore")
            for name, column in text.items()
        }
    )
    return safe.rename(columns=as_text).to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _cell(value: Any, decimals: int) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and abs(value) >= 1000:
        return labels.number(value, 0)
    return labels.number(value, decimals) if isinstance(value, float) else str(value)


def decimals_for(numbers: pd.Series) -> int:
    known = numbers.dropna().abs()
    if (known % 1 == 0).all() or known.min() >= 100:
        return 0
    return 1 if known.max() >= 50 else 3


def to_html(shown: pd.DataFrame) -> str:
    headings, columns = [], []
    for name, values in shown.items():
        decimals = decimals_for(values) if pd.api.types.is_float_dtype(values) else 0
        cells = [_cell(value, decimals) for value in values.tolist()]
        numeric = any(cells) and all(re.fullmatch(r"[-−\d.,\[\] %†◄◁]*", cell) for cell in cells)
        kind = ' class="number"' if numeric else ""
        headings.append(f"<th{kind}>{escape(str(name))}</th>")
        columns.append([f"<td{kind}>{escape(cell)}</td>" for cell in cells])
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    head = f"<thead><tr>{''.join(headings)}</tr></thead>"
    return f'<div class="mfwm-table"><table>{head}<tbody>{body}</tbody></table></div>'


def trial_export(data: DataSet) -> pd.DataFrame:
    """The trial table as users see it: only the columns in use, and simulated data marked as such."""
    flags = data.trials.select_dtypes(bool).columns
    table = data.trials.astype(dict.fromkeys(flags, int)).rename(
        columns=lambda name: name.removeprefix(MODERATOR)
    )
    table = table.join(data.covariates, on=["participant", "visit"], rsuffix="_covariate")
    unused = [
        name
        for name, column in table.items()
        if column.isna().all() or (name in ("visit", "initial_state") and (column == "").all())
    ]
    return table.drop(columns=unused).assign(**({"simulated": 1} if data.simulated else {}))
