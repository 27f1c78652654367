"""How carefully each participant played."""

import pandas as pd

from mfwm.arrays import Bools
from mfwm.trials.dataset import DataSet
from mfwm.trials.table import REWARD_PROBS

FAST_SECONDS = 0.15  # too soon to have seen the options
MEASURES = {
    "missed_share": "Share of trials missed",
    "one_response_share": "Share with the commonest response",
    "fast_share": "Share of fast responses",
    "reward_rate": "Reward rate",
    "chance_reward_rate": "Reward rate of chance",
    "performance": "Performance (reward rate less chance)",
}


def _chance(data: DataSet) -> pd.Series:
    """For each completed trial, what random choices would have paid. It is empty where that is unknown.

    Either first choice is as likely, so either final state is too, whatever the transitions are.
    """
    options = REWARD_PROBS if data.task.second_choice else REWARD_PROBS[::2]
    return data.completed[options].mean(axis=1, skipna=False)


def quality(data: DataSet, by: list[str], fast_seconds: float = FAST_SECONDS) -> pd.DataFrame:
    """Indexed `by` some of participant, condition and visit. A measure that the data lack is empty.

    Graded rewards count from 0 to 1. Performance is the reward rate less that of chance. Forced choices say
    nothing of the participant, so they count in neither, nor in one_response_share.
    """
    trials, completed = data.trials, data.completed
    counts = trials[by].assign(
        completed_trials=~trials["missed"], missed_trials=trials["missed"] + data.absent
    )
    table = counts.groupby(by).sum()
    table["missed_share"] = table["missed_trials"] / table.sum(axis=1)

    def mean(values: pd.Series, counted: Bools | pd.Series) -> pd.Series:
        return values.astype(float).where(counted).groupby([completed[name] for name in by]).mean()

    is_free = ~data.flagged("forced")
    responses = ["choice", "key"] if data.task.keys else ["choice"]
    first = pd.concat([mean(completed[name].cat.codes == 0, is_free) for name in responses], axis=1)
    table["one_response_share"] = first.clip(lower=1 - first).max(axis=1)
    table["fast_share"] = mean(completed["rt1"] < fast_seconds, completed["rt1"].notna())

    both_free = is_free & ~data.flagged("second_forced")
    reward, chance = pd.Series(data.events.reward, completed.index), _chance(data)
    table["reward_rate"], table["chance_reward_rate"] = mean(reward, both_free), mean(chance, both_free)
    table["performance"] = mean(reward - chance, both_free)
    return table
