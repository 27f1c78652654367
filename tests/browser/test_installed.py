import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import requests
from driving import FIRST_FIT, button, marks, settle
from playwright.sync_api import expect

from mfwm.ui.shell import HOME, PAGES

ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_every_page_and_fits(page, serve, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, ROOT], check=True)
    (wheel,), installed = tmp_path.glob("*.whl"), tmp_path / "installed"
    venv.create(installed)
    pip = [sys.executable, "-m", "pip", "--python", installed / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed. A path in a .pth file doesn't bring that folder's editable mfwm along.
    (next(installed.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    server = serve(command=[installed / "bin/mfwm", "--no-browser", "--port"], cwd=tmp_path)
    page.goto(server.url)
    button(page, "See an example study").click()
    expect(marks(page, "coefficients", "symbol")).to_have_count(6, timeout=FIRST_FIT)
    for name, title in (each for pages in PAGES.values() for each in pages):
        page.goto(server.url if name == HOME else server.url + name)
        expect(page.locator("h1")).to_contain_text(title)
        settle(page)
        assert bool(page.locator(".mfwm-notice.error").count()) == (name == "reversals")  # it has no blocks
        for chart in page.get_by_test_id("stVegaLiteChart").all():
            expect(chart.locator(".role-mark > *").first).to_be_attached()


def test_streamlit_run_listens_on_loopback_and_answers_only_its_own_pages(page, serve):
    server = serve(command=[sys.executable, "-m", "streamlit", "run", "app.py", "--server.port"], cwd=ROOT)
    page.goto(server.url + "extrapolation")
    expect(marks(page, "extrapolation-accuracy", "line")).to_have_count(1)
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {address.ip for each in sockets for address in (each.laddr, each.raddr) if address} == {
        "127.0.0.1"
    }
    with requests.Session() as session:
        session.trust_env = False
        assert session.get(server.url, headers={"Origin": "http://other.invalid"}).status_code == 403
