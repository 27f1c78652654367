"""Renaming, downloading and deleting what is stored, and reading fits that no page asks for any more."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mfwm import labels
from mfwm.analysis import stored_fit
from mfwm.analysis.stored_fit import StoredFit
from mfwm.engine import fits, results, toolchain
from mfwm.engine.queue import Queue
from mfwm.engine.results import Listed
from mfwm.planning import running
from mfwm.store import datasets, layouts, space
from mfwm.store.datasets import Entry
from mfwm.tables import to_csv, trial_export
from mfwm.trials.dataset import DataSet
from mfwm.ui import address, downloads, sections, selection, widgets


def _done(sentence: str) -> None:
    """Closes the dialog, and leaves word for `say_what_was_done`."""
    st.session_state["was-done"] = sentence
    st.rerun()


def say_what_was_done() -> None:
    with st.container():  # always there, so that what follows keeps its place
        if sentence := st.session_state.pop("was-done", ""):
            widgets.notice(sentence)


def _confirmed(label: str) -> bool:
    with st.container(horizontal=True):
        if st.button("Cancel"):
            st.rerun()
        return st.button(label, type="primary")


@st.dialog("Rename this data set")
def _rename(entry: Entry) -> None:
    with st.form("rename", border=False):
        name = st.text_input("New name", entry.about.name, max_chars=datasets.MAX_NAME)
        subjects = st.checkbox(
            "Its results say “subjects”, because these aren't people", entry.about.subjects
        )
        saved = st.form_submit_button("Save the name", type="primary")
    if saved:
        with widgets.errors_shown():
            _done(
                f"The data set is now called "
                f"“{datasets.update(entry, name=name, subjects=subjects).about.name}”."
            )


def _belongings(entry: Entry) -> list[str]:
    count = sum(
        len(list(folder.glob("*.zip")))
        for folder in [entry.folder / "fits", *datasets.own_fit_folders(entry)]
    )
    things = ["its trials and settings"]
    if (entry.folder / "originals.zip").exists():
        things.append("mfwm's copy of the original files")
    if count:
        things.append(labels.count(count, "stored fit"))
    if entry.about.kept:
        things.append(labels.count(len(entry.about.kept), "kept result"))
    return things


def _showing(entry: Entry) -> list[Entry]:
    """The other data sets that have kept a comparison with this one."""
    return [
        other
        for other in selection.entries().values()
        if any(
            panel["data_set"] == entry.id
            for kept in other.about.kept
            for panel in kept.settings.get("beside", ())
        )
    ]


@st.dialog("Delete this data set?")
def _delete(entry: Entry) -> None:
    things = labels.joined(_belongings(entry))
    widgets.title(entry.label)
    widgets.lines(
        [
            f"This removes {things}. It can't be undone.",
            "Its running fits are stopped, and a saved layout that only it uses is removed.",
            *(f"The report of {other.label} loses a comparison that shows it." for other in _showing(entry)),
            "Your own files stay where they are.",
        ]
    )
    if _confirmed("Delete for good"):
        fits.delete_data_set(entry)
        address.next_view(data="")
        _done(f"“{entry.label}” was deleted, with {things}.")


def actions(entry: Entry) -> None:
    if st.button("Rename", f"rename-{entry.id}", icon=":material/edit:"):
        _rename(entry)
    with st.popover("Download", icon=":material/download:"):
        downloads.button(
            "Trial table", lambda: to_csv(trial_export(entry.stored())), f"{entry.label}-trials", ".csv"
        )
        if entry.about.layout:
            downloads.button("Layout", lambda: entry.about.layout, f"{entry.label}-layout", ".toml")
        if (entry.folder / "originals.zip").exists():
            downloads.button(
                "Original files", lambda: entry.originals() or b"", f"{entry.label}-original-files", ".zip"
            )
    if st.button("Delete", f"delete-{entry.id}", icon=":material/delete:"):
        _delete(entry)


def _one_of(found: Sequence[Listed]) -> Listed | None:
    by_id = {each.fit.id: each for each in found}
    titles = {
        key: f"{number}. {stored_fit.title_of(each)}" for number, (key, each) in enumerate(by_id.items(), 1)
    }
    picked = st.selectbox(
        "Fit",
        list(titles),
        None,
        titles.__getitem__,
        placeholder="Choose a fit to read",
        label_visibility="collapsed",
        **address.control("fit"),
    )
    return by_id.get(picked or "")


def stored_fits(data: DataSet) -> None:
    """A picker of every fit of these data, and the picked one under its own description."""
    if found := results.every_fit(data):
        st.subheader("Stored fits", anchor=False)
        widgets.small(
            "Each is shown under the description with which it was made. An earlier fit is one whose model "
            "has changed since, so that no other page uses it."
        )
        if listed := _one_of(found):
            sections.show(StoredFit(fit=listed.fit.id, listed=listed), data)


@st.dialog("Clear this?")
def _clear(place: space.Place, stopping: Sequence[Queue] = ()) -> None:
    widgets.title(f"{place.name}, {space.in_words(place.folders)}")
    widgets.lines([place.after_clearing])
    if _confirmed("Clear for good"):
        for queue in stopping:
            queue.close()
        space.clear(place.folders)
        _done(f"{place.name} were cleared.")


def _row(name: str, meaning: str, size: str) -> DeltaGenerator:
    """Returns the place for its button."""
    text, amount, action = st.columns([6, 1, 2], vertical_alignment="center")
    with text, st.container(gap=None):
        widgets.title(name)
        widgets.small(meaning)
    amount.text(size)
    return action


def disk_use() -> None:
    with _row(
        "Data sets",
        "Trials, original files, and fits that came in study files.",
        space.in_words([datasets.root()]),
    ):
        widgets.link("data", "Manage data sets")
    for place, queues in [
        (space.fits(), [fits.queue]),
        (space.planning_runs(), [running.queue]),
        (space.stan(), [fits.queue, running.queue]),
    ]:
        with _row(place.name, place.meaning, space.in_words(place.folders)):
            if st.button(
                "Clear", key=f"clear-{place.name}", disabled=not any(f.exists() for f in place.folders)
            ):
                _clear(place, queues)


def saved_layouts() -> None:
    for file, layout in layouts.saved().items():
        with _row(layout.name, file, ""), st.container(horizontal=True):
            downloads.button("Save", layout.to_toml, file.removesuffix(".toml"), ".toml")
            if st.button("Remove", key=f"remove-{file}"):
                _remove_layout(file)


@st.dialog("Remove this layout?")
def _remove_layout(file: str) -> None:
    widgets.title(file)
    widgets.lines(["Data sets that were read with it stay as they are, each with its own copy."])
    if _confirmed("Remove for good"):
        layouts.remove(file)
        _done(f"The layout {file} was removed.")


def fits_of_other_data() -> None:
    folders = space.unclaimed_fits()
    if found := results.without_data(folders):
        if listed := _one_of(found):
            sections.draw(stored_fit.section(listed), widgets.Source("other data"))
        if st.button(f"Clear {labels.count(len(found), 'fit')}"):
            _clear(space.Place("Fits of other data", "", "The fits of your data sets stay.", folders))
    else:
        widgets.small("There are none.")


def stan_state() -> str:
    if cmdstan := toolchain.find():
        return f"CmdStan {cmdstan.version} is installed in {cmdstan.path}."
    return "Stan is not installed yet. The first fit fetches it."
