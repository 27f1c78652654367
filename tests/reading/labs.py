"""One simulated study, saved as various labs' programs save theirs. Each gives file names and contents."""

import io
import json
import tempfile
from pathlib import Path

import matio
import numpy as np
import pandas as pd
import pyreadstat
import rdata
import scipy.io
from reading.shapes import study

STUDY = study(3, 6, 160)
DRIFTS = ["p1", "p2", "p3", "p4"]


def people(coded=STUDY, practice=0):
    """Each participant's id and trials, after some practice trials."""
    for who, trials in coded.groupby("who"):
        trials = trials.assign(practice=False)
        rehearsal = trials.sample(practice, random_state=who).assign(
            practice=True, trial=range(1, practice + 1)
        )
        yield who, pd.concat([rehearsal, trials]).reset_index(drop=True)


def spelled(code, values, missing):
    return missing if code < 0 else values[code]


def from_one(codes, first=1, missing=0):
    return np.where(codes < 0, missing, codes + first).astype(float)


def saved(write, value):
    with tempfile.TemporaryDirectory() as folder:
        write(str(path := Path(folder, "file")), value)
        return path.read_bytes()


def mat(variables):
    scipy.io.savemat(buffer := io.BytesIO(), variables, do_compression=True)
    return buffer.getvalue()


def jspsych_a_row_a_stage(coded=STUDY):
    files, rng = {}, np.random.default_rng(0)
    for who, trials in people(coded, practice=20):
        rows = [{"trial_type": "audio-keyboard-response", "rt": 900 + n, "key_press": 49} for n in range(30)]
        rows += [{"trial_type": "d3-choice", "rt": 700, "key_press": 48, "right_text": "tutalien1"}] * 10
        for t in trials.itertuples():
            pre = "images/tut" if t.practice else "images/"
            shared = {"trial_type": "d3-choice", "practice_trial": "practice" if t.practice else "real"}
            for stage, code, things in ((1, t.choice, "rocket"), (2, t.option, "alien")):
                skipped = stage == 2 and t.choice < 0
                first = 1 + 2 * (stage == 2 and t.state == 1)
                row = shared | {
                    "rt": "null" if code < 0 else rng.lognormal(6.4, 0.4),
                    "key_press": spelled(code, [49, 48], "null"),
                    "valid_response": int(code >= 0),
                    "planet_text": "images/earth.jpg"
                    if stage == 1 or skipped
                    else f"{pre}planet{t.state}.jpg",
                    "right_text": "null" if skipped else f"{pre}{things}{first + 1}",
                    "chosen_text": spelled(code, [f"{pre}{things}{first + n}" for n in (0, 1)], ""),
                    "trial_stage": stage,
                    "choice": spelled(code, [1, 2], "NA"),
                }
                if stage == 2:
                    row["reward_text"] = spelled(t.reward, ["images/nothing.png", "images/t.png"], "")
                    row["transition_type"] = spelled(t.common, ["false", "true"], "null")
                    row["transition"] = spelled(t.common, ["rare", "common"], "NA")
                    row["reward"] = max(t.reward, 0)
                rows.append(row)
            rows.append(
                {"trial_type": "two-step-fixation", "stimulus": "earth.jpg", "trial_stage": "fixation"}
            )
        rows.append({"trial_type": "explicit-choice", "rt": 5000, "practice_trial": "explicit report"})
        frame = pd.DataFrame(rows, dtype=object).assign(
            subject_id=f"sub{who}", interactions='"event","trial"\n"on","5"\n'
        )
        frame = frame.assign(trial_index=frame.index, time_elapsed=frame.index * 1700)
        files[f"online/csvs/mbmf_sub{who}.csv"] = frame.to_csv(index=False, na_rep="NA")
    ids = coded["who"].unique()
    files["online/mbmf_ages.csv"] = pd.DataFrame(
        {"subject_id": [f"sub{who}" for who in ids], "age": ids % 17 + 8.5}
    )
    return files


def headerless_after_a_preamble():
    files, rng = {}, np.random.default_rng(0)
    for who, trials in people():
        name = f"3{who * 7919:X}Q{'ZKWTBN'[who % 6]}X{who % 4}L"
        lines = [f"AgeDropdown,{who % 30 + 20}", "GenderDropdown,Female"]
        for _ in range(1 + who % 3):
            lines += [f"{name},INSTRUCT,instruct_{page},{page * 2300}" for page in range(1, 10)] + [
                "instructionLoop"
            ]
        for t in trials.itertuples():
            cells = [t.trial, t.p1, t.p2, t.p3, t.p4, spelled(t.choice, ["left", "right"], -1)]
            cells += [
                spelled(t.choice, [1, 2], 2),
                rng.integers(300, 2500),
                spelled(t.common, ["false", "true"], -1),
            ]
            cells += [spelled(t.option, ["left", "right"], -1), spelled(t.option, [1, 2], 2)]
            cells += [
                spelled(t.state, [2, 3], -1),
                rng.integers(300, 2000) + 300 * (t.common == 0),
                t.reward,
                1,
            ]
            lines.append(",".join(map(str, cells)))
        files[f"Experiment 1/data/{name}.csv"] = "\n".join([*lines, "CoinBoxGoodness,3"])
    ids = [Path(name).stem for name in files]
    files["Experiment 1/self_report.csv"] = pd.DataFrame({"subj.x": ids, "age": [30, 41, 25, 52, 33, 29]})
    return files | {"readme.rtf": "{\\rtf1 A = trial number, B = drift}"}


def matlab_vectors(write=mat):
    files, rng = {}, np.random.default_rng(0)

    def variables(trials):
        count = len(trials)
        return {
            "choice1": from_one(trials["choice"]),
            "choice2": from_one(trials["option"]),
            "state": from_one(trials["state"], 2),
            "money": trials["reward"].clip(0).to_numpy(float),
            "pos1": rng.integers(2, size=count).astype(float),
            "pos2": rng.integers(2, size=count).astype(float),
            "rts1": np.where(trials["choice"] < 0, 0, rng.lognormal(-0.4, 0.3, count)),
            "rts2": np.where(trials["option"] < 0, 0, rng.lognormal(-0.4, 0.3, count)),
            "stim1_ons_ms": np.cumsum(rng.uniform(5, 9, count)),
            "payoff": trials[DRIFTS].to_numpy().T.reshape(2, 2, -1),
            "totalwon": np.array([float(trials["reward"].clip(0).sum())]),
            "name": np.array(["x"]),
        }

    for who, trials in people():
        stem = ["_{}_7353{}1", "SC_{}_7358{}4", "{}"][who % 3].format(who, who * 13)
        files[f"mats/{stem}_onsets.mat"] = write(variables(trials))
        files[f"mats/{stem}_tutorial.mat"] = write(variables(trials.head(20)))
    return files | {"mats/run_task.m": "function run_task\n% a, b, c\nx = zeros(1, 201);\n"}


def matlab_7_3():
    return matlab_vectors(lambda variables: saved(matio.save_to_mat, variables))


def _kool_columns(trials, rng):
    count, left = len(trials), rng.integers(1, 3, len(trials))
    return {
        "stim_1_left": left,
        "stim_1_right": 3 - left,
        "rt1": np.where(trials["choice"] < 0, -1, rng.integers(200, 1500, count)),
        "choice1": from_one(trials["choice"], missing=-1),
        "rt2": np.where(trials["option"] < 0, -1, rng.integers(200, 1500, count)),
        "choice2": from_one(trials["option"], missing=-1),
        "win": trials["reward"].clip(0).to_numpy(),
        "state2": from_one(trials["state"], missing=-1),
        "common": trials["common"].to_numpy(),
        "score": trials["reward"].clip(0).cumsum().to_numpy(),
        "practice": trials["practice"].to_numpy(int),
        **dict(zip(["ps1a1", "ps1a2", "ps2a1", "ps2a2"], trials[DRIFTS].to_numpy().T, strict=True)),
        "trial": trials["trial"].to_numpy(),
    }


def matlab_structs():
    structs, rng = [], np.random.default_rng(0)
    for _, trials in people():
        one = _kool_columns(trials, rng)
        one["missed"] = (one["rt1"] < 0) | (one["rt2"] < 0)
        one |= {f"prev{name}": np.r_[-1, one[name][:-1]] for name in ("missed", "win", "common", "choice1")}
        one |= {
            "stay": one["prevchoice1"] == one["choice1"],
            "N": len(trials),
            "ps": trials[DRIFTS].to_numpy(),
        }
        structs.append(one | {"r": rng.choice([-1, 1], (len(trials) - 12, 3))})
    array = np.array([tuple(one.values()) for one in structs], [(name, object) for name in structs[0]])
    return {"groupdata.mat": mat({"groupdata": {"subdata": array}})}


def matlab_cells_without_names():
    rng = np.random.default_rng(0)
    parts = [
        pd.DataFrame({"id": f"3X{who * 31:X}K", **_kool_columns(t, rng)}) for who, t in people(practice=25)
    ]
    about = np.array([[part["id"][0], 20 + number, "f"] for number, part in enumerate(parts)], object)
    return {
        "data.mat": mat({"data": pd.concat(parts).to_numpy(object)}),
        "subinfo.mat": mat({"subinfo": about}),
    }


def matlab_participants_by_trials():
    names = {"choice": "ch1", "state": "st", "option": "ch2", "reward": "mn"}
    wide = {name: STUDY.pivot(index="who", columns="trial", values=name).to_numpy() for name in names}
    return {"all.mat": mat({names[name]: from_one(v, int(name != "reward")) for name, v in wide.items()})}


def matlab_a_struct_a_trial():
    files = {}
    for who, trials in people():
        rows = [(t.choice + 1, t.state + 1, t.option + 1, max(t.reward, 0)) for t in trials.itertuples()]
        array = np.array(rows, [(name, object) for name in ("action1", "state2", "action2", "reward")])
        files[f"p{who}.mat"] = mat({"data": {"subject": f"P{who}", "trials": array}})
    return files


def matlab_a_row_a_stage():
    files = {}
    for who, trials in people():
        actions = from_one(trials[["choice", "option"]].to_numpy().T, missing=np.nan)
        states = np.array([np.ones(len(trials)), from_one(trials["state"], 2, missing=1)])
        files[f"{who}_TS.mat"] = mat({"A": actions, "S": states, "R": trials["reward"].clip(0).to_numpy()})
    return files


def matlab_a_cell_a_participant():
    cells = {name: np.empty(6, object) for name in ("choice1", "state2", "choice2", "reward")}
    for number, (_, rows) in enumerate(plain().groupby("subj")):
        for name, cell in cells.items():
            cell[number] = rows[name].to_numpy()
    return {"all.mat": mat(cells)}


def experiment_factory():
    rows, rng = [], np.random.default_rng(0)
    for who, trials in people(practice=12):
        rows.append({"worker_id": f"s{who}", "trial_id": "instruction", "rt": 9000})
        for t in trials.itertuples():
            shared = {
                "worker_id": f"s{who}",
                "exp_stage": "practice" if t.practice else "test",
                "trial_num": t.trial - 1,
            }
            for stage, code in (("first_stage", t.choice), ("second_stage", t.option)):
                side, first = int(rng.integers(2)), 0 if stage == "first_stage" else 2 + 2 * t.state
                row = {
                    "trial_id": stage,
                    "rt": -1 if code < 0 else rng.integers(300, 1500),
                    "stage": first // 2,
                }
                row |= {
                    "key_press": spelled(code, [[37, 39], [39, 37]][side], -1),
                    "stim_order": str([first + side, first + 1 - side]),
                }
                row["stim_selected"] = spelled(code, [first, first + 1], -1)
                if stage == "second_stage":
                    row["stage_transition"] = ["infrequent", "frequent"][t.common]
                rows.append(shared | row)
                if code < 0:
                    rows.append(shared | {"trial_id": "nofb", "rt": -1, "key_press": -1})
                    break
            else:
                rows.append(
                    shared | {"trial_id": "feedback_stage", "feedback": t.reward, "rt": -1, "key_press": -1}
                )
    return {"two_stage_decision.csv": pd.DataFrame(rows, dtype=object).assign(experiment_exp_id="two_stage")}


def jspsych_json():
    files, rng = {}, np.random.default_rng(0)
    for who, trials in people(practice=5):
        records = [{"trial_type": "instructions", "rt": 900}] * 5
        records += [
            {"trial_type": "alien-practice", "state_2_choice": n % 2, "outcome": n // 5} for n in range(10)
        ]
        for t in trials.itertuples():
            record = {
                "trial_type": "two-step-trial",
                "trial": 0 if t.practice else t.trial,
                "drifts": [t.p1, t.p2, t.p3, t.p4],
            }
            for stage, code in ((1, t.choice), (2, t.option)):
                record[f"state_{stage}_key"] = spelled(code, rng.permutation(2).tolist(), None)
                record[f"state_{stage}_choice"] = spelled(code, [code + 2 * t.state * (stage - 1)] * 2, None)
                record[f"state_{stage}_rt"] = None if code < 0 else rng.uniform(300, 2000)
            record |= {
                name: spelled(code, [0, 1], None)
                for name, code in (("transition", t.common), ("state", t.state), ("outcome", t.reward))
            }
            records.append(record | {"missing": t.reward < 0})
        files[f"raw/5f{who}abc.json"] = json.dumps([r | {"trial_index": n} for n, r in enumerate(records)])
    return files


def bids_events():
    files, rng = {"dataset_description.json": '{"Name": "Simulated"}'}, np.random.default_rng(0)
    for who, trials in people():
        rows = []
        for t in trials.itertuples():
            rows.append({"trial_type": "stim1"})
            if t.choice >= 0:
                rows.append(
                    {"trial_type": "choice1", "value": t.choice + 1, "response_time": rng.uniform(0.3, 2)}
                )
                rows.append({"trial_type": "state2", "value": t.state + 2})
            if t.option >= 0:
                rows.append(
                    {"trial_type": "choice2", "value": t.option + 1, "response_time": rng.uniform(0.3, 2)}
                )
                rows.append({"trial_type": ["no_reward", "reward"][t.reward]})
        frame = pd.DataFrame(rows, dtype=object)
        frame.insert(0, "onset", frame.index * 1.5)
        files[f"sub-{who}/func/sub-{who}_task-twostep_events.tsv"] = frame.to_csv(
            index=False, sep="\t", na_rep="n/a"
        )
        files[f"sub-{who}/func/sub-{who}_task-twostep_bold.json"] = (
            '{"RepetitionTime": 2, "SliceTiming": [0, 1]}'
        )
    ids = [f"sub-{who}" for who in STUDY["who"].unique()]
    about = pd.DataFrame({"participant_id": ids, "age": range(20, 26), "group": list("ababab")})
    return files | {"participants.tsv": about.to_csv(index=False, sep="\t")}


def rows_that_repeat_the_trial():
    """Every row of a trial holds all its values, as BIDS files often do."""
    whole = plain().assign(onset=0).rename(columns={"trial": "trial_number"})
    rows = pd.concat([whole.assign(trial_type=event) for event in ("cue1", "cue2", "outcome")]).sort_index(
        kind="stable"
    )
    return {"events.csv": rows.assign(onset=np.arange(len(rows)) * 2.5).drop(columns="trial_number")}


def psychopy():
    files, rng = {}, np.random.default_rng(0)
    for who, trials in people(practice=10):
        rows = [{"welcome.keys": "space", "welcome.rt": 3.2}]
        for t in trials.itertuples():
            loop, side = "practice_trials" if t.practice else "trials", rng.integers(2)
            row = {f"{loop}.thisRepN": 0, f"{loop}.thisTrialN": t.trial - 1, f"{loop}.thisN": t.trial - 1}
            row |= {
                "left_rocket": side + 1,
                "stage1_resp.keys": spelled(t.choice, ["fj", "jf"][side], "None"),
            }
            row |= {
                "stage1_resp.rt": None if t.choice < 0 else rng.uniform(0.3, 2),
                "planet": spelled(t.state, ["red", "purple"], None),
            }
            rows.append(
                row | {"stage2_resp.keys": spelled(t.option, "fj", "None"), "reward": max(t.reward, 0)}
            )
            if t.trial % 50 == 0:
                rows.append({"rest.keys": "space"})
        frame = pd.DataFrame(rows, dtype=object).assign(
            participant=who, session="001", date=f"2023_May_{who % 20 + 10}", frameRate=60
        )
        stem = f"data/{who}_twostep_2023_May_{who % 20 + 10}_1{who}"
        files[f"{stem}.csv"] = frame.to_csv(index=False).replace("\n", ",\n").encode("utf-8-sig")
        files[f"{stem}.log"] = "".join(f"{n}.25 \tEXP \ttext: autoDraw = True\n" for n in range(500))
        files[f"{stem}.psydat"] = b"\x80\x04\x95\0\0"
    return files


def gorilla():
    rows, rng = [], np.random.default_rng(0)
    for who, trials in people(practice=8):
        person = {
            "Participant Public ID": "BLINDED",
            "Participant Private ID": who + 5_000_000,
            "Task Name": "Rockets",
        }
        rows += [
            person | {"Trial Number": "BEGIN TASK"},
            person | {"Trial Number": 1, "display": "Instructions", "Response": "Next"},
        ]
        for t in trials.itertuples():
            shared = person | {"Trial Number": t.trial, "display": "Practice" if t.practice else "Main"}
            rows.append(shared | {"Screen Name": "Fixation", "Reaction Time": 500})
            for screen, code, options in (
                ("Stage 1", t.choice, ["blue.png", "green.png"]),
                ("Stage 2", t.option, [f"alien{2 * t.state + n}.png" for n in (1, 2)]),
            ):
                row = {
                    "Screen Name": screen,
                    "Response": spelled(code, options, None),
                    "Reaction Time": rng.uniform(300, 2000),
                }
                rows.append(shared | row | {"Timed Out": 1 if code < 0 else None})
                if code < 0:
                    break
            else:
                rows.append(shared | {"Screen Name": "Feedback", "Reaction Time": 1000, "coins": t.reward})
        rows.append(person | {"Trial Number": "END TASK"})
    frame = pd.DataFrame(rows, dtype=object).rename_axis("Event Index")
    return {"data_exp_1-v2_task-abcd.csv": frame.to_csv() + "END OF FILE"}


def eprime():
    files = {}
    for who, trials in people(practice=10):
        lines = [
            "*** Header Start ***",
            "Experiment: TwoStep",
            f"Subject: {who}",
            "Session: 1",
            "*** Header End ***",
        ]
        for t in trials.itertuples():
            frame = {"Procedure": "PracProc" if t.practice else "TrialProc", "List.Sample": t.trial}
            frame |= {
                "Stage1.RESP": spelled(t.choice, "12", ""),
                "Stage1.RT": 0 if t.choice < 0 else 400 + t.Index * 37 % 500,
            }
            frame |= {
                "State": spelled(t.state, "AB", ""),
                "Stage2.RESP": spelled(t.option, "12", ""),
                "Win": max(t.reward, 0),
            }
            lines += [
                "\tLevel: 2",
                "\t*** LogFrame Start ***",
                *(f"\t{k}: {v}" for k, v in frame.items()),
                "\t*** LogFrame End ***",
            ]
        files[f"TwoStep-{who}-1.txt"] = "\r\n".join(
            [*lines, "*** LogFrame Start ***", "Clock.Scale: 1"]
        ).encode("utf-16")
    return files


def plain():
    columns = {"choice1": "choice", "state2": "state", "choice2": "option", "reward": "reward"}
    coded = {name: from_one(STUDY[old], int(old != "reward"), np.nan) for name, old in columns.items()}
    return pd.DataFrame({"subj": STUDY["who"], "trial": STUDY["trial"], **coded})


def r_workspace():
    people_ = pd.DataFrame({"subj": STUDY["who"].unique(), "age": [20.0, 31, 25, 40, 22, 37]})
    return {"study.RData": saved(rdata.write_rda, {"trials": plain(), "people": people_})}


def r_write_table():
    rows = plain().set_axis(np.arange(len(STUDY)) + 1).to_csv(sep=" ", na_rep="NA", index_label=False)
    return {"decker_data.dat": rows}


def spss():
    def write(path, frame):
        pyreadstat.write_sav(frame, path, variable_value_labels={"reward": {0: "no win", 1: "win"}})

    return {"trials.sav": saved(write, plain())}


def json_columns():
    frame = plain().astype(object).where(plain().notna(), None)
    return {
        f"{who}.json": json.dumps(rows.drop(columns="subj").to_dict("list"))
        for who, rows in frame.groupby("subj")
    }


def a_sheet_each():
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for who, rows in plain().groupby("subj"):
            rows.drop(columns="subj").to_excel(writer, sheet_name=f"P{who}", index=False)
    return {"study.xlsx": buffer.getvalue()}


def choice_and_transition_only():
    frame = plain().drop(columns="state2").assign(trans=STUDY["common"].map({1: "common", 0: "rare"}))
    return {"t.csv": frame.assign(lastwin=frame["reward"].shift(), stay=frame["choice1"].diff() == 0)}


LABS = [
    jspsych_a_row_a_stage,
    headerless_after_a_preamble,
    matlab_vectors,
    matlab_7_3,
    matlab_structs,
    matlab_cells_without_names,
    matlab_participants_by_trials,
    matlab_a_struct_a_trial,
    matlab_a_row_a_stage,
    matlab_a_cell_a_participant,
    experiment_factory,
    jspsych_json,
    bids_events,
    rows_that_repeat_the_trial,
    psychopy,
    gorilla,
    eprime,
    r_workspace,
    r_write_table,
    spss,
    json_columns,
    a_sheet_each,
    choice_and_transition_only,
]
