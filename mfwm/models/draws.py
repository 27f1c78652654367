"""A fit's draws under their names, as R's posterior package reads them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mfwm.arrays import Floats
from mfwm.errors import InputError
from mfwm.models.model import CHAINS
from mfwm.models.request import Fit
from mfwm.trials.dataset import DataSet

NOT_KEPT = (
    "This fit was made before participants' draws were kept. To get them, fit it again with another seed, or "
    "clear its data set's fits first."
)


def _indexed(names: pd.Series, indices: pd.DataFrame) -> list[str]:
    """As in reward[sequential]."""
    written = [",".join(filter(None, row)) for row in indices.astype(str).to_numpy()]
    return [f"{name}[{index}]" if index else name for name, index in zip(names, written, strict=True)]


def _table(names: list[str], draws: Floats) -> pd.DataFrame:
    """From (chain, draw, name)."""
    chain, iteration = np.indices(draws.shape[:2]).reshape(2, -1) + 1
    places = pd.DataFrame({".chain": chain, ".iteration": iteration, ".draw": np.arange(len(chain)) + 1})
    return pd.concat([places, pd.DataFrame(draws.reshape(len(chain), -1), columns=names)], axis=1)


def _group(fit: Fit, subset: str = "") -> tuple[list[str], Floats]:
    rows = fit.tables["summary"].query("not contrast").dropna(subset="mean")
    indices = pd.DataFrame({"subset": subset, "condition": rows["condition"]})
    if rows["condition"].nunique() == 1:
        indices["condition"] = ""
    return _indexed(rows[fit.model.estimates], indices), fit.draws[:, :, rows.index]


def _with_participants(fit: Fit, data: DataSet, subset: str = "") -> tuple[list[str], Floats]:
    if "participant_draws" not in fit.tables:
        raise InputError(NOT_KEPT)
    rows = fit.tables["participant_draws"]
    own = np.stack(rows["draws"].to_list(), axis=1).reshape(CHAINS, -1, len(rows))
    indices = pd.DataFrame(
        {"subset": subset, "participant": np.array(data.participants)[rows["participant"]]}
    )
    apart = [name for name in ("condition", "visit") if rows.groupby("participant")[name].nunique().max() > 1]
    known = ~np.isnan(own[0, 0])
    names = _indexed("own_" + rows["name"][known], indices.join(rows[apart])[known])
    group_names, group = _group(fit, subset)
    return [*group_names, *names], np.concatenate(
        [group[:, :: rows["step"].iloc[0]], own[:, :, known]], axis=2
    )


def group_draws(fit: Fit) -> pd.DataFrame:
    """.chain, .iteration, .draw, and a column for each term or parameter, with any condition in brackets."""
    return _table(*_group(fit))


def participant_draws(fit: Fit, data: DataSet) -> pd.DataFrame:
    """The `group_draws`, thinned, and beside them each participant's own values, as in own_reward[P01]."""
    return _table(*_with_participants(fit, data))


def of_subsets(fits: Mapping[str, Fit], participants_of: DataSet | None = None) -> pd.DataFrame:
    """Several subsets' fits in one table, each cut to the shortest. The subset is a name's first index."""
    parts = []
    for subset, fit in fits.items():
        index = subset if len(fits) > 1 else ""
        parts.append(
            _with_participants(fit, participants_of, index) if participants_of else _group(fit, index)
        )
    length = min(draws.shape[1] for _, draws in parts)
    names = [name for own, _ in parts for name in own]
    return _table(names, np.concatenate([draws[:, :length] for _, draws in parts], axis=2))
