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
from mfwm.rules.trial import Situation, Trial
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
    final: Bools
    option: Bools
    reward: Bools

    def events(self, schedule: Schedule, best_state: Ints) -> Events:
        aim = self.choice ^ (schedule.destination == 1)[:, None]
        reward = self.reward.astype(np.float32)
        return Events(
            schedule.state[:, None], self.choice, aim, self.final == aim, reward, best_state[:, None]
        )


def play(
    rule: type[Rule], values: Mapping[str, Floats], schedule: Schedule, rng: np.random.Generator
) -> Played:
    views = np.array(rule.views(schedule.initial_states))
    environment = Environment(schedule)
    state, destination = views[schedule.state, None], environment.destination
    second_choice, copies = schedule.reward_probability.shape[2] == 2, next(iter(values.values())).shape[1]
    choices, finals, options, rewards = np.zeros((4, len(state), copies), bool)
    with explained(rule.files):
        for number, rows, learner, p in _steps(rule, values, views.max() + 1, second_choice, schedule.length):
            before = rows - 1 if number else rows  # on the first trial, these still hold zeros
            situation = Situation(
                state=state[rows],
                destination=destination[rows],
                common_probability=environment.common_probability[rows],
                first=np.full((len(rows), 1), number == 0),
                previous_aim=(choices[before] != destination[before]) & (number > 0),
                previous_final=finals[before],
                previous_rewarded=rewards[before],
            )
            chance = rng.random((4, len(rows), copies))
            choice = chance[0] >= expit(learner.logit(p, situation))
            final = environment.arrive(rows, choice, chance[1])
            option = np.zeros_like(final)
            if second_choice:
                option = chance[2] >= expit(learner.second_logit(p, final))
            reward = environment.pay(rows, final, option, chance[3])
            learner.learn(
                p, Trial(**vars(situation), choice=choice, final=final, option=option, reward=1.0 * reward)
            )
            choices[rows], finals[rows], options[rows], rewards[rows] = choice, final, option, reward
    return Played(choices, finals, options, rewards)


def as_seen(rule: type[Rule], played: Sequences, task: TaskForm) -> Trial:
    """People's trials as the rule is told them, with (trials,) in every field."""
    first = np.zeros(len(played.row), bool)
    first[played.start] = True

    def previous(values: Ints) -> Bools:
        return np.roll(values > 0, 1) & ~first

    return Trial(
        state=np.array(rule.views(task.initial_states))[played.state],
        destination=played.destination == 1,
        common_probability=played.common_probability,
        first=first,
        previous_aim=previous(played.destination ^ played.choice),
        previous_final=previous(played.final),
        previous_rewarded=previous(played.reward),
        choice=played.choice == 1,
        final=played.final == 1,
        option=played.option == 1,
        reward=played.reward.astype(float),
    )


@dataclass(frozen=True)
class Replayed:
    """One trial of several sequences. Arrays are (rows, copies), or broadcast to that."""

    rows: Ints
    log_probabilities: list[Floats]  # of the first choice, and of the second if there is one
    recorded: Mapping[str, Number]  # the rule's values and prediction errors


def replay(
    rule: type[Rule],
    values: Mapping[str, Floats],
    played: Sequences,
    task: TaskForm,
) -> Iterator[Replayed]:
    """How likely the agents find each of the people's choices, having learnt from the trials before it."""
    seen, states = vars(as_seen(rule, played, task)), max(rule.views(task.initial_states)) + 1
    for _, rows, learner, p in _steps(rule, values, states, task.second_choice, played.length):
        trial = Trial(**{name: column[rows, None] for name, column in seen.items()})
        with explained(rule.files):
            situation = Situation.of(trial)
            logits = [where(trial.choice, -1.0, 1.0) * learner.logit(p, situation)]
            if task.second_choice:
                logits.append(where(trial.option, -1.0, 1.0) * learner.second_logit(p, trial.final))
            learner.learn(p, trial)
        shape = next(iter(p.values())).shape
        yield Replayed(rows, [np.broadcast_to(_log_expit(x), shape) for x in logits], learner.recorded)


def _log_expit(x: Floats) -> Floats:
    """SciPy's log_expit in NumPy's vector instructions, which are several times as fast."""
    return np.minimum(x, 0) - np.log(1 + np.exp(-np.abs(x)))
