import re
import signal

import pandas as pd
import pytest
from driving import FIRST_FIT, bars, button, download, fits_finish, marks, sentences, upload, visit
from playwright.sync_api import expect
from support import HOSTILE, chains, descendants, gone, table


def test_the_published_files_from_upload_to_the_papers_figures(page, serve, real, shared_home, tmp_path):
    home = tmp_path / "home"
    for folder in (home, shared_home / "fits"):
        folder.mkdir(parents=True, exist_ok=True)
    (home / "fits").symlink_to(shared_home / "fits")  # other tests fit the same learning models
    page.set_viewport_size({"width": 1280, "height": 720})
    upload(page, serve(home=home), real / "data" / "working-memory")
    button(page, "Save and compare").click()
    expect(bars(page, "stays-same-letters")).to_have_count(16)  # people and agents, before any fit

    visit(page, "Compare", "The paper")
    button(page, "Run the whole study").click()
    expect(bars(page, "figure-3")).to_have_count(8, timeout=FIRST_FIT)  # people come first
    fits_finish(page)
    expect(page.get_by_text("Methods and diagnostics (passed)")).to_be_visible()
    for number in range(3, 11):
        name = f"figure-{number}"
        if number < 7:
            expect(bars(page, name)).to_have_count(4 * 4)
        else:
            expect(marks(page, name, "symbol")).to_have_count(6 * 6)
        box = page.locator(f".st-key-figure-{number}").bounding_box()
        assert box["height"] < 720 - 60 and box["x"] + box["width"] <= 1280  # the menu is 60 high
    row = page.locator(".st-key-reward-coefficients tr").filter(
        has_text=re.compile("Same second letter.*sequential")
    )
    expect(row.locator("td").nth(3)).to_have_text(re.compile(r"−0\.(19|20|21) \[−0\.[34]"))

    saved = download(page, button(page.locator(".st-key-figure-7"), "CSV"), tmp_path)
    lower = pd.read_csv(saved).set_index(["panel", "term"]).sort_index()["lower"]
    assert lower["model-free (simulated)", "reward"] > 0 > lower["model-based (simulated)", "reward"]
    assert lower["model-based (simulated)", "reward_x_transition"] > 0
    expect(button(page, "Fit the rival accounts")).to_be_visible()


def test_from_upload_to_a_report_and_a_study_that_opens_without_stan(page, serve, chromium, tmp_path):
    file = tmp_path / "<b>__x__ ![a](b).csv"
    table(count=6, conditions=HOSTILE).to_csv(file, index=False)
    upload(page, serve(), file)
    button(page, "Save and compare").click()
    expect(sentences(page)).to_have_count(6, timeout=FIRST_FIT)
    fits_finish(page)
    said = sentences(page).all_inner_texts()[:4]
    assert [sentence.rpartition(": ")[0] for sentence in said] == HOSTILE
    expect(page.locator(".st-key-coefficients svg.marks")).to_contain_text("__s01__")
    marks(page, "coefficients", "symbol").nth(4).hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(HOSTILE[2])
    assert page.locator("img").count() == 0

    visit(page, "Report", "Report and study file")
    fits_finish(page)
    report = download(page, button(page, "Download the report"), tmp_path)
    study = download(page, button(page, "Download the study file"), tmp_path)

    offline, asked = chromium.new_context(offline=True).new_page(), []
    offline.route("http*://**", lambda route: asked.append(route.request.url) or route.abort())
    offline.goto(report.as_uri())
    drawn = offline.locator("figure:has(svg)").first.locator(".mark-rect.role-mark > path")
    assert drawn.count() == 2 * 16  # each bar, and the tick on top of it
    assert set(said) <= set(offline.locator("li").all_inner_texts())
    assert not asked and "-0001" not in report.read_text()
    offline.close()

    empty = tmp_path / "reviewer"
    no_stan = {"MFWM_CACHE": str(empty / "cache"), "HOME": str(empty), "CMDSTAN": ""}
    upload(page, serve(home=empty / "home", MFWM_CONDA_CHANNEL=empty.as_uri(), **no_stan), study)
    button(page, "Open the study").click()
    page.locator(".st-key-kept-results").get_by_role("button", name="Open").click()
    expect(sentences(page)).to_have_text(said)
    expect(marks(page, "coefficients", "symbol")).to_have_count(8)
    assert not (empty / "cache").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_a_fit_outlasts_its_tab_but_not_its_server(page, serve, tmp_path, how):
    table(count=1500, trials=40).to_csv(tmp_path / "large.csv", index=False)
    server = serve()
    upload(page, server, tmp_path / "large.csv")
    button(page, "Save and compare").click()
    running = chains(server.process.pid)
    page.goto("about:blank")
    page.wait_for_timeout(500)
    family = descendants(server.process.pid)
    assert set(running) <= set(family)
    server.process.send_signal(how)
    server.process.wait(20)
    assert gone(family)
