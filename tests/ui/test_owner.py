"""The dashboard answers the account that started it, and no other."""

import os
import socket
import threading
from http.client import HTTPConnection

import pytest
import uvicorn
from starlette.responses import PlainTextResponse
from support import until

from mfwm.ui import owner
from mfwm.ui.server import LocalOnly

ANOTHER_ACCOUNT = 65534


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        config = uvicorn.Config(LocalOnly(PlainTextResponse("data")), lifespan="off", log_config=None)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        until(lambda: server.started)
        yield listening.getsockname()
        server.should_exit = True
        thread.join()


def answer(connection, headers=None):
    connection.request("GET", "/", headers=headers or {})
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text


def test_the_plain_address_works_for_the_owner(address):
    assert answer(HTTPConnection(*address)) == (200, "data")


def test_another_account_is_refused(address, monkeypatch):
    connection = HTTPConnection(*address)
    if os.getuid() == 0:  # a socket belongs to the account that opens it
        os.seteuid(ANOTHER_ACCOUNT)
        try:
            connection.sock = socket.socket()
        finally:
            os.seteuid(0)
        connection.sock.connect(address)
    else:  # only root can act as another account, so here the server takes itself for one
        monkeypatch.setattr(os, "getuid", lambda: ANOTHER_ACCOUNT)
    status, text = answer(connection)
    assert status == 403 and "another account" in text


def test_a_request_that_was_passed_on_is_refused(address):
    assert answer(HTTPConnection(*address), {"X-Forwarded-For": "127.0.0.1"})[0] == 403


def test_both_lookups_find_an_open_connection_and_not_a_closed_one(address):
    with socket.create_connection(address) as client:
        end = client.getsockname()
        assert owner.linux_account(end, address) == os.getuid()
        assert owner.held_by_own_process(end, address)
    assert owner.linux_account(end, address) is None
    assert not owner.held_by_own_process(end, address)
