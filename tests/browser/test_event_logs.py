"""Logs of events on the Upload page."""

from driving import button, choose, settle, upload
from playwright.sync_api import expect
from reading.event_logs import stamped
from reading.test_logs import TRUE
from support import counts, data_of

from mfwm.store import datasets


def test_the_events_are_corrected_by_clicking(page, serve, tmp_path, monkeypatch):
    (folder := tmp_path / "logs").mkdir()
    for name, text in stamped().items():  # with names that mislead the guess
        (folder / name).write_text(text.replace("nothing", "win tone").replace("coin", "drop"))
    upload(page, serve(home=tmp_path / "home"), folder)
    expect(button(page, "Save and compare")).to_be_disabled()
    for meaning, label, event in (("reward", "A reward", "drop"), ("no_reward", "No reward", "win tone")):
        page.locator(f"[class*=st-key-events-][class*='-{meaning}']").get_by_role(
            "button", name="Clear all"
        ).click()
        settle(page)
        choose(page, label, event)
    expect(button(page, "Save and compare")).to_be_disabled()
    page.get_by_text("Yes", exact=True).click()
    settle(page)
    button(page, "Save and compare").click()
    expect(page.locator("h1")).to_have_text("Compare")
    monkeypatch.setenv("MFWM_HOME", str(tmp_path / "home"))
    (saved,) = (entry for entry in datasets.listing()[0] if entry.about.name == "logs")
    assert counts(saved.stored()) == counts(data_of(TRUE))
