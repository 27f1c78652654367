"""Free-running agents on participants' own tasks, with fitted or given parameters."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mfwm.agents.simulate import as_data_set, check_size, checked_values, crowd_trials
from mfwm.agents.task import Schedule
from mfwm.rules import rule_named
from mfwm.settings import DEFAULT_SEED
from mfwm.trials.dataset import DataSet
from mfwm.trials.order import neutral_order
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import MAX_PARTICIPANTS, REWARD_PROBS, Floats, Ints, codes, names

MOST_TRIALS = 1000  # of one stand-in agent, so that one very long participant doesn't set the cost


def _reward_probabilities(data: DataSet, played: Sequences) -> Floats:
    """(trials, final state, option). Where the files have none, how often it paid that person."""
    stated = data.completed[REWARD_PROBS].to_numpy()[played.row].reshape(-1, 2, 2)
    stated[:, :, 1] = np.where(np.isnan(stated[:, :, 1]), stated[:, :, 0], stated[:, :, 1])
    sequence = np.repeat(np.arange(len(played.length)), played.length)
    cell, cells = sequence * 4 + played.final * 2 + played.option, 4 * len(played.length)
    observed = (np.bincount(cell, played.reward, cells) + 0.5) / (np.bincount(cell, minlength=cells) + 1)
    probability = np.where(np.isnan(stated), observed.reshape(-1, 2, 2)[sequence], stated)
    return probability if data.has_second_choice else probability[:, :, :1]


def own_tasks(data: DataSet, played: Sequences, whose: Ints, length: Ints) -> tuple[Schedule, Ints]:
    """The first `length` trials of the sequences `whose` as a schedule, and their places in `played`."""
    rows = np.repeat(played.start[whose] - np.cumsum(length) + length, length) + np.arange(length.sum())
    schedule = Schedule(
        initial_states=data.initial_states,
        choices=[*names(data.trials["choice"]), "other"][:2],
        final_states=[*names(data.trials["final_state"]), "other"][:2],
        common_probability=played.common_probability[rows],
        length=length,
        state=played.state[rows],
        destination=played.destination[rows],
        reward_probability=_reward_probabilities(data, played)[rows],
    )
    return schedule, rows


def _with_best_state(crowd: pd.DataFrame, data: DataSet, rows: Ints) -> pd.DataFrame:
    best, states = codes(data.completed["best_state"])[rows], pd.Index(names(data.trials["final_state"]))
    return crowd.assign(best_state=pd.Categorical.from_codes(best, states))


def _in_neutral_order(data: DataSet, played: Sequences) -> Ints:
    """The sequences' numbers. An anonymised copy of the data then gives the very same agents."""
    return np.argsort(np.argsort(neutral_order(data))[codes(played.keys["participant"])], kind="stable")


def own_medians(participants: pd.DataFrame, played: Sequences) -> dict[str, Floats]:
    """Each parameter's posterior median for each sequence, from a learning fit's participants table.

    It is NaN for anyone whom the fit left out.
    """
    keys = ["participant", *(name for name in ("condition", "visit") if _tells_apart(participants, name))]
    wanted = played.keys.astype(str).assign(participant=codes(played.keys["participant"]))[keys]
    medians = participants.pivot(index=keys, columns="parameter", values="median").reset_index()
    found = wanted.merge(medians, how="left")
    return {name: found[name].to_numpy(float) for name in participants["parameter"].unique()}


def _tells_apart(participants: pd.DataFrame, name: str) -> bool:
    return name in participants and participants[name].nunique() > 1


def fitted_agents(
    data: DataSet, fits: Mapping[str, pd.DataFrame], copies: int, seed: int = DEFAULT_SEED, visits: int = 1
) -> DataSet:
    """`fits` holds the participants table of each rule's fit. Each rule's agents are a condition.

    They keep the data's conditions too if a fit tells those apart, or their transition probabilities do.
    Each agent plays its task `visits` times. More visits, unlike more copies, cost a regression nothing.
    """
    played, rng = sequences(data), np.random.default_rng(seed)
    check_size(len(fits) * copies * len(played.length), len(fits) * copies * visits * len(played.row))
    apart = len(set(data.common_probabilities.values())) > 1
    apart |= any(_tells_apart(participants, "condition") for participants in fits.values())
    order = _in_neutral_order(data, played)
    crowds, probabilities = {}, {}
    for name, participants in fits.items():
        medians = own_medians(participants, played)
        members = order[~np.isnan(next(iter(medians.values())))[order]]
        whose = np.tile(members, copies * visits)
        schedule, rows = own_tasks(data, played, whose, played.length[whose])
        values = {parameter: own[whose] for parameter, own in medians.items()}
        crowd = _with_best_state(
            crowd_trials(rule_named(name), values, schedule, rng), data, played.row[rows]
        )
        if visits > 1:
            visit, crowd["agent"] = np.divmod(crowd["agent"].to_numpy(), copies * len(members))
            crowd["visit"] = pd.Categorical.from_codes(visit, pd.RangeIndex(1, visits + 1).astype(str))
        if apart:
            labelled = {f"{name}, {condition}": p for condition, p in data.common_probabilities.items()}
            crowd["condition"] = pd.Categorical.from_codes(played.condition[rows], pd.Index(list(labelled)))
            probabilities.update(labelled)
        crowds[name] = crowd
    title = f"{' and '.join(fits)} agents fitted to {data.name}"
    agents = as_data_set(crowds, probabilities or data.common_probability, title)
    return replace(agents, shelf=data.shelf, running_conditions=data.runs_on if apart else None)


def stand_in_agents(
    data: DataSet,
    name: str,
    trials: int,
    values: Mapping[str, float] | None = None,
    seed: int = DEFAULT_SEED,
    longest: int = MOST_TRIALS,
) -> DataSet:
    """Agents with these parameters, or the defaults, on the participants' tasks: about `trials` in all."""
    played, rule = sequences(data), rule_named(name, data.initial_states)
    length = np.minimum(played.length, longest)
    count = min(MAX_PARTICIPANTS, int(np.ceil(trials / length.mean())))
    whose = _in_neutral_order(data, played)[np.linspace(0, len(length), count, endpoint=False).astype(int)]
    schedule, rows = own_tasks(data, played, whose, length[whose])
    own = checked_values(rule, data.has_second_choice, values or {})
    alike = {parameter: np.full(count, value) for parameter, value in own.items()}
    crowd = crowd_trials(rule, alike, schedule, np.random.default_rng(seed))
    return as_data_set({name: _with_best_state(crowd, data, played.row[rows])}, data.common_probability, name)
