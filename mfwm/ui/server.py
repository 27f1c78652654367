"""Starts the dashboard's server, and keeps it and its pages to this machine."""

import runpy
import tomllib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mfwm import paths

LOCAL = ("127.0.0.1", "localhost")
# The browser then refuses any request to another host, whatever a page or a library asks for.
CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class LocalOnly:
    """Refuses other sites' requests, which Streamlit would judge by looking up our public address."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_POLICY
            await send(message)

        headers = Headers(raw=scope.get("headers", []))
        host = f"//{headers.get('host', LOCAL[0])}"
        if (
            urlsplit(host).hostname in LOCAL
            and urlsplit(headers.get("origin", host)).netloc == urlsplit(host).netloc
        ):
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("mfwm answers only its own pages.", 403)(scope, receive, send)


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
