"""One simulated study, saved as logs of events. Each function gives file names and contents."""

import json

import numpy as np
from reading.labs import STUDY

PLAYED = STUDY[(STUDY["choice"] >= 0) & (STUDY["option"] >= 0)]
STATES = ["init_trial", "choice_state", "choose_left", "choose_right", "up_state", "down_state"]
STATES += ["reward_up", "reward_down", "time_out", "inter_trial_interval"]
POKES = ["poke_4", "poke_6", "poke_5", "poke_1", "poke_9"]


def stamped(form="{time:.1f} :{event}", top="Group: a\n"):
    """Times are in ms. The first three choices take 400, 450 and 500."""
    files, rng = {}, np.random.default_rng(0)
    for who, trials in PLAYED.groupby("who"):
        lines = [form.format(time=0.5, event="instructions", clock="10:00:00.000")]
        for number, t in enumerate(trials.itertuples()):
            chosen = 500 + (50 * number if number < 3 else rng.integers(600))
            events = [
                (0, f"trial-{number + 1}/block:{number // 40}"),
                (100, "show 1"),
                (chosen, f"pressed {['Up', 'Down'][t.choice]}"),
                (1500, "show 2"),
                (1700 + rng.integers(600), f"entered {['Left', 'Right'][t.state]}"),
                (2500, ["nothing", "coin"][t.reward]),
            ]
            for delay, event in events:
                time = 1000 + 3000 * number + delay
                clock = f"10:{time // 60_000:02}:{time % 60_000 / 1000:06.3f}"
                lines.append(form.format(time=time, event=event, clock=clock))
        files[f"p{who}.txt"] = top + "\n".join(lines) + "\n"
    return files


def _mouse_events(trials, rng):
    """Times in ms, with a state, a poke or a trial's summary. The session ends within a trial."""
    time = 0
    for number, t in enumerate(trials.itertuples(), 1):
        side = ["up", "down"][t.state]
        events = ["init_trial", *rng.choice(POKES, rng.integers(3)), "poke_5", "choice_state"]
        events += [POKES[t.choice], STATES[2 + t.choice], f"{side}_state", POKES[3 + t.state]]
        events += [f"reward_{side}" if t.reward else "time_out", *rng.choice(POKES, rng.integers(3))]
        events += [{"T#": number, "C": t.choice, "S": t.state, "O": t.reward}, "inter_trial_interval"]
        for event in events:
            time += 0 if str(event).startswith("choose") else int(rng.integers(100, 900))
            yield time, event
    yield time + 500, "init_trial"


def pycontrol_txt():
    files, rng = {}, np.random.default_rng(0)
    codes = {name: code for code, name in enumerate(STATES + POKES, 1)}
    for who, trials in PLAYED.groupby("who"):
        lines = ["I Experiment name  : mice", "I Task name : two_step", f"I Subject ID : m{who}"]
        lines += ["I Start date : 2018/01/30 21:49:42", ""]
        lines += [
            f"{kind} {json.dumps({n: codes[n] for n in names})}"
            for kind, names in (("S", STATES), ("E", POKES))
        ]
        lines += ["V 0 stage 4"]
        for time, event in _mouse_events(trials, rng):
            if isinstance(event, dict):
                lines.append(f"P {time} " + " ".join(f"{name}:{value}" for name, value in event.items()))
            else:
                lines.append(f"D {time} {codes[event]}")
        files[f"m{who}-2018-01-30-214942.txt"] = "\n".join(lines) + "\n"
    return files


def pycontrol_tsv():
    files, rng = {}, np.random.default_rng(0)
    for who, trials in PLAYED.groupby("who"):
        lines = ["time\ttype\tsubtype\tcontent", f"0.000\tinfo\tsubject_id\tm{who}"]
        lines += ["0.000\tinfo\tstart_time\t2024-01-30T21:49:42.123", '0.000\tvariable\trun_start\t{"C": 7}']
        for time, event in _mouse_events(trials, rng):
            if isinstance(event, dict):
                rest = f"variable\tprint\t{json.dumps(event)}"
            else:
                rest = f"state\t\t{event}" if event in STATES else f"event\tinput\t{event}"
            lines.append(f"{time / 1000:.3f}\t{rest}")
        files[f"m{who}-2024-01-30-214942.tsv"] = "\n".join(lines) + "\n"
    return files


def events_with_values():
    """One table for everyone, in which the value beside an event says which it was."""
    lines = ["subject,time,event,value"]
    for who, trials in PLAYED.groupby("who"):
        for number, t in enumerate(trials.itertuples()):
            events = [("start", ""), ("choice", "ab"[t.choice]), ("planet", "xy"[t.state])]
            events += [("alien", 1 + 2 * t.state + t.option), ("reward", t.reward)]
            lines += [f"s{who},{4 * number + step / 2},{e},{v}" for step, (e, v) in enumerate(events)]
    return {"events.csv": "\n".join(lines)}
