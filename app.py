"""The dashboard, for `streamlit run app.py`. The `mfwm` command starts this same app."""

import streamlit as st
from starlette.middleware import Middleware

from mfwm.ui import downloads
from mfwm.ui.server import LocalOnly
from mfwm.ui.shell import main

app = st.App(main, routes=[downloads.ROUTE], middleware=[Middleware(LocalOnly)])
