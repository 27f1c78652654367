"""Finds what a study can do without: response times, runs, forced choices and the better state."""

import numpy as np
import pandas as pd

from mfwm.arrays import Bools
from mfwm.errors import listed
from mfwm.reading.cells import fold
from mfwm.reading.outcomes import NO, YES
from mfwm.reading.proposal import evidence, words
from mfwm.reading.proposal.columns import FEW, Column, Trials, View, two_valued
from mfwm.reading.proposal.draft import Draft
from mfwm.reading.proposal.people import SHORTEST_RUN
from mfwm.reading.proposal.transition import Transition
from mfwm.reading.questions import Option

FEWEST_FORCED = 20  # trials for each side; nobody agrees with a mere cue that often


def _is_time(column: Column, trials: Trials, complete: Bools) -> bool:
    """Positive, of a likely size, and not rising. Without a name it must also look like nothing else."""
    if column.levels < min(FEW, complete.sum() // 2) or np.isnan(column.numbers[complete]).mean() > 0.3:
        return False
    before, after = evidence.successive(complete & (column.numbers > 0), trials.unit)
    if len(before) < 0.6 * complete.sum() - trials.starts.sum():
        return False
    earlier, later = column.numbers[before], column.numbers[after]
    low, typical, high = np.quantile(later, [0.1, 0.5, 0.9])
    falls = np.mean(later < earlier)
    if not (0.1 < typical < 10 or 100 < typical < 10_000):  # in seconds or in milliseconds
        return False
    if column.words & words.TIME:
        return bool(falls > 0.05)
    # A score creeps, and a model's values stay under 1 or lean towards it. Times jump, and tail off slowly.
    jumps = np.median(np.abs(later - earlier)) > 0.1 * typical
    return bool(0.3 < falls < 0.7 and jumps and later.max() > 1 and high - typical > 0.6 * (typical - low))


def find_times(draft: Draft, trials: Trials, transition: Transition, complete: Bools) -> list[Column]:
    is_named = any(column.words & words.TIME for column in trials.columns)
    times = [
        column
        for column in trials.columns
        if (
            column.words & words.TIME
            if is_named
            else not column.words & (words.CLOCK | words.PROBABILITY | words.NO_TIME)
        )
        and _is_time(column, trials, complete)
    ]
    found: dict[str, Column] = {}
    for name in ("rt1", "rt2"):
        named = sorted(
            (column for column in times if column.suggests(name)), key=lambda column: -column.suggests(name)
        )
        if named and (named[0].suggests(name) == 3 or len(named) == 1):
            found[name] = named[0]
    # Of several, an interval that the program chose is never absent, as a response time is on a miss.
    likely = times if len(times) == 2 else [column for column in times if not (column.numbers > 0).all()]
    if not found and len(likely) == 2:
        found = _by_behaviour(likely, transition, complete)
    telling = [
        column for column in times if column not in found.values() and (column.numbers[complete] < 0).any()
    ]
    telling = [
        column
        for column in telling
        if not any((time.numbers < 0)[column.numbers < 0].all() for time in found.values())
    ]
    for column in telling[:2]:  # a negative time marks a missed trial, so it can't just be passed over
        follows_a_choice = transition.views["choice"].valid[column.numbers < 0].any()
        free = [
            name for name in (("rt2", "rt1") if follows_a_choice else ("rt1", "rt2")) if name not in found
        ]
        if not free:
            break
        labels = {"rt1": "The first-stage response time", "rt2": "The second-stage response time"}
        text = f"{column.label} is below 0 in some trials, which would mark them as missed. What is it?"
        answer = draft.interview.ask(
            f"time-{column.name}",
            text,
            [*(Option(labels[name], column.sample()) for name in free), Option("Something else")],
        )
        if answer < len(free):
            found[free[answer]] = column
    if times and not found:
        draft.interview.notes.append(
            f"{listed(column.label for column in times)} may hold response times, but nothing shows of which "
            "stage."
        )
    for name, column in list(found.items()):
        written = column.cells.take(np.isnan(column.numbers) & ~column.blank)
        text_values = list(written.counts().index)
        if odd := [value for value in text_values if not words.says_no_response(value)]:
            place = written.origin.place(int(written.among(odd).argmax()))
            draft.interview.notes.append(
                f"{place}: {column.label} holds {odd[0][:40]!r}, which is no time, so that column is not "
                "used."
            )
            del found[name]
            continue
        unit = "ms" if np.nanmedian(column.numbers[complete]) > 60 else "s"
        draft.add({name: column.entry | {"unit": unit, "missing": text_values}})
    return list(found.values())


def _by_behaviour(times: list[Column], transition: Transition, complete: Bools) -> dict[str, Column]:
    """People are slower after a rare transition, and miss the second stage whenever they miss the first."""
    slowing, absent = [], []
    for column in times:
        rows = complete & (column.numbers > 0)
        slowing.append(
            evidence.z_score(np.log(column.numbers[rows]), (transition.aim != transition.state)[rows])
        )
        absent.append(~(column.numbers > 0))
    for first, second in ((0, 1), (1, 0)):
        is_later = (absent[first] & ~absent[second]).sum() < 0.1 * (absent[second] & ~absent[first]).sum()
        in_stages = times[first].filled_in and max(times[first].filled_in) < min(times[second].filled_in)
        if in_stages or is_later or (slowing[second] > 4 and slowing[first] < slowing[second] / 2):
            return {"rt1": times[first], "rt2": times[second]}
    return {}


def _cuts_visits(draft: Draft, column: Column, trials: Trials) -> bool:
    changes = np.count_nonzero((np.diff(column.cells.code, prepend=-1) != 0) & ~trials.starts)
    is_taken = any(
        draft.values.get(name, {}).get("column") == [column.name] for name in ("participant", "visit")
    )
    return bool(not is_taken and not column.blank.any() and 0 < changes < len(trials) / SHORTEST_RUN)


def _fixing_the_choice(draft: Draft, column: Column, choice: View) -> list[str]:
    """Of three values, one may say "only left" and one "only right". The user is asked."""
    rows = choice.valid & ~column.blank
    shares = pd.Series(choice.code[rows]).groupby(column.cells.code[rows]).agg(["mean", "size"])
    fixed = shares[shares["mean"].isin([0, 1]) & (shares["size"] >= FEWEST_FORCED)]
    if len(shares) != 3 or sorted(fixed["mean"]) != [0, 1] or fixed["size"].sum() > 0.6 * rows.sum():
        return []
    values = list(column.cells.values[fixed.index])
    text = (
        f"Whenever {column.label} is {' or '.join(values)}, the first choice follows it. Were those "
        f"choices forced?"
    )
    return [] if draft.interview.ask(f"forced-{column.name}", text, [Option("Yes"), Option("No")]) else values


def find_forced(draft: Draft, trials: Trials, choice: View) -> list[Column]:
    """A column says "forced" in its values, or says it or "free" in its name over a yes and a no."""
    found = []
    for column in trials.columns:
        values = list(column.counts)
        if not 2 <= column.levels <= 4 or column.words & words.DERIVED:
            continue
        forced = [value for value in values if words.FORCED.search(value.lower())]
        if set(map(fold, values)) <= {*YES, *NO}:
            marks = YES if words.FORCED.search(column.name.lower()) else NO if "free" in column.words else []
            forced = [value for value in values if fold(value) in marks]
        if not forced and column.levels == 3 and column is not choice.column and "forced" not in draft.values:
            forced = _fixing_the_choice(draft, column, choice)
        for value in forced if len(forced) < len(values) else []:
            is_second = column.words & words.SECOND or (
                not fold(value).isdecimal() and words.words_of(value) & words.SECOND
            )
            entry = draft.values.setdefault(
                "second_forced" if is_second else "forced", column.entry | {"yes": [], "no": ["*"]}
            )
            if entry["column"] == [column.name]:
                entry["yes"].append(value)
                found.append(column)
    return found


def find_labels(draft: Draft, trials: Trials, transition: Transition, used: list[Column]) -> list[Column]:
    """The columns that only a name can give away."""
    found, final = [], transition.views.get("final_state")
    for column in trials.columns:
        if column.suggests("best_state") and final and not final.is_halved:
            if set(column.counts) <= {*final.sides[0], *final.sides[1]}:
                draft.add({"best_state": column.entry})
                found.append(column)
        elif column.words == {"simulated"} and any(fold(value) in YES for value in column.counts):
            draft.add({"simulated": column.entry})
        elif column.suggests("run") and _cuts_visits(draft, column, trials):
            draft.add({"run": column.entry})
            found.append(column)
        elif column.suggests("condition") and "condition" not in draft.values and 2 <= column.levels <= 6:
            view, codes = two_valued(column), [transition.state, transition.aim ^ transition.state]
            codes += [other.code for one in used if (other := two_valued(one))]
            is_task = view and any(evidence.agreement(view.code, code, trials.unit) > 0.97 for code in codes)
            if not is_task and not column.blank.any() and column.levels == 2:
                draft.add({"condition": column.entry})
                found.append(column)
    return found
