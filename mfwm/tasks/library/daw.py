"""The task of Daw et al. (2011, Neuron 69: 1204). Data that fit no other task are analysed as this one."""

from mfwm.tasks.form import TaskForm
from mfwm.tasks.task import Task


class Daw(TaskForm):
    name = "daw"
    label = "Daw's task"
    usual = Task(destinations={"": 0}, common_probability=0.7, second_choice=True, trials=201, drift=0.025)
    asked_last = True

    def fits(self) -> bool:
        return True
