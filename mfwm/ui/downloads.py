"""Download buttons, whose files are made only when they are clicked."""

import re
import time
from collections.abc import Callable
from typing import Any

import streamlit as st

GRACE = 1.5  # seconds for the browser to fetch a file once it is made
_made_at = -GRACE


def button(label: str, make: Callable[[], str | bytes], name: str, suffix: str, **options: Any) -> None:
    def content() -> str | bytes:
        global _made_at
        made = make()
        _made_at = time.monotonic()
        return made

    file_name = (re.sub(r"\W+", "-", name).strip("-")[:80] or "mfwm") + suffix
    st.download_button(label, content, file_name, on_click="ignore", **options)


def let_finish() -> None:
    """Every run calls this first: Streamlit drops a made file two runs later, and progress bars rerun."""
    time.sleep(max(0, _made_at + GRACE - time.monotonic()))
