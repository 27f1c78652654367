"""Download buttons, whose files are made only when they are clicked.

Streamlit's own button forgets a file two runs after it is made, and a page with a progress bar runs twice a
second. So these are links to a route of ours, and each link holds for as long as its tab is open.
"""

import logging
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Literal
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from mfwm.errors import MfwmError
from mfwm.settings import digest_of

MOST_OFFERS = 500  # that a tab remembers; far more than one page shows
LONGEST_NAME = 160  # bytes; Windows takes about 260 for a file's whole path
STYLE = """<style>
a.mfwm-download { display: inline-flex; align-items: center; gap: 0.35rem; min-height: 2.5rem;
  padding: 0 0.75rem; border: 1px solid color-mix(in srgb, currentColor 22%, transparent);
  border-radius: 0.5rem; color: inherit; font-size: 0.875rem; text-decoration: none; white-space: nowrap; }
a.mfwm-download[href]:hover { background: #8882; }
a.mfwm-download.primary, a.mfwm-download.primary[href]:hover { background: #0072b2; color: white; border: 0; }
a.mfwm-download.tertiary { border: 0; padding: 0 0.25rem; }
a.mfwm-copy { cursor: pointer; margin-bottom: 0.5rem; }
a.mfwm-jump { cursor: pointer; }
a.mfwm-download:not([href], .mfwm-copy, .mfwm-jump) { opacity: 0.4; cursor: not-allowed; }
a.mfwm-download::before { content: attr(data-icon) / ""; font: 1.15rem "Material Symbols Rounded"; }
</style>"""


@dataclass
class _Offer:
    token: str
    file_name: str
    make: Callable[[], str | bytes]


_offers: WeakValueDictionary[str, _Offer] = WeakValueDictionary()  # each is kept alive by its tab's session


def button(
    label: str,
    make: Callable[[], str | bytes],
    name: str,
    suffix: str,
    key: str = "",
    type: Literal["primary", "secondary", "tertiary"] = "secondary",
    icon: str = ":material/download:",
    disabled: bool = False,
    help: str = "",
) -> None:
    """`make` runs outside the page's script, so it can't use the session's state."""
    file_name = re.sub(r"\W+", "-", name).strip("-") or "mfwm"
    if len(file_name.encode()) > LONGEST_NAME:  # the digest keeps apart names that differ only further on
        file_name = f"{file_name.encode()[:LONGEST_NAME].decode(errors='ignore')}-{digest_of(name)[:4]}"
    file_name += suffix
    own = st.session_state.setdefault("offered-downloads", {})
    place = (key, label, file_name)
    offer = own.pop(place, None) or _Offer(secrets.token_urlsafe(), file_name, make)
    offer.make = make
    own[place] = _offers[offer.token] = offer
    if len(own) > MOST_OFFERS:
        del own[next(iter(own))]
    target = (
        'aria-disabled="true"'
        if disabled
        else f'href="/download/{offer.token}" download="{escape(file_name)}"'
    )
    symbol = icon.removeprefix(":material/").removesuffix(":")
    look = f'class="mfwm-download {type}" data-icon="{symbol}" title="{escape(help)}"'
    st.html(f'<a role="button" {look} {target}>{escape(label)}</a>', width="content")


def _send(request: Request) -> Response:
    """page.js fetches the file, and shows the text of any refusal."""
    offer = _offers.get(request.path_params["token"])
    if offer is None:
        return PlainTextResponse(
            "Nothing was saved, because mfwm was restarted. Reload this page, and try again.", 404
        )
    try:
        content = offer.make()
    except MfwmError as error:
        return PlainTextResponse(f"This file could not be made. {error}", 409)
    except Exception:
        logging.getLogger("mfwm").exception("%s could not be made", offer.file_name)
        return PlainTextResponse("This file could not be made. The terminal has the details.", 500)
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(offer.file_name)}",
        "Cache-Control": "no-store",
    }
    return Response(content, headers=headers, media_type="application/octet-stream")


ROUTE = Route("/download/{token}", _send)
