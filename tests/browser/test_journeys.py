import re
import signal

import pandas as pd
import pytest
from driving import FIRST_FIT, button, choose, download, marks, sentences, settle, upload
from playwright.sync_api import expect
from support import (
    HOSTILE,
    chains,
    counts,
    data_of,
    descendants,
    gone,
    table,
    two_rows_a_trial,
    with_misses,
)

from mfwm.reading import layout as layouts
from mfwm.reading.read import read


def test_the_published_files_from_upload_to_the_papers_numbers(page, serve, real, tmp_path):
    server = serve()
    upload(page, server, real / "data" / "working-memory")
    button(page, "Save and compare").click()
    expect(marks(page, "stays", "rect")).to_have_count(16)  # people and both kinds of agent, before any fit
    page.get_by_text("same-second-letter", exact=True).click()
    expect(page).to_have_url(re.compile("subset=same-second-letter"))
    page.reload()
    expect(marks(page, "stays", "rule")).to_have_count(16, timeout=FIRST_FIT)
    expect(marks(page, "coefficients", "symbol")).to_have_count(24)
    expect(sentences(page).nth(1)).to_contain_text(re.compile(r"sequential: .* -0\.(19|20|21) \[-0\.[34]"))
    expect(page.get_by_text("0 divergences").first).to_be_visible()
    assert marks(page, "stays", "symbol").count() > 4 * 41

    figure = page.locator(".st-key-coefficients")
    numbers = pd.read_csv(download(page, button(figure, "CSV"), tmp_path)).set_index(["panel", "term"])
    found = numbers.loc[("sequential", "reward"), ["mean", "lower", "upper"]]
    assert list(found) == pytest.approx([-0.20, -0.39, -0.01], abs=0.03)
    assert "reward × transition" in download(page, button(figure, "SVG"), tmp_path).read_text()

    for name, people in (("magic-carpet", 24), ("spaceship", 21), ("hbayesdm", 11)):
        upload(page, server, real / "data" / name)
        summary = download(page, button(page.locator(".st-key-summary-csv"), "CSV"), tmp_path)
        assert pd.read_csv(summary)["participants"].sum() == people


def test_an_unknown_export_with_two_rows_a_trial_is_mapped_by_clicking(page, serve, tmp_path):
    study = with_misses(table(count=4, trials=120))
    two_rows_a_trial(study).to_csv(tmp_path / "export.csv", index=False)
    upload(page, serve(), tmp_path / "export.csv")
    choose(page, "Final state", "world")
    choose(page, "First-stage choice", "key")
    expect(page.get_by_text("holds the key or side pressed")).to_be_visible()
    choose(page, "First-stage choice", "picked")
    expect(page.get_by_text("Two options in each final state.")).to_be_visible()

    layout = layouts.load(str(download(page, button(page, "Download the layout"), tmp_path)))
    assert counts(read([tmp_path / "export.csv"], layout).data) == counts(data_of(study))
    button(page, "Save and compare").click()
    expect(page.locator(".st-key-stays")).to_contain_text("export")


def test_from_upload_to_a_report_and_a_study_that_opens_without_stan(page, serve, chromium, tmp_path):
    file = tmp_path / "<b>__x__ ![a](b).csv"
    table(count=6, conditions=HOSTILE).to_csv(file, index=False)
    server = serve()
    upload(page, server, file)
    button(page, "Save and compare").click()
    expect(sentences(page)).to_have_count(6, timeout=FIRST_FIT)
    said = sentences(page).all_inner_texts()[:4]
    assert [sentence.rpartition(": ")[0] for sentence in said] == HOSTILE
    expect(page.locator(".st-key-coefficients svg.marks")).to_contain_text("__s01__")
    marks(page, "coefficients", "symbol").nth(2).hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(HOSTILE[2])
    assert page.locator("img").count() == 0

    page.goto(page.url.replace(server.url, server.url + "report"))
    button(page, "robustness fits").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0, timeout=FIRST_FIT)
    settle(page)
    report = download(page, button(page, "Download the report"), tmp_path)
    study = download(page, button(page, "Download the study file"), tmp_path)

    offline, asked = chromium.new_context(offline=True).new_page(), []
    offline.route("http*://**", lambda route: asked.append(route.request.url) or route.abort())
    offline.goto(report.as_uri())
    assert offline.locator("figure svg").count() == 5
    assert offline.locator("figure").first.locator(".mark-rect.role-mark > path:visible").count() == 16
    assert set(said) <= set(offline.locator("li").all_inner_texts())
    expect(offline.locator("#robustness ~ .table").first).to_contain_text("prior SD = 25")
    assert not asked and "-0001" not in report.read_text()
    offline.close()

    empty = tmp_path / "reviewer"
    no_stan = {"MFWM_CACHE": str(empty / "cache"), "HOME": str(empty), "CMDSTAN": ""}
    upload(page, serve(home=empty / "home", MFWM_CONDA_CHANNEL=empty.as_uri(), **no_stan), study)
    button(page, "Open the study").click()
    expect(sentences(page)).to_have_text(said)
    expect(marks(page, "stays", "rule")).to_have_count(16)
    assert not (empty / "cache").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_a_fit_outlasts_its_tab_but_not_its_server(page, serve, tmp_path, how):
    table(count=600).to_csv(tmp_path / "large.csv", index=False)
    server = serve()
    upload(page, server, tmp_path / "large.csv")
    button(page, "Save and compare").click()
    running = chains(server.process.pid)
    if how == signal.SIGINT:
        button(page, "Cancel").click()
        expect(page.get_by_text("The fit was cancelled.")).to_be_visible()
        assert gone(running)
        button(page, "Fit again").click()
        running = chains(server.process.pid)
    page.goto("about:blank")
    page.wait_for_timeout(500)
    family = descendants(server.process.pid)
    assert set(running) <= set(family)
    server.process.send_signal(how)
    server.process.wait(20)
    assert gone(family)
    page.goto(serve().url + "data?data=large")
    expect(page.locator("[data-testid=stText]")).to_have_text("large")
