"""Free-running agents on participants' own tasks, with fitted or default parameters."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mfwm.agents.learners import AGENTS, PARAMETERS
from mfwm.agents.simulate import as_data_set, check_size, play
from mfwm.agents.task import Schedule
from mfwm.settings import DEFAULT_SEED
from mfwm.trials.dataset import DataSet
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import MAX_PARTICIPANTS, REWARD_PROBS, Floats, Ints, codes, names


def _reward_probabilities(data: DataSet, played: Sequences) -> Floats:
    """(trials, final state, option). Where the files have none, how often it paid that person."""
    stated = data.completed[REWARD_PROBS].to_numpy()[played.row].reshape(-1, 2, 2)
    stated[:, :, 1] = np.where(np.isnan(stated[:, :, 1]), stated[:, :, 0], stated[:, :, 1])
    sequence = np.repeat(np.arange(len(played.length)), played.length)
    cell, cells = sequence * 4 + played.final * 2 + played.option, 4 * len(played.length)
    observed = (np.bincount(cell, played.reward, cells) + 0.5) / (np.bincount(cell, minlength=cells) + 1)
    probability = np.where(np.isnan(stated), observed.reshape(-1, 2, 2)[sequence], stated)
    return probability[:, :, : 1 + data.has_second_choice]


def _play_as(
    name: str,
    values: Mapping[str, Floats],
    data: DataSet,
    played: Sequences,
    whose: Ints,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """An agent for each entry of `whose`, on that sequence's states, routes and reward probabilities."""
    start, length = played.start[whose], played.length[whose]
    rows = np.repeat(start - np.cumsum(length) + length, length) + np.arange(length.sum())
    final_states = names(data.trials["final_state"])
    schedule = Schedule(
        initial_states=data.initial_states,
        choices=[*names(data.trials["choice"]), "other"][:2],
        final_states=[*final_states, "other"][:2],
        common_probability=data.common_probability,
        length=length,
        state=played.state[rows],
        destination=played.destination[rows],
        reward_probability=_reward_probabilities(data, played)[rows],
    )
    best = codes(data.completed["best_state"])[played.row[rows]]
    return play(AGENTS[name], values, schedule, rng).assign(
        best_state=pd.Categorical.from_codes(best, pd.Index(final_states))
    )


def medians(participants: pd.DataFrame) -> pd.DataFrame:
    """A learning fit's posterior medians, (participant and condition, parameter)."""
    return participants.pivot(index=["participant", "condition"], columns="parameter", values="median")


def fitted_agents(
    data: DataSet, fits: Mapping[str, pd.DataFrame], copies: int, seed: int = DEFAULT_SEED, visits: int = 1
) -> DataSet:
    """`fits` holds each model's participants table. Each fit, or each of its groups, is a condition.

    Each agent plays its task `visits` times. More visits, unlike more copies, cost a regression nothing.
    """
    played, rng = sequences(data), np.random.default_rng(seed)
    check_size(len(fits) * copies * len(played.length), len(fits) * copies * visits * len(played.row))
    crowds = {}
    for name, participants in fits.items():
        groups = participants["condition"].unique()
        for group in groups:
            members = np.flatnonzero((played.keys["condition"] == group) | (len(groups) == 1))
            whose = np.tile(members, copies * visits)
            own = (
                medians(participants)
                .xs(group, level="condition")
                .reindex(codes(played.keys["participant"])[whose])
            )
            values = {str(parameter): column.to_numpy() for parameter, column in own.items()}
            crowd = _play_as(name, values, data, played, whose, rng)
            if visits > 1:
                visit, crowd["agent"] = np.divmod(crowd["agent"].to_numpy(), copies * len(members))
                crowd["visit"] = pd.Categorical.from_codes(visit, pd.RangeIndex(1, visits + 1).astype(str))
            crowds[f"{name}, {group}" if len(groups) > 1 else name] = crowd
    agents = as_data_set(
        crowds, data.common_probability, f"{' and '.join(fits)} agents fitted to {data.name}"
    )
    return replace(agents, shelf=data.shelf)


def default_agents(data: DataSet, name: str, trials: int) -> DataSet:
    """Agents with the default parameters on the participants' own tasks, about `trials` trials in all."""
    played = sequences(data)
    count = min(MAX_PARTICIPANTS, int(np.ceil(trials / played.length.mean())))
    whose = np.linspace(0, len(played.length), count, endpoint=False).astype(np.int64)
    parameters = AGENTS[name].parameters(data.has_second_choice)
    values = {parameter: np.full(count, PARAMETERS[parameter].default) for parameter in parameters}
    crowd = _play_as(name, values, data, played, whose, np.random.default_rng(DEFAULT_SEED))
    return as_data_set({name: crowd}, data.common_probability, name)
