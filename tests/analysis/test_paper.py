"""The published study, from the fits to the conclusions that the pages draw."""

import pytest
from support import agents

from mfwm.analysis import assumptions, learning, paper
from mfwm.engine import fits
from mfwm.errors import InputError
from mfwm.models.request import Request
from mfwm.trials.pairs import LETTER_SUBSETS


def test_the_assumption_check_flags_the_papers_two_anomalies(working_memory):
    found = {subset: fits.fit(Request(working_memory, paper.regression(subset))) for subset in LETTER_SUBSETS}
    checked = assumptions.check(working_memory, found)
    assert checked.query("flagged")[["subset", "condition", "term"]].to_numpy().tolist() == [
        ["same-second-letter", "sequential", "reward"],
        ["different-letters", "simultaneous", "reward"],
    ]
    said = assumptions.findings(checked, assumptions.predictions(working_memory, paper.regression("all")))
    assert said[0].startswith("16 comparisons were made, and 2 flagged.")
    assert "Agents that could produce every flagged sign: transition-dependent." in said


def test_the_whole_study(working_memory):
    paper.start(working_memory).join()
    assert [fits.fit(request).passed for request in paper.requests(working_memory)] == [True] * paper.FITS
    figures = paper.figures(working_memory, "same-letters")
    assert list(figures.stays.stays()["panel"].unique()) == [
        "A. model-free (simulated)",
        "B. model-based (simulated)",
        "C. simultaneous",
        "D. sequential",
    ]
    lower = figures.coefficients.set_index(["panel", "term"])["lower"]
    assert lower["model-free (simulated)", "reward"] > 0 > lower["model-based (simulated)", "reward"]
    assert lower["model-based (simulated)", "reward_x_transition"] > 0
    row = paper.beside_the_paper(working_memory, True).set_index(["subset", "condition"])
    assert row.loc["same-second-letter", "sequential"].str.startswith("-0.2").all()

    overall, by_participant = learning.comparison(learning.stored(working_memory), working_memory)
    totals = by_participant.groupby("model")["elpd"].sum()
    assert list(totals[overall["model"]]) == pytest.approx(list(overall["elpd"]))
    assert (overall["elpd"] > 10_250 * -0.693).all()  # better than chance


def test_another_design_is_refused():
    with pytest.raises(InputError, match="two conditions"):
        paper.start(agents("daw", conditions="ab"))
