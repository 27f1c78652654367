"""Starts the real server, and works its pages as a user would."""

import os
import re
import socket
import subprocess

from playwright.sync_api import expect
from support import MFWM, until

FIRST_FIT = 300_000  # ms; it may have to install and compile


class Server:
    def __init__(self, home, command=(*MFWM, "--no-browser", "--port"), cwd=None, port=None, **environment):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = port or free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self.process = subprocess.Popen(
            [*command, str(self.port)],
            cwd=cwd,
            env={**os.environ, "MFWM_HOME": str(home), **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        until(self.listening, 60)

    def listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0


def settle(page):
    """Waits until the script has stopped rerunning."""
    for _ in range(3):
        page.wait_for_timeout(150)
        page.wait_for_selector('[data-test-script-state="notRunning"]')


def upload(page, server, path):
    page.goto(server.url + "upload")
    page.locator("input[type=file]").nth(int(path.is_dir())).set_input_files(path)
    expect(page.get_by_role("button", name=re.compile("^(Save|Open the study)")).first).to_be_visible()
    settle(page)


def button(page, name):
    return page.get_by_role("button", name=name).first


def choose(page, label, option):
    # An expander has a height of its own while it unfolds. It then scrolls, which closes an open list.
    expect(page.locator('details[style*="height"]')).to_have_count(0)
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    page.keyboard.press("Escape")
    settle(page)


def download(page, control, folder):
    with page.expect_download() as started:
        control.click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def marks(page, figure, kind):
    """The shapes that Vega drew: rect, rule, symbol, line or text."""
    return page.locator(f".st-key-{figure} .mark-{kind}.role-mark > *")


def bars(page, figure):
    """A stay chart's bars, without the ticks on top of them, which are rects too."""
    return page.locator(f'.st-key-{figure} [aria-roledescription="rect mark"]')


def sentences(page):
    return page.locator(".mfwm-lines li").filter(has_text="Reward × transition is")


def visit(page, section, title):
    """Goes to a page by the menu, as opposed to its address."""
    page.locator("[data-testid=stTopNavSection]:visible").filter(has_text=section).first.click()
    page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title).click()
    expect(page.locator("h1")).to_have_text(title)
    settle(page)


def fits_finish(page, timeout=FIRST_FIT):
    settle(page)
    expect(page.get_by_role("progressbar")).to_have_count(0, timeout=timeout)
    settle(page)


def keep(page, place=0):
    """Keeps the page's result for the report once its fits are done, and gives its title."""
    fits_finish(page)
    title, kept = (
        page.locator(".mfwm-result").nth(place).inner_text(),
        page.get_by_text("Kept for the report"),
    )
    before = kept.count()
    button(page, "Keep for the report").click()
    expect(kept).to_have_count(before + 1)
    return title


def kept_names(page):
    return page.locator(".st-key-kept-results .mfwm-text")


def enter(page, label, value):
    field = page.locator(f'input[aria-label="{label}"]')
    field.fill(value)
    field.press("Enter")
    settle(page)


def column(page, name):
    """A column of the Upload page's table of first rows."""
    named = page.get_by_test_id("stButton").get_by_text(name, exact=True)
    return page.locator('[class*="st-key-column-"]').filter(has=named)


def meaning_of(page, name):
    return column(page, name).get_by_test_id("stMenuButton").locator("button:visible")


def give_meaning(page, name, meaning, place=0):
    """`place` tells columns of one name apart."""
    meaning_of(page, name).nth(place).click()
    page.get_by_role("menuitem", name=meaning, exact=True).click()
    settle(page)


def add_meaning(page, meaning):
    """To the column whose values are shown."""
    button(page, "Add another meaning").click()
    page.get_by_role("menuitem", name=meaning, exact=True).click()
    settle(page)
