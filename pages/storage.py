import streamlit as st

from mfwm import paths
from mfwm.store import formats, layouts
from mfwm.ui import storage, widgets

widgets.heading("Storage", "What mfwm keeps on this machine. Only your account can read it.")
storage.say_what_was_done()
storage.disk_use()

if layouts.saved():
    st.subheader("Saved layouts", anchor=False)
    widgets.small(
        "A layout says how your lab's files are read. It is recognised when you upload more of them."
    )
    storage.saved_layouts()

with st.expander("Fits of data that are not in the store", key="unclaimed-open", on_change="rerun") as fold:
    if fold.open:
        widgets.small(formats.UNCLAIMED_FITS)
        storage.fits_of_other_data()

st.subheader("Where it is", anchor=False)
widgets.lines(
    [
        f"Data sets, fits, plans and layouts are in {paths.home()}. Set MFWM_HOME to use another folder.",
        f"Stan and the compiled models are in {paths.cache()}. Set MFWM_CACHE to use another folder.",
        storage.stan_state(),
        "Before a demonstration with no network, run one regression and one learning model, so that Stan is "
        "installed and both are compiled.",
    ]
)
