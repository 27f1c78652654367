import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mfwm.errors import MfwmError
from mfwm.progress import silent
from mfwm.reading import published


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A loopback server with two files, and their registry."""
    monkeypatch.setenv("MFWM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    contents = {"results/1.csv": b"one", "results/2.csv": b"two"}
    (tmp_path / "results").mkdir()
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    registry = tmp_path / "registry"
    registry.write_text("".join(f"{name} {hashlib.sha256(c).hexdigest()}\n" for name, c in contents.items()))
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server, partial(published.download, silent, f"http://127.0.0.1:{server.server_port}/", registry)
    server.shutdown()
    server.server_close()


def test_a_changed_file_is_refused_and_the_next_try_works(repository, tmp_path):
    _, download = repository
    (tmp_path / "results/2.csv").write_bytes(b"changed")
    with pytest.raises(MfwmError, match=r"2\.csv isn't the file that was published"):
        download()
    (tmp_path / "results/2.csv").write_bytes(b"two")
    assert [file.content for file in download()] == [b"one", b"two"]


def test_offline_it_says_that_the_files_can_be_uploaded(repository):
    server, download = repository
    server.shutdown()
    server.server_close()
    with pytest.raises(MfwmError, match=r"could not be fetched.*upload"):
        download()


def test_the_registry_holds_the_real_files_digests(real):
    listed = {line.split()[0].rpartition("/")[2]: line.split()[1] for line in published.REGISTRY.open()}
    files = (real / "data" / "working-memory").rglob("*.csv")
    assert listed == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
