"""Opening a plan in the form, as renaming it does, must not turn it into another question."""

import pytest
from streamlit.testing.v1 import AppTest

from mfwm.agents.simulate import Population
from mfwm.models.regression import Regression
from mfwm.planning import running
from mfwm.planning.plans import ModelRecovery, ParameterRecovery, Precision, Slope
from mfwm.tasks import TASKS

SIZES = {"participants": (9, 33), "trials": (77,), "repetitions": 2, "seed": 5}
DAW = {"task": TASKS["daw"].but(common_probability=0.75), **SIZES}
FOUR_STATES = {"task": TASKS["working-memory"], **SIZES}
ODD = Population(agent="model-free+second-letter+forgetting+stickiness", values={"beta": 31.4}, spread=0.33)
HYBRID = Population(agent="hybrid+stickiness", spread=0.7)
FITTED = Population(
    agent="model-based", values={"alpha": 0.123}, concentrations={"alpha": 4}, sds={"beta": 1}, spread=0.7
)


def page():
    import streamlit as st

    from mfwm.ui.plan_form import form

    st.session_state["result"] = form(None, st.session_state["start"])


@pytest.mark.parametrize(
    "plan",
    [
        Precision(populations={"young": ODD, "old": FITTED}, term="reward", **FOUR_STATES),
        Precision(populations={"a": HYBRID, "b": HYBRID}, correlation=0, **DAW),
        Slope(
            populations={"a": HYBRID},
            parameter="alpha1",
            correlation=-0.25,
            regression=Regression(varying="independent", controls=False, prior_sd=2),
            **DAW,
        ),
        ParameterRecovery(populations={"a": HYBRID}, **DAW),
        ModelRecovery(populations={"a": FITTED, "b": ODD}, **FOUR_STATES),
    ],
    ids=lambda plan: plan.kind,
)
def test_an_untouched_form_keeps_the_runs(plan):
    app = AppTest.from_function(page, default_timeout=120)
    app.session_state["start"] = plan
    assert not app.run().exception
    after = running.steps(app.session_state["result"])
    assert [step.key for step in after] == [step.key for step in running.steps(plan)]
