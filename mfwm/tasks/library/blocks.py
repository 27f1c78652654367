"""The task of Akam, Costa & Dayan (2015, PLoS Comput Biol 11: e1004648), and of most animal work."""

from mfwm.tasks.environment import Blocks
from mfwm.tasks.form import TaskForm
from mfwm.tasks.task import Task


class BlocksTask(TaskForm):
    name = "blocks"
    label = "Blocks task"
    source = "Akam et al., 2015"
    usual = Task(
        destinations={"": 0},
        common_probability=0.8,
        second_choice=False,
        trials=300,
        reward_probabilities=(0.8, 0.2),
        blocks=Blocks(),
    )

    def fits(self) -> bool:
        return self.blocks and len(self.initial_states) == 1 and not self.certain
