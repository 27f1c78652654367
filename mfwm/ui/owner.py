"""Whether a connection to the dashboard comes from the account that started it."""

import os
import platform
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil

Address = tuple[str, int]
ESTABLISHED = "01"


def is_own(client: Address, server: Address) -> bool:
    if sys.platform != "linux":
        return held_by_own_process(client, server)
    account = linux_account(client, server)
    if account is None:  # under WSL the browser's end is in Windows, where Linux can't see it
        return "microsoft" in platform.release().lower()
    return account in (os.getuid(), 0)  # root can read the store anyway, and it runs port forwarders


def _in_hex(address: Address) -> str:
    """As /proc/net/tcp writes it. /proc/net/tcp6 ends an IPv4 address in the same way."""
    host = int.from_bytes(socket.inet_aton(address[0]), sys.byteorder)
    return f"{host:08X}:{address[1]:04X}"


def linux_account(client: Address, server: Address) -> int | None:
    """The user id of the client's end. A socket that is closing has lost its owner, so it doesn't count."""
    with suppress(OSError):  # an address that isn't IPv4, or a machine without IPv6
        near, far = _in_hex(client), _in_hex(server)
        for table in ("tcp", "tcp6"):
            for line in Path("/proc/net", table).read_text().splitlines()[1:]:
                _, local, remote, state, _, _, _, account, *_ = line.split()
                if local.endswith(near) and remote.endswith(far) and state == ESTABLISHED:
                    return int(account)
    return None


def held_by_own_process(client: Address, server: Address) -> bool:
    """Windows and macOS let an account list the connections of its own processes. Browsers are the newest."""
    account = psutil.Process().username()
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.username() == account and any(
                (each.laddr, each.raddr) == (client, server) for each in process.net_connections("tcp4")
            ):
                return True
    return False
