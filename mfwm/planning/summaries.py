"""Sums up finished runs. It needs no plan, so the results of an earlier version stay readable."""

from typing import Any

import numpy as np
import pandas as pd

from mfwm.analysis.simulated.planned import UNDECIDED, Heading, Planned, share_error, with_shares

DESIGN = ["participants", "trials"]
MOST_AGENTS = 150  # that a recovery figure shows


def _mean_and_error(name: str, values: Any) -> dict[str, pd.Series]:
    return {name: values.mean(), f"{name}_mcse": values.sem()}


def _intervals(rows: pd.DataFrame, estimate: str, no_effect: bool) -> pd.DataFrame:
    above, below = rows["lower"] > 0, rows["upper"] < 0
    shares = {"excludes_zero": above | below}
    if not no_effect:  # an interval on the wrong side of zero is a false finding, and no part of power
        shares["power"] = above if rows.loc[rows["passed"], "mean"].mean() > 0 else below
    measures = pd.DataFrame(
        {"mean": rows["mean"], "width": rows["upper"] - rows["lower"], **shares}, dtype=float
    )
    design = [rows[name] for name in DESIGN]
    sound, passed = measures.where(rows["passed"], axis=0).groupby(design), rows["passed"].groupby(design)
    columns = {
        "runs": passed.sum(),
        "failed_diagnostics": passed.size() - passed.sum(),
        estimate: sound["mean"].mean(),
        **_mean_and_error("width", sound["width"]),
    }
    for name in shares:
        columns[name] = sound[name].mean()
        columns[f"{name}_mcse"] = share_error(columns[name], passed.sum())
    return pd.DataFrame(columns).reset_index()


def _correlation(run: pd.DataFrame) -> float:
    return run["true"].corr(run["recovered"]) if run["true"].nunique() > 1 else np.nan


def _parameters(rows: pd.DataFrame) -> pd.DataFrame:
    design = [*DESIGN, "parameter"]
    rows = rows.assign(
        covered=rows["true"].between(rows["lower"], rows["upper"]), error=rows["recovered"] - rows["true"]
    )
    grouped = rows.groupby([*design, "repetition"], sort=False)
    by_run = grouped[["covered", "error", "passed"]].mean()
    by_run["correlation"] = grouped[["true", "recovered"]].apply(_correlation)
    passed = by_run["passed"] == 1
    sound = by_run.where(passed, axis=0).groupby(design, sort=False)
    columns = {
        "runs": passed.groupby(design, sort=False).sum(),
        "failed_diagnostics": (~passed).groupby(design, sort=False).sum(),
        **_mean_and_error("correlation", sound["correlation"]),
        **_mean_and_error("bias", sound["error"]),
        **_mean_and_error("coverage", sound["covered"]),
    }
    return pd.DataFrame(columns).reset_index().sort_values(DESIGN, kind="stable", ignore_index=True)


def _models(rows: pd.DataFrame, accounts: tuple[str, ...]) -> pd.DataFrame:
    design = [*DESIGN, "simulated"]
    rows = rows.assign(
        simulated=pd.Categorical(rows["simulated"], accounts),
        chosen=pd.Categorical(rows["best"].where(rows["passed"], UNDECIDED), [*accounts, UNDECIDED]),
    )
    table = rows.groupby([*design, "chosen"], observed=False).size().rename("runs").reset_index()
    total = table.groupby(design)["runs"].transform("sum")
    return with_shares(table[total > 0].astype({"simulated": str, "chosen": str}).reset_index(drop=True))


def table(heading: Heading, rows: pd.DataFrame) -> pd.DataFrame:
    """What `mfwm plan` prints. `rows` are those of the runs, each with its design and repetition."""
    if heading.question == "parameter-recovery":
        return _parameters(rows)
    if heading.question == "model-recovery":
        return _models(rows, heading.accounts)
    return _intervals(
        rows, "slope" if heading.question == "slope-precision" else "contrast", heading.no_effect
    )


def _some_agents(rows: pd.DataFrame) -> pd.DataFrame:
    """True and recovered values in the largest design that has a sound fit."""
    sound = rows[rows["passed"]]
    for name in DESIGN:
        sound = sound[sound[name] == sound[name].max()]
    return (
        sound.groupby("parameter")
        .head(MOST_AGENTS)[["parameter", "true", "recovered", "lower", "upper"]]
        .round(3)
    )


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def planned(name: str, heading: Heading, rows: pd.DataFrame, to_do: int = 0) -> Planned:
    """The results as an analysis, which a page shows and a report can take."""
    return Planned(
        title=f"Study plan: {name}",
        heading=heading,
        table=_records(table(heading, rows)),
        agents=_records(_some_agents(rows)) if heading.question == "parameter-recovery" else [],
        to_do=to_do,
    )
