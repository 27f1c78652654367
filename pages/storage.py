import streamlit as st

from mfwm import paths
from mfwm.engine import fits, toolchain
from mfwm.planning import running
from mfwm.store import datasets, space
from mfwm.ui import widgets

widgets.heading(
    "Storage",
    "What mfwm keeps on this machine. Whatever can be cleared here is made again when it is needed.",
)
for name, folders in {"Data sets": [datasets.root()], **space.places()}.items():
    label, size, action = st.columns([3, 1, 3], vertical_alignment="center")
    label.markdown(f"**{name}**")
    size.markdown(f"{space.size(folders) / 1e6:,.1f} MB")
    if name not in space.places():
        with action:
            widgets.link("data", "Delete these one at a time")
    elif action.popover("Clear").button(f"Clear {name.lower()}", type="primary"):
        fits.queue.close()
        running.queue.close()
        space.clear(name)
        st.rerun()

cmdstan = toolchain.find()
widgets.lines(
    [
        f"Data sets and fits are in {paths.home()} (MFWM_HOME). Fits that came in a study file stay with "
        "its data set.",
        f"The toolchain and compiled models are in {paths.cache()} (MFWM_CACHE).",
        f"CmdStan {cmdstan.version} is in {cmdstan.path}."
        if cmdstan
        else "CmdStan isn't installed. The first fit fetches it.",
        "Before a demonstration with no network, run one regression and one learning model, so that both "
        "are compiled.",
    ]
)
widgets.next_step("compare", "compare conditions and agents")
