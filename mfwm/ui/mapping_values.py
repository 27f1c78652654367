"""The controls with which the user says what a column's values mean."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from mfwm.reading.cells import fold, plain
from mfwm.reading.files import natural_order
from mfwm.reading.layout import Meaning, is_reserved
from mfwm.reading.outcomes import spellings
from mfwm.reading.rows import Rows
from mfwm.ui import mapping_guesses, widgets
from mfwm.ui.mapping_form import Form, stage_names, values_in
from mfwm.ui.mapping_sources import Source, cells_of, kept_rows, use_at
from mfwm.ui.meanings import FLAGS, MEANINGS, TIMES, TWO_LABELS
from mfwm.ui.upload import Path

NO_RESPONSE, LEFT_OUT = "No response", "Left out"
MOST_LISTED = 12  # with more values, the user first picks those to speak of
MOST_OFFERED = 500
WIDTH = 150


def _is_flag(path: Path, entry: dict[str, Any]) -> bool:
    return path[0] in FLAGS and not entry.get("amounts")


def meaning_of(path: Path, entry: dict[str, Any], value: str) -> str | None:
    """What the layout makes of one value, or None if it would refuse it."""

    def among(values: Sequence[str]) -> bool:
        return fold(value) in map(fold, values)

    if among(entry.get("missing", [])):
        return NO_RESPONSE
    if value and (given := entry.get("labels")):
        if not among(list(given)):
            return None
        value = next(label for written, label in given.items() if fold(written) == fold(value))
    if not _is_flag(path, entry):
        return value
    yes, no = spellings(path[0], Meaning(source="file", yes=entry.get("yes", []), no=entry.get("no", [])))
    if among(yes):
        return FLAGS[path[0]][0]
    if among(no) or (value and "*" in no):
        return FLAGS[path[0]][1]
    return None if value else NO_RESPONSE


def _said(path: Path, entry: dict[str, Any], seen: list[str], value: str, means: str) -> dict[str, Any]:
    """The entry, with `value` now meaning `means`, and every other value as before."""
    known = [
        *entry.get("missing", []),
        *(entry.get("labels") or [*entry.get("yes", []), *entry.get("no", [])]),
    ]
    values = {fold(one): one for one in [*known, *seen] if one != "*"}.values()
    meant = {one: means if fold(one) == fold(value) else meaning_of(path, entry, one) for one in values}
    changed = entry | {"missing": [one for one in meant if one and meant[one] == NO_RESPONSE]}
    if _is_flag(path, entry):
        yes, no = ([one for one in meant if meant[one] == side] for side in FLAGS[path[0]])
        return changed | {"yes": yes, "no": no, "labels": {}}
    given = {one: label for one, label in meant.items() if label and label != NO_RESPONSE}
    is_plain = all(one == label for one, label in given.items()) and path != ("run",)  # runs go by this order
    return changed | {"labels": {} if is_plain else given}


def seen_values(form: Form, rows: Rows, path: Path) -> list[str]:
    """Those that the meaning or moderator at `path` has in the rows that it is read from."""
    entry = form.get(path)
    rows = mapping_guesses.rows_at(form, kept_rows(form, rows), entry.get("stage"))
    if (cells := cells_of(form, rows, entry)) is None:
        return []
    values = cells.counts().index
    if path[0] in (*TIMES, "trial"):  # only their codes matter, which are among the commonest
        values = values[:MOST_OFFERED]
    distinct = {fold(value): value for value in reversed(plain(values).tolist())}.values()
    empty = [""] if _is_flag(path, entry) and cells.blank.any() else []
    return [*sorted(distinct, key=natural_order), *empty]


def _value_box(
    form: Form,
    path: Path,
    value: str,
    options: list[Any],
    now: Any,
    stored: Callable[[Any], Any],
    **more: Any,
) -> None:
    st.selectbox(
        f"{widgets.literal(value[:40]) if value else 'An empty cell'} means",
        options,
        None if now is None else 0,
        placeholder="Choose",
        width=WIDTH,
        **more,
        **form.bound(path, now, stored, f"value-{value}"),
    )


def _each_value(form: Form, path: Path, seen: list[str]) -> None:
    entry = form.get(path)
    if len(seen) > MOST_LISTED:
        key = "-".join(["picked", form.upload.key, *path])
        picked = st.multiselect("Values to rename", seen[:MOST_OFFERED], key=key, select_all=False, width=300)
        shown = [value for value in seen if value in picked or meaning_of(path, entry, value) != value]
    else:
        shown = seen
    if _is_flag(path, entry):
        offered = list(FLAGS[path[0]])
    elif path == ("reward",):
        offered = ["0", "0.5", "1"]
    else:
        offered = [
            *entry.get("labels", {}).values(),
            *("AB" if path[0] in (*TWO_LABELS, "best_state") else ""),
        ]
    if not entry.get("pattern") and path[0] not in ("participant", "condition", "visit", "run"):
        offered.append(NO_RESPONSE)

    def stored(value: str, means: str | None) -> dict[str, Any]:
        return _said(path, entry, seen, value, means) if means else entry

    for value in shown[: 3 * MOST_LISTED]:
        now = meaning_of(path, entry, value)
        own = [] if _is_flag(path, entry) else [value]
        options = list(dict.fromkeys(filter(None, [*own, *offered[:MOST_OFFERED], now])))
        _value_box(form, path, value, options, now, partial(stored, value), accept_new_options=bool(own))


def _amounts(form: Form) -> None:
    entry = form.get(("reward",))
    kinds = {"A win or none": False, "An amount": True}

    def stored(kind: str) -> dict[str, Any]:
        """A reward has amounts and a range, or else yes and no."""
        rest = {key: value for key, value in entry.items() if key not in ("yes", "no", "range", "labels")}
        return rest | {"amounts": kinds[kind]}

    now = list(kinds)[entry.get("amounts", False)]
    st.selectbox("A reward is", list(kinds), width=WIDTH, **form.bound(("reward",), now, stored, "amounts"))


def _range(form: Form, seen: list[str]) -> None:
    """Setting one end takes the other from the data."""
    entry, path = form.get(("reward",)), ("reward", "range")
    amounts = []
    for value in seen:
        try:
            amounts.append(float((meaning_of(path[:1], entry, value) or "").replace(",", ".")))
        except ValueError:
            continue
    given = entry.get("range")
    ends = given or [min(amounts, default=0), max(amounts, default=1)]

    def stored(place: int, amount: float | None) -> list[float] | None:
        return None if amount is None else [amount, ends[1]] if place == 0 else [ends[0], amount]

    for place, label in enumerate(["Lowest possible", "Highest possible"]):
        bound = form.bound(path, float(given[place]) if given else None, partial(stored, place), label)
        st.number_input(
            label, value=None, step=1.0, format="%g", placeholder=f"{ends[place]:g}", width=WIDTH, **bound
        )


def _stage(form: Form, path: Path) -> None:
    stages = stage_names(form)
    options: dict[str, Any] = {"Any row that has it": None}
    for number in range(1, (len(stages) or mapping_guesses.MOST_STAGES) + 1):
        options[f"Row {number} ({stages[number - 1][0]})" if stages else f"Row {number}"] = number
    now = form.get((*path, "stage"))
    named = [text for text, names in zip(list(options)[1:], stages, strict=False) if now in names]
    form.one_of("Read from", (*path, "stage"), options, next(iter(named), None), width=190)


def _more(form: Form, rows: Rows, path: Path, seen: list[str]) -> None:
    more = st.popover("More", key="-".join(["map-more", *path]), on_change="rerun")
    if not more.open:
        return
    entry = form.get(path)
    with more:
        if entry.get("source", "column") == "column":
            bound = form.bound((*path, "column"), entry["column"], lambda chosen: chosen or entry["column"])
            choices = list(dict.fromkeys([*rows.names, *entry["column"]]))
            st.multiselect("Columns, joined in this order", choices, select_all=False, **bound)
        if path == ("run",):
            label = {value: meaning_of(path, entry, value) or value for value in seen}

            def ordered(first: list[str]) -> dict[str, str] | None:
                return {value: label[value] for value in [*first, *seen]} if first else None

            now = [value for value in entry.get("labels", {}) if value in seen]
            bound = form.bound((*path, "labels"), now, ordered)
            st.multiselect("The runs, in their order", seen, select_all=False, **bound)

        def with_pattern(pattern: str) -> dict[str, Any]:
            if not entry.get("column"):  # another part of a name is another column of the table
                form.upload.open_column = (entry["source"], pattern)
            return entry | {"pattern": pattern, "labels": {}}

        bound = form.bound(path, entry.get("pattern", ""), with_pattern, "pattern")
        st.text_input("A regular expression whose first group is the value", **bound)
        form.several("Codes for no value", (*path, "missing"), seen[:MOST_OFFERED])
        if len(entry.get("column", [])) > 1:
            form.switch("Take whichever column has a value, and don't join them", (*path, "either"))
        if path[0] in ("visit", "run"):
            form.switch("It marks each first trial with 1", (*path, "starts"))
        form.switch("Fill empty cells from above", (*path, "fill"))
        form.switch("Some files lack it", (*path, "optional"))
        if path[0] in TWO_LABELS:
            form.switch("Its two labels differ between participants", (*path, "per_participant"))


def _moderator_name(form: Form, path: Path) -> None:
    given = form.get(path[:1])

    def stored(typed: str) -> dict[str, Any]:
        new = typed.strip()
        if not new or new in given or is_reserved(new):
            st.session_state["refused-name"] = new
            return given
        return {new if name == path[1] else name: entry for name, entry in given.items()}

    st.text_input("Moderator's name", width=WIDTH, **form.bound(path[:1], path[1], stored, f"name-{path[1]}"))
    if refused := st.session_state.pop("refused-name", ""):
        widgets.cautions([f"The name {refused} is taken, by another moderator or by the trial table."])


def _meaning(form: Form, rows: Rows, path: Path) -> None:
    """`path` leads to a meaning or a moderator."""
    entry, seen = form.get(path), seen_values(form, rows, path)
    offered = seen[:MOST_OFFERED]
    if path[0] == "moderators":
        _moderator_name(form, path)
    if "stages" in form.values and entry.get("source", "column") == "column" and path != ("participant",):
        _stage(form, path)
    if path == ("reward",):
        _amounts(form)
    if path == ("trial",):
        form.switch("Numbers start again in each block", (*path, "restarts"))
        if not form.get(("stages", "column")):
            st.checkbox(
                "Rows that share a number are one trial",
                **form.bound_to(
                    "by-number",
                    "stages" in form.values,
                    lambda ticked: mapping_guesses.with_stages(form, rows, {} if ticked else None),
                ),
            )
    elif path[0] in TIMES:
        form.one_of("Unit", (*path, "unit"), {"Seconds": None, "Milliseconds": "ms"}, width=WIDTH)
        form.several("Codes for no response", (*path, "missing"), offered, width=300)
    elif len(seen) > MOST_LISTED and path[0] in FLAGS:
        if _is_flag(path, entry):
            for side, label in zip(("yes", "no"), FLAGS[path[0]], strict=True):
                form.several(label, (*path, side), offered, width=300)
        form.several("Codes for no response", (*path, "missing"), offered, width=300)
    else:
        _each_value(form, path, seen)
    if entry.get("amounts"):
        _range(form, seen)
    _more(form, rows, path, seen)


def _stages(form: Form, rows: Rows, column: str) -> None:
    """Each value marks one of a trial's rows. Several values may mark the same one."""
    stages = stage_names(form)
    options = [*(f"Row {number + 1}" for number in range(len(stages) + 1)), LEFT_OUT]

    def stored(value: str, chosen: str) -> dict[str, Any]:
        order = [[other for other in stage if fold(other) != fold(value)] for stage in [*stages, []]]
        if chosen != LEFT_OUT:
            order[options.index(chosen)].append(value)
        return {"column": column, "order": [stage for stage in order if stage]}

    place = {fold(value): number for number, stage in enumerate(stages) for value in stage}
    values = {fold(value): value for stage in [*stages, values_in(rows, column)] for value in stage}
    for key, value in list(values.items())[: 3 * MOST_LISTED]:
        _value_box(form, ("stages",), value, options, options[place.get(key, -1)], partial(stored, value))


def _payoffs(form: Form, rows: Rows) -> None:
    for state, columns in form.get(("reward_probabilities",)).items():
        which = f"The {state} final state" if state in ("first", "second") else f"Final state {state}"
        st.multiselect(
            f"{widgets.literal(which)}: its column, or one for each option",
            list(dict.fromkeys([*rows.names, *columns])),
            select_all=False,
            width=440,
            **form.bound(("reward_probabilities", state), columns, list),
        )


def controls(form: Form, rows: Rows, source: Source, path: Path) -> None:
    """For the use of a column that stands at `path` in the layout."""
    use = use_at(path)
    if use in (*MEANINGS, "moderators"):
        _meaning(form, rows, path)
    elif use == "stages":
        _stages(form, rows, source.text)
    elif use == "reward_probabilities":
        _payoffs(form, rows)
    else:
        label = "Keep only the rows with" if use == "keep" else "Leave out the rows with"
        form.several(label, path, [*values_in(rows, source.text), "*"], width=440)
