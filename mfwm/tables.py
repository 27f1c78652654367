"""Tables as CSV text."""

import pandas as pd

from mfwm.trials.dataset import DataSet


def as_text(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky and not str(value)[1:].replace(".", "", 1).isdecimal() else value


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
