"""A covariate's effect as a figure: people's scores, with the model's line and band or its means."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mfwm import charts, labels
from mfwm.analysis.covariates.slopes import Slopes, Term
from mfwm.analysis.scores import fitted_scores
from mfwm.analysis.section import Figure
from mfwm.models.quantity import ENDS
from mfwm.models.request import FAILED, Fit
from mfwm.trials.coding import Coding
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import VISIT

if TYPE_CHECKING:
    from mfwm.charts.style import Chart

GRID = 25  # points along a line


def _groups(coding: Coding) -> dict[str, object]:
    """A category's levels, or a low and a high value of a number, each under its name in the figure."""
    if coding.levels:
        return {f"{coding.name}: {level}": level for level in coding.levels}
    return {f"low {coding.name}": coding.mean - coding.sd, f"high {coding.name}": coding.mean + coding.sd}


def _group_of(values: pd.Series, coding: Coding) -> pd.Series:
    """The key of `_groups` to which each value belongs."""
    if coding.levels:
        return f"{coding.name}: " + values.astype(str)
    low, high = _groups(coding)
    return pd.Series(np.where(values < coding.mean, low, high), values.index)


def _joined(columns: list[pd.Series], index: pd.Index) -> pd.Series:
    return pd.Series([", ".join(names) for names in zip(*columns, strict=True)] or "", index, dtype=str)


def _people(slopes: Slopes, term: Term, plain: Fit | None, data: DataSet) -> pd.DataFrame:
    """participant, condition, group, x and y. Visits that the figure doesn't tell apart are averaged."""
    if plain is None:
        return pd.DataFrame(columns=["participant", "condition", "group", "x", "y"]).astype({"y": float})
    main, others = slopes.split(term)
    scores = fitted_scores.scores(plain, data)
    scores = scores[scores["quantity"] == slopes.quantity.name]
    values = slopes.design.at_each_visit
    own = values.reindex(pd.MultiIndex.from_frame(scores[VISIT])).set_axis(scores.index).dropna()
    groups = [_group_of(own[name], slopes.design.codings[name]) for name in others]
    points = pd.DataFrame(
        {
            "participant": scores["participant"],
            "condition": scores["condition"] if slopes.design.by_condition else slopes.design.conditions[0],
            "group": _joined(groups, own.index),
            "x": own[main],
            "y": scores["score"] * slopes.quantity.factor,
        }
    ).dropna()
    return points.groupby(["participant", "condition", "group", "x"], sort=False)["y"].mean().reset_index()


def _model(slopes: Slopes, term: Term) -> pd.DataFrame:
    """condition, group, x, mean, lower and upper: at each level, or over the range in which people lie."""
    design = slopes.design
    main, others = slopes.split(term)
    parts = []
    for number, condition in enumerate(design.conditions):
        for chosen in product(*(_groups(design.codings[name]).items() for name in others)):
            members, where = design.condition == number, {}
            for name, (label, value) in zip(others, chosen, strict=True):
                members = members & (_group_of(design.values[name], design.codings[name]) == label)
                where[name] = value
            own = design.values.loc[members, main]
            if own.empty:
                continue
            x = design.codings[main].levels or np.linspace(own.min(), own.max(), GRID)
            found = slopes.predicted(condition, pd.DataFrame({main: x, **where}))
            parts.append(found.assign(condition=condition, group=", ".join(dict(chosen)), x=x))
    return pd.concat(parts, ignore_index=True)[["condition", "group", "x", "mean", "lower", "upper"]]


def _joins_conditions(slopes: Slopes, main: str) -> bool:
    """Whether the conditions are what differs within a person, so that they belong on the axis."""
    if slopes.is_number(main) or slopes.differs_within_people(main):
        return False
    return bool((slopes.design.units.groupby("participant")["condition"].nunique() > 1).any())


def _placed(rows: pd.DataFrame, slopes: Slopes, main: str) -> pd.DataFrame:
    """Conditions are panels. So are groups, unless they can be lines of their own in one panel."""
    conditions = [rows["condition"]] if len(slopes.design.conditions) > 1 else []
    groups = [rows["group"]] if (rows["group"] != "").any() else []
    if slopes.is_number(main):
        return rows.assign(panel=_joined(conditions, rows.index), series=rows["group"])
    if _joins_conditions(slopes, main):
        levels = _group_of(rows["x"], slopes.design.codings[main])
        return rows.assign(panel=_joined([*groups, levels], rows.index), level=rows["condition"])
    return rows.assign(panel=_joined([*conditions, *groups], rows.index), level=rows["x"])


def _caption(slopes: Slopes, term: Term, with_people: bool) -> str:
    main, others = slopes.split(term)
    if slopes.is_number(main):
        said = ["A line is the model's estimate for the typical participant, with its 95% band."]
    else:
        said = ["Large points are the model's estimates for the typical participant, with 95% intervals."]
    if rest := [name for name in slopes.design.codings if name not in term]:
        said.append(f"The estimates hold {labels.joined(rest)} at the average.")
    for name in filter(slopes.is_number, others):
        said.append(f"Low and high {name} are one SD below and above its mean, at which people are split.")
    if with_people:
        within = slopes.differs_within_people(main) or _joins_conditions(slopes, main)
        joins = within and not slopes.is_number(main)
        said.append(
            f"Small points are participants' scores{', with each person joined' if joins else ''}. They come "
            "from a fit without covariates, which draws people together, so they can show less of an effect."
        )
    return " ".join(said)


def picture(slopes: Slopes, term: Term, plain: Fit | None, data: DataSet) -> Figure | None:
    """`plain` is the fit without covariates, if it is finished. What can't be estimated has no figure."""
    main, others = slopes.split(term)
    numbers = _model(slopes, term).dropna()
    if numbers.empty:
        return None
    model, people = _placed(numbers, slopes, main), _placed(_people(slopes, term, plain, data), slopes, main)

    def draw() -> "Chart":
        if slopes.is_number(main):
            return charts.people.scatter(people, main, slopes.quantity.axis, model)
        x_title = "Condition" if _joins_conditions(slopes, main) else main
        return charts.people.groups(people, model, x_title, slopes.quantity.axis)

    title = f"{slopes.quantity.label} by {labels.joined([*others, main])}"
    if not slopes.fit.passed:
        title += f" ({FAILED})"
    numbers = numbers.rename(columns={"x": "value"}).assign(covariate=main)
    numbers = numbers[["condition", *(["group"] if others else []), "covariate", "value", *ENDS]]
    name = f"{slopes.quantity.name}-by-{'-and-'.join(term)}"
    return Figure(name, title, draw, _caption(slopes, term, len(people) > 0), numbers)
