import shutil
from urllib.parse import urlsplit

import pytest
from driving import Server
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """Fails the test if the page throws, or asks any other host for anything."""
    context, problems = (
        chromium.new_context(viewport={"width": 1366, "height": 900}, reduced_motion="reduce"),
        [],
    )

    def note(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            problems.append(request.url)

    context.on("request", note)
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("dialog", lambda dialog: problems.append(dialog.message))
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()
    assert not problems


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(**options):
        servers.append(Server(**{"home": tmp_path / "Études, à moi", **options}))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        assert "Traceback" not in server.process.communicate()[0]
