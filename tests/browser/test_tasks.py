"""Each new task, from upload to a report."""

import pytest
from driving import button, choose, download, fits_finish, keep, marks, upload, visit
from playwright.sync_api import expect
from support import mfwm

SIMULATED = {
    "points": ["--task=points", "--agent=hybrid", "--set=w_x_stake=2", "--agents=12"],
    "blocks": [
        "--task=blocks",
        "--agent=hybrid+learnt-transitions",
        "--reversals=0.5",
        "--forced=0.2",
        "--visits=2",
        "--trials=150",
        "--agents=8",
    ],
}


@pytest.mark.parametrize("task", SIMULATED)
def test_from_upload_to_a_report(page, serve, tmp_path, task):
    (file := tmp_path / f"{task}.csv").write_text(mfwm("simulate", *SIMULATED[task], "--spread=0.5").stdout)
    upload(page, serve(), file)
    button(page, "Save and compare").click()
    if task == "points":
        expect(marks(page, "stays-by-amount-by-subset", "line")).to_have_count(6)  # with agents
        choose(page, "Moderators", "stake")
        expected = [keep(page), "Reward × stake (5 − 1) is", "Transitions are certain", "The points task"]
    else:
        fits_finish(page)
        visit(page, "Explain", "Learning models")
        expect(page.get_by_text("every account that plans has to learn them")).to_be_visible()
        visit(page, "People", "Reversals")
        expected = [
            keep(page),
            "Transitions reverse",
            "Model-based + learnt transitions agents",
            "Forced, and so",
        ]
    visit(page, "Report", "Report and study file")
    report = download(page, button(page, "Download the report"), tmp_path).read_text()
    assert [words for words in expected if words not in report] == []
