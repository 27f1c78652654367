from pathlib import Path

from streamlit.testing.v1 import AppTest

from mfwm.reading import published
from mfwm.reading.files import File
from mfwm.store import datasets


def test_the_first_screen_opens_the_published_study_once(home, real, monkeypatch):
    paths = sorted(path for path in (real / "data" / "working-memory").rglob("*") if path.is_file())
    fetched = []

    def download(progress):
        fetched.append(True)
        return [File(path.name, path.read_bytes()) for path in paths]

    monkeypatch.setattr(published, "download", download)
    for _ in range(2):
        app = AppTest.from_file(Path(__file__).with_name("wrapper.py"), default_timeout=120).run()
        app.button[0].click().run()
        assert app.title[0].value == "The paper" and "Run the whole study" in [
            each.label for each in app.button
        ]
    assert len(fetched) == 1
    assert [entry.about.name for entry in datasets.listing()[0] if entry.about.published] == [published.NAME]
