"""Tables as CSV text, and in the form that a manuscript takes."""

import re

import pandas as pd

from mfwm import labels
from mfwm.trials.dataset import DataSet

# Signed numbers, alone or with an interval, hold nothing that a spreadsheet could run.
_NUMBERS = re.compile(r"[+-][\d.]+( \[-?[\d.]+, -?[\d.]+\])?")


def as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str) or _NUMBERS.fullmatch(value):
        return value
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def manuscript(rows: pd.DataFrame, row: str | list[str], column: str) -> pd.DataFrame:
    """Estimates as a journal prints them: "mean [lower, upper]", with a column for each value of `column`."""
    index = [row] if isinstance(row, str) else row
    cells = rows.assign(cell=[labels.estimate(estimate) for _, estimate in rows.iterrows()])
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


def trial_export(data: DataSet) -> pd.DataFrame:
    """The trial table as users see it: only the columns in use, and simulated data marked as such."""
    table = data.trials.astype({"missed": int}).join(data.covariates, on=["participant", "visit"])
    unused = [
        name
        for name, column in table.items()
        if column.isna().all() or (name in ("visit", "initial_state") and (column == "").all())
    ]
    return table.drop(columns=unused).assign(**({"simulated": 1} if data.simulated else {}))
