"""A rule's values and prediction errors on each of people's trials, as regressors for fMRI or EEG."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mfwm.agents.playing import replay
from mfwm.arrays import Floats
from mfwm.rules import Rule
from mfwm.rules.arithmetic import Number
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences, sequences


def _signals(
    data: DataSet, rule: type[Rule], values: Mapping[str, Floats], played: Sequences
) -> pd.DataFrame:
    """A row for each completed trial, in the order of `played`."""
    columns: dict[str, Floats] = {}
    one_copy = {name: value[:, None] for name, value in values.items()}
    for step in replay(rule, one_copy, played, data.task):
        found: dict[str, Number] = {"log_likelihood": sum(step.log_probabilities)}
        for name, log_p in zip(["choice", "second_choice"], step.log_probabilities, strict=False):
            found[f"{name}_probability"] = np.exp(log_p)
        chose_second = played.choice[step.rows, None] == 1
        for name, signal in step.recorded.items():
            if isinstance(signal, tuple):
                found[f"{name}_chosen"] = np.where(chose_second, signal[1], signal[0])
                found[f"{name}_other"] = np.where(chose_second, signal[0], signal[1])
            else:
                found[name] = signal
        for name, signal in found.items():
            if name not in columns:
                columns[name] = np.empty((len(played.row), 1))
            columns[name][step.rows] = signal
    return pd.DataFrame({name: column[:, 0] for name, column in columns.items()})


def trial_values(data: DataSet, rule: type[Rule], values: Mapping[str, Floats | float]) -> pd.DataFrame:
    """A row for each trial. Each parameter in `values` is a number, or has one for each sequence.

    Values are as they stood before the trial's outcome. A missed trial has none, nor has anyone whose
    parameters are NaN. A skipped first trial has its values, and no log likelihood.
    """
    played = sequences(data, rule.moderators)
    own = {name: np.broadcast_to(value, played.length.shape) for name, value in values.items()}
    signals = _signals(data, rule, own, played)
    signals.loc[~played.scored, "log_likelihood"] = np.nan
    signals.loc[np.repeat(np.isnan(list(own.values())).any(axis=0), played.length)] = np.nan
    signals.index = data.completed.index[played.row]
    trials = data.trials.filter(["participant", "condition", "visit", "run", "trial"])
    flags = data.trials.filter(["missed", "forced", "second_forced"]).astype(int)
    signals = signals.rename(columns={name: f"{name}_recorded" for name in [*trials.columns, *flags.columns]})
    return trials.join(signals).join(flags)
