"""Runs a rule on arrays: agents who choose for themselves, and agents who are shown people's trials.

Parameters are (sequences, copies): each sequence of trials is met by several agents at once, such as one for
each posterior draw. Per-trial arrays run sequence after sequence.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mfwm.arrays import Bools, Floats, Ints
from mfwm.rules import Rule, where
from mfwm.rules.arithmetic import Number
from mfwm.rules.mistakes import explained
from mfwm.rules.table import each
from mfwm.rules.trial import FACTS, Situation, Trial
from mfwm.tasks.environment import Environment, Schedule
from mfwm.tasks.form import Events, TaskForm
from mfwm.trials.sequences import Sequences

AT_ONCE = 30_000  # agents; more would not fit the processor's cache


def _steps(
    rule: type[Rule], values: Mapping[str, Floats], states: int, second_choice: bool, length: Ints
) -> Iterator[tuple[int, Ints, Rule, dict[str, Floats]]]:
    """For each trial in turn: its number, its rows, and the learner and parameters of those who have one.

    The longest sequences come first, so those that have ended can be cut off, and cost nothing more.
    """
    start, order = np.cumsum(length) - length, np.argsort(-length, kind="stable")
    size = max(1, AT_ONCE // next(iter(values.values())).shape[1])
    for first in range(0, len(order), size):
        playing = order[first : first + size]
        learner, p = rule(states, second_choice), {name: value[playing] for name, value in values.items()}
        for number in range(length[playing[0]]):
            if length[playing[-1]] <= number:
                playing = playing[length[playing] > number]
                p = {name: value[: len(playing)] for name, value in p.items()}
                _keep_first(learner, len(playing))
            yield number, start[playing] + number, learner, p


def _keep_first(learner: Rule, count: int) -> None:
    for table in learner.tables:
        table.value = each(lambda cell: cell[:count] if np.ndim(cell) else cell, table.value)


@dataclass(frozen=True)
class Played:
    """What free-running agents did, as (trials, copies)."""

    choice: Bools
    aim: Bools
    final: Bools
    option: Bools
    swapped: Bools  # whether each final state had the other's payoff
    reward: Floats  # from 0 to 1

    def events(self, schedule: Schedule, best_state: Ints) -> Events:
        common = self.final == self.aim
        return Events(
            schedule.state[:, None], self.choice, self.aim, common, self.reward, best_state[:, None]
        )


def _chosen(logit: Floats, chance: Floats, forced: Ints) -> Bools:
    return np.where(forced[:, None] < 0, chance >= expit(logit), forced[:, None] == 1)


def play(
    rule: type[Rule], values: Mapping[str, Floats], schedule: Schedule, rng: np.random.Generator
) -> Played:
    views = np.array(rule.views(schedule.initial_states))
    second_choice, copies = schedule.payoff.shape[2] == 2, next(iter(values.values())).shape[1]
    environment, shape = Environment(schedule, copies, rng), (len(schedule.state), copies)
    state, destination = views[schedule.state, None], schedule.destination[:, None] == 1
    key = np.zeros_like(destination) if schedule.key is None else schedule.key[:, None]
    codes = [column.to_numpy()[:, None] for _, column in schedule.moderators.items()]
    played = Played(*np.zeros((5, *shape), bool), reward=np.zeros(shape, np.float32))  # type: ignore[misc]
    with explained(rule.files):
        for number, rows, learner, p in _steps(rule, values, views.max() + 1, second_choice, schedule.length):
            before = rows - 1 if number else rows  # on the first trial, these still hold zeros
            situation = Situation(
                state=state[rows],
                destination=destination[rows],
                common_probability=schedule.common_probability[rows, None],
                first=np.full((len(rows), 1), number == 0),
                previous_aim=(played.choice[before] != destination[before]) & (number > 0),
                previous_final=played.final[before],
                previous_rewarded=played.reward[before] > 0.5,
                key=key[rows],
                previous_key=(played.choice[before] != key[before]) & (number > 0),
                moderators=tuple(code[rows] for code in codes),
            )
            now, chance = rule.on_trial(p, situation), rng.random((4, len(rows), copies))
            choice = _chosen(learner.logit(now, situation), chance[0], schedule.forced_choice[rows])
            aim = environment.aim(rows, choice)
            final, option = environment.arrive(rows, aim, chance[1]), np.zeros_like(aim)
            if second_choice:
                option = _chosen(learner.second_logit(now, final), chance[2], schedule.forced_option[rows])
            reward = environment.pay(rows, final, option, chance[3])
            learner.learn(
                now, Trial(**vars(situation), choice=choice, final=final, option=option, reward=reward)
            )
            played.choice[rows], played.aim[rows], played.final[rows] = choice, aim, final
            played.option[rows], played.reward[rows], played.swapped[rows] = (
                option,
                reward,
                environment.swapped(rows),
            )
            environment.end_trial(rows, aim)
    return played


def as_seen(rule: type[Rule], played: Sequences, task: TaskForm) -> Trial:
    """People's trials as the rule is told them, with (trials,) in every field."""
    first = np.zeros(len(played.row), bool)
    first[played.start] = True

    def previous(values: Ints | Bools) -> Bools:
        return np.roll(values > 0, 1) & ~first

    return Trial(
        state=np.array(rule.views(task.initial_states))[played.state],
        destination=played.destination == 1,
        common_probability=played.common_probability,
        first=first,
        previous_aim=previous(played.destination ^ played.choice),
        previous_final=previous(played.final),
        previous_rewarded=previous(played.reward > 0.5),
        key=played.key,
        previous_key=previous(played.key ^ played.choice),
        moderators=tuple(played.moderators.T),
        choice=played.choice == 1,
        final=played.final == 1,
        option=played.option == 1,
        reward=played.reward,
        forced=played.forced,
        second_forced=played.second_forced,
    )


@dataclass(frozen=True)
class Replayed:
    """One trial of several sequences. Arrays are (rows, copies), or broadcast to that."""

    rows: Ints
    log_probabilities: list[Floats]  # of the first choice, and of the second if there is one; 0 if forced
    recorded: Mapping[str, Number]  # the rule's values and prediction errors


def replay(
    rule: type[Rule],
    values: Mapping[str, Floats],
    played: Sequences,
    task: TaskForm,
) -> Iterator[Replayed]:
    """How likely the agents find each of the people's choices, having learnt from the trials before it."""
    seen, states = as_seen(rule, played, task), max(rule.views(task.initial_states)) + 1
    for _, rows, learner, p in _steps(rule, values, states, task.second_choice, played.length):
        facts = {name: getattr(seen, name)[rows, None] for name in FACTS}
        trial = Trial(**facts, moderators=tuple(code[rows, None] for code in seen.moderators))
        with explained(rule.files):
            now = rule.on_trial(p, trial)
            stages = [(trial.choice, learner.logit(now, Situation.of(trial)), trial.forced)]
            if task.second_choice:
                stages.append((trial.option, learner.second_logit(now, trial.final), trial.second_forced))
            learner.learn(now, trial)
        shape = next(iter(p.values())).shape
        log_p = [_log_expit(where(made, -1.0, 1.0) * logit) * ~forced for made, logit, forced in stages]
        yield Replayed(rows, [np.broadcast_to(each, shape) for each in log_p], learner.recorded)


def _log_expit(x: Floats) -> Floats:
    """SciPy's log_expit in NumPy's vector instructions, which are several times as fast."""
    return np.minimum(x, 0) - np.log(1 + np.exp(-np.abs(x)))
