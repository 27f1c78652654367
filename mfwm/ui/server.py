"""Starts the dashboard's server, and keeps it and its pages to this machine and this account."""

import runpy
import tomllib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mfwm import paths
from mfwm.ui import owner

LOCAL = ("127.0.0.1", "localhost")
# The browser then refuses any request to another host, whatever a page or a library asks for.
CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class LocalOnly:
    """Refuses other accounts and other sites. Streamlit would judge those by our public address."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_POLICY
            await send(message)

        refusal = "" if scope["type"] == "lifespan" else await _refusal(scope)
        if not refusal:
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(refusal, 403)(scope, receive, send)


async def _refusal(scope: Scope) -> str:
    headers = Headers(scope=scope)
    host = f"//{headers.get('host', LOCAL[0])}"
    origin = headers.get("origin", host)
    if urlsplit(host).hostname not in LOCAL or urlsplit(origin).netloc != urlsplit(host).netloc:
        return "mfwm answers only its own pages."
    if scope["path"].startswith("/static/"):  # Streamlit's own scripts and fonts, a hundred for each page
        return ""
    # The server would take the client's address from this header, which anyone can write.
    forwarded = "x-forwarded-for" in headers
    if forwarded or not await run_in_threadpool(owner.is_own, tuple(scope["client"]), tuple(scope["server"])):
        return "This dashboard was started by another account. Run mfwm to start your own."
    return ""


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def serve(port: int | None, open_browser: bool) -> None:
    """With no port, Streamlit takes the first free one from 8501."""
    config = dict(_dotted(tomllib.loads((paths.ROOT / ".streamlit" / "config.toml").read_text())))
    config |= {"server.headless": not open_browser, **({"server.port": port} if port else {})}
    runpy.run_path(str(paths.ROOT / "app.py"))["app"].run(config=config)
