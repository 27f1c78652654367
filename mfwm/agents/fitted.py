"""Free-running agents on participants' own tasks, with fitted or given parameters."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import softmax

from mfwm.agents.playing import replay
from mfwm.agents.reward_rates import Outcomes, inferred_amounts, inferred_rates
from mfwm.agents.simulate import as_data_set, check_size, checked_values, crowd_trials
from mfwm.arrays import Floats, Ints
from mfwm.rules import Rule, rule_named
from mfwm.settings import DEFAULT_SEED
from mfwm.tasks.environment import Schedule
from mfwm.trials.dataset import DataSet
from mfwm.trials.order import neutral_order
from mfwm.trials.sequences import Sequences, sequences
from mfwm.trials.table import MAX_PARTICIPANTS, MODERATOR, REWARD_PROBS, codes, names

MOST_TRIALS = 1000  # of one stand-in agent, so that one very long participant doesn't set the cost
# Matching takes about half a second: this many trials are tried with each candidate, in each round.
MATCHED_TRIALS, CANDIDATES, MATCHING_ROUNDS = 8_000, 150, 5


def _stated_probabilities(data: DataSet) -> Floats:
    """(completed trials, final state, option), and NaN where the files have none."""
    stated = data.completed[REWARD_PROBS].to_numpy(copy=True).reshape(-1, 2, 2)
    stated[:, :, 1] = np.where(np.isnan(stated[:, :, 1]), stated[:, :, 0], stated[:, :, 1])
    return stated if data.task.second_choice else stated[:, :, :1]


def states_its_rewards(data: DataSet) -> bool:
    stated = _stated_probabilities(data)
    if data.task.graded:  # the columns must hold amounts, and not the chances of some amount
        option = np.maximum(codes(data.completed["second_choice"]), 0)
        paid = stated[np.arange(len(stated)), codes(data.completed["final_state"]), option]
        if np.isclose(paid, data.events.reward, atol=0.01).mean() < 0.95:
            return False
    return not np.isnan(stated).any()


@lru_cache(maxsize=4)
def _payoffs(data: DataSet) -> Floats:
    """As stated, and inferred from the outcomes where they aren't."""
    stated = _stated_probabilities(data)
    if states_its_rewards(data):
        return stated
    everyone, options = sequences(data), stated.shape[2]
    order = _in_neutral_order(data, everyone)
    played = everyone.part(order, everyone.length[order])
    outcomes = Outcomes(
        option=options * played.final + played.option,
        reward=played.reward,
        best_state=codes(data.completed["best_state"])[played.row],
        first=np.isin(np.arange(len(played.row)), played.start),
    )
    inferred = np.empty_like(stated)
    infer = inferred_amounts if data.task.graded else inferred_rates
    inferred[played.row] = infer(outcomes, 2 * options).reshape(stated.shape)
    return np.where(np.isnan(stated) | data.task.graded, inferred, stated)


def own_tasks(data: DataSet, played: Sequences, whose: Ints, length: Ints) -> tuple[Schedule, Ints]:
    """The first `length` trials of the sequences `whose` as a schedule, and their places in `played`."""
    rows = played.rows_of(whose, length)
    schedule = Schedule(
        initial_states=list(data.task.initial_states),
        choices=[*names(data.trials["choice"]), "other"][:2],
        final_states=[*names(data.trials["final_state"]), "other"][:2],
        common_probability=played.common_probability[rows],
        length=length,
        state=played.state[rows],
        destination=played.destination[rows],
        is_reversed=played.is_reversed[rows],
        payoff=_payoffs(data)[played.row[rows]],
        reward_range=data.reward_range,
        key=played.key[rows] if data.task.keys else None,
        forced_choice=np.where(played.forced, played.choice, -1)[rows],
        forced_option=np.where(played.second_forced, played.option, -1)[rows],
        moderators=pd.DataFrame(played.moderators[rows]),
    )
    return schedule, rows


def _as_their_trials(crowd: pd.DataFrame, data: DataSet, rows: Ints) -> pd.DataFrame:
    """With the better state, the run and the moderators of the participants' trials `rows`."""
    best, states = codes(data.completed["best_state"])[rows], pd.Index(names(data.trials["final_state"]))
    carried = [name for name in data.trials if name == "run" or str(name).startswith(MODERATOR)]
    own = {str(name): data.completed[name].array[rows] for name in carried}
    return crowd.assign(best_state=pd.Categorical.from_codes(best, states), **own)


def _in_neutral_order(data: DataSet, played: Sequences) -> Ints:
    """The sequences' numbers. An anonymised copy of the data then gives the very same agents."""
    place = np.argsort(neutral_order(data))  # of each participant
    return np.argsort(place[codes(played.keys["participant"])], kind="stable")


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
    data: DataSet,
    fits: Mapping[type[Rule], pd.DataFrame],
    copies: int,
    seed: int = DEFAULT_SEED,
    visits: int = 1,
) -> DataSet:
    """`fits` holds the participants table of each rule's fit. Each rule's agents are a condition.

    They keep the data's conditions too if a fit tells those apart, or their transition probabilities do.
    Each agent plays its task `visits` times. More visits, unlike more copies, cost a regression nothing.
    """
    played, rng = sequences(data, next(iter(fits)).moderators), np.random.default_rng(seed)
    check_size(len(fits) * copies * len(played.length), len(fits) * copies * visits * len(played.row))
    apart = len(set(data.common_probabilities.values())) > 1
    apart |= any(_tells_apart(participants, "condition") for participants in fits.values())
    order = _in_neutral_order(data, played)
    crowds, probabilities = {}, {}
    for rule, participants in fits.items():
        name, medians = rule.name, own_medians(participants, played)
        members = order[~np.isnan(next(iter(medians.values())))[order]]
        whose = np.tile(members, copies * visits)
        schedule, rows = own_tasks(data, played, whose, played.length[whose])
        values = {parameter: own[whose] for parameter, own in medians.items()}
        crowd = _as_their_trials(crowd_trials(rule, values, schedule, rng), data, played.row[rows])
        if visits > 1:
            visit, crowd["agent"] = np.divmod(crowd["agent"].to_numpy(), copies * len(members))
            crowd["visit"] = pd.Categorical.from_codes(visit, pd.RangeIndex(1, visits + 1).astype(str))
        if apart:
            labelled = {f"{name}, {condition}": p for condition, p in data.common_probabilities.items()}
            crowd["condition"] = pd.Categorical.from_codes(played.condition[rows], pd.Index(list(labelled)))
            probabilities.update(labelled)
        crowds[name] = crowd
    title = f"{' and '.join(crowds)} agents fitted to {data.name}"
    agents = as_data_set(crowds, probabilities or data.common_probability, data.reward_range, title)
    running = data.is_running_task if apart else None
    return replace(agents, study_fits_folder=data.study_fits_folder, running_conditions=running)


def _evenly_chosen(data: DataSet, played: Sequences, trials: int, longest: int) -> tuple[Ints, Ints]:
    """Sequences and their lengths, with about `trials` in all. A small study's are taken several times."""
    length = np.minimum(played.length, longest)
    count = min(MAX_PARTICIPANTS, int(np.ceil(trials / length.mean())))
    whose = _in_neutral_order(data, played)[np.linspace(0, len(length), count, endpoint=False).astype(int)]
    return whose, length[whose]


def _on_their_tasks(
    data: DataSet,
    name: str,
    values: Mapping[str, Floats],
    whose: Ints,
    length: Ints,
    rng: np.random.Generator,
) -> DataSet:
    played = sequences(data)
    schedule, rows = own_tasks(data, played, whose, length)
    crowd = _as_their_trials(crowd_trials(rule_named(name), values, schedule, rng), data, played.row[rows])
    return as_data_set({name: crowd}, data.common_probability, data.reward_range, name)


def stand_in_agents(
    data: DataSet, name: str, trials: int, seed: int = DEFAULT_SEED, longest: int = MOST_TRIALS
) -> DataSet:
    """Agents with the default parameters on the participants' tasks: about `trials` in all."""
    whose, length = _evenly_chosen(data, sequences(data), trials, longest)
    defaults = checked_values(rule_named(name, data.task), data.task.second_choice, {})
    alike = {parameter: np.full(len(whose), value) for parameter, value in defaults.items()}
    return _on_their_tasks(data, name, alike, whose, length, np.random.default_rng(seed))


def matched_agents(data: DataSet, name: str, trials: int, seed: int = DEFAULT_SEED) -> DataSet:
    """Agents that choose as much like the participants as their rule can. It is rough, and needs no Stan.

    Candidate parameters are drawn from a normal population, and weighed by each person's likelihood. The
    population then moves to the weighted candidates (EM with importance sampling, after Huys et al. 2011,
    PLoS Comput Biol 7: e1002028).
    """
    everyone, rule, rng = sequences(data), rule_named(name), np.random.default_rng(seed)
    sample = everyone.part(
        *_evenly_chosen(data, everyone, min(MATCHED_TRIALS, len(everyone.row)), MOST_TRIALS)
    )
    person = np.repeat(np.arange(len(sample.length)), sample.length)
    parameters = list(rule.parameters_for(data.task.second_choice).values())
    mean, sd = np.array([[each.prior.mean, each.prior.sd] for each in parameters]).T

    def natural(linked: Floats) -> dict[str, Floats]:
        return {each.name: each.link.natural(linked[..., k]) for k, each in enumerate(parameters)}

    for _ in range(MATCHING_ROUNDS):
        candidates = rng.normal(mean, sd, (len(sample.length), CANDIDATES, len(parameters)))
        log_likelihood = np.zeros(candidates.shape[:2])
        for step in replay(rule, natural(candidates), sample, data.task):
            log_likelihood[person[step.rows]] += sum(step.log_probabilities)
        weight = softmax(log_likelihood, axis=1).ravel() / len(sample.length)
        candidates = candidates.reshape(-1, len(parameters))
        mean = weight @ candidates
        sd = np.maximum(
            np.sqrt(weight @ (candidates - mean) ** 2), sd / 2
        )  # few people would narrow it too soon
    whose, length = _evenly_chosen(data, everyone, trials, MOST_TRIALS)
    return _on_their_tasks(
        data, name, natural(rng.choice(candidates, len(whose), p=weight)), whose, length, rng
    )
