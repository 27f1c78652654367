"""Makes the walk-through's simulated study, and the manual's pictures by working through it in Chromium.

Run it from a clone, after `make test` has installed the browser:  .venv/bin/python docs/images/make.py
"""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, expect, sync_playwright

from mfwm.agents.simulate import Population, simulate
from mfwm.tables import trial_export
from mfwm.tasks import TASKS

IMAGES = Path(__file__).parent
STUDY = IMAGES.parent / "simulated-patients.zip"
sys.path.insert(0, str(IMAGES.parents[1] / "tests"))

from driving import Server, button, choose, fits_finish, keep, upload, visit  # noqa: E402

PEOPLE = 50


def write_study() -> None:
    """A file for each person and a table of participants. Patients and older people plan less."""
    rng = np.random.default_rng(1)
    people = pd.DataFrame(
        {
            "subject": [f"s{number + 1:02}" for number in range(PEOPLE)],
            "group": np.tile(["control", "patient"], PEOPLE // 2),
            "age": rng.integers(20, 71, PEOPLE),
        }
    )
    planning = (
        7 - 3.5 * (people["group"] == "patient") - 0.08 * (people["age"] - 45) + rng.normal(0, 1, PEOPLE)
    )
    files = {"participants.csv": people}
    for seed, (subject, beta_mb) in enumerate(zip(people["subject"], planning, strict=True)):
        values = {"beta_mb": beta_mb, "beta_mf": rng.normal(2, 0.7), "stickiness": rng.normal(0.6, 0.3)}
        agent = simulate({"all": Population(agent="two-weight", values=values)}, TASKS["daw"], 1, seed)
        trials = trial_export(agent).drop(columns=["participant", "condition", "missed", "common"]).round(3)
        names = {"choice": "choice1", "final_state": "state", "second_choice": "choice2"}
        files[f"{subject}.csv"] = trials.rename(columns=names).assign(subject=subject)
    with zipfile.ZipFile(STUDY, "w") as archive:
        for name, table in files.items():
            # A ZipInfo has a fixed date, so the same study gives the same file.
            archive.writestr(zipfile.ZipInfo(name), table.to_csv(index=False), zipfile.ZIP_DEFLATED)


def picture(page: Page, name: str) -> None:
    fits_finish(page, timeout=30 * 60_000)
    page.mouse.move(0, 0)
    page.wait_for_timeout(2000)  # for the charts, which are drawn after the page
    page.screenshot(path=IMAGES / f"{name}.png")


def walk_through(page: Page, server: Server) -> None:
    page.goto(server.url)
    expect(page.locator("svg.marks")).to_have_count(2)
    picture(page, "home")

    upload(page, server, STUDY)
    page.get_by_role("textbox", name="Name").fill("Patient study")
    page.keyboard.press("Tab")
    picture(page, "upload")
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")
    picture(page, "compare")
    keep(page)

    visit(page, "People", "Covariates")
    choose(page, "Covariates", "group")
    choose(page, "Covariates", "age")
    button(page, "Fit this model").click()
    picture(page, "covariates")
    keep(page)

    visit(page, "Explain", "Learning models")
    button(page, "Fit these accounts").click()
    picture(page, "learning")
    keep(page)

    visit(page, "Report", "Report and study file")
    picture(page, "report")


def main() -> None:
    write_study()
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        server = Server(home)
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.set_default_timeout(120_000)
            walk_through(page, server)
        finally:
            server.process.terminate()
            server.process.wait()


if __name__ == "__main__":
    main()
