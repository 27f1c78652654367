"""Scores, reliability and lags where they need no fit."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import studies
from scipy import optimize, stats
from support import HOSTILE, mfwm, printed

from mfwm.analysis.lags import Lags
from mfwm.analysis.reliability import retest
from mfwm.analysis.reliability.agreement import Reliability
from mfwm.analysis.scores import raw_scores
from mfwm.analysis.scores.table import Scores, plain_names
from mfwm.analysis.section import Figure
from mfwm.charts import style
from mfwm.errors import InputError
from mfwm.reading.read import read
from mfwm.tables import to_csv, trial_export
from mfwm.trials.pairs import pairs

CLINIC = studies.clinic(12)
MAIN = "reward_x_transition"


def drawn(section):
    return [style.render(part.draw(), "svg").decode() for part in section.parts if isinstance(part, Figure)]


def raw_table(data, **settings):
    return Scores(fitted=False, **settings).section(data, {}).printed


@pytest.mark.parametrize("name", ["working-memory", "magic-carpet", "spaceship"])
def test_lags_and_split_half_match_the_reference(real, name):
    data = read([real / "data" / name]).data
    for analysis, file, keys, values in [
        (Lags(agents=()), "lagged.csv", ["lag", "term"], ["mean", "se"]),
        (Reliability(split="odd-even"), "reliability.csv", ["term"], ["split_half", "spearman_brown"]),
    ]:
        wanted = pd.read_csv(real / "reference" / file).query("dataset == @name").set_index(keys)
        found = analysis.section(data, {}).printed.query("condition == 'all'").set_index(keys)
        assert found.loc[wanted.index, values].to_numpy() == pytest.approx(
            wanted[values].to_numpy(), abs=2e-3
        )


def test_a_row_of_scores_is_what_one_would_count_by_hand():
    frame = studies.trials(studies.people(3, visits=2), 0.5)
    frame["missed"] = frame["trial"].isin([5, 6])
    frame = frame[frame["trial"] != 20]
    row = raw_table(studies.data_set(frame, ["age"])).set_index(["participant", "visit"]).loc["who-0001", "2"]

    own = frame.query("participant == 'who-0001' and visit == '2' and not missed")
    before = own.assign(stay=own["choice"] == own["choice"].shift(-1)).iloc[:-1]
    p = before.groupby(["reward", "common"])["stay"].mean()
    assert row["stay_rewarded_rare"] == pytest.approx(p[1, 0])
    assert row["raw_reward"] == pytest.approx((p[1, 1] + p[1, 0] - p[0, 1] - p[0, 0]) / 4)
    assert row[f"raw_{MAIN}"] == pytest.approx((p[1, 1] - p[1, 0] - p[0, 1] + p[0, 0]) / 4)
    assert row["slowing"] == pytest.approx(-own.groupby("common")["rt2"].mean().diff()[1])
    assert list(row[["completed_trials", "missed_trials", "pairs", "simulated"]]) == [117, 3, 116, 1]
    assert row["age"] == own["age"].iloc[0]


def test_raw_intervals_hold_the_truth_95_times_in_100():
    data = studies.data_set(studies.trials(studies.people(1500), 0.0, count=80))
    lower, upper = raw_scores.raw_intervals(data, "all", pairs(data, "all"), ["participant"])
    assert 0.935 < ((lower[MAIN] < 0) & (upper[MAIN] > 0)).mean() < 0.975


def test_headings_are_names_that_r_and_spss_keep():
    own = ["Age (years)", "Größe", "5-HT", "年龄", "年齢", "Slowing", "with", "a" * 99, *HOSTILE]
    plain = plain_names(own, ["slowing"])
    assert plain[:7] == [
        "Age_years",
        "Groe",
        "covariate_5_HT",
        "covariate",
        "covariate_2",
        "Slowing_2",
        "with_2",
    ]
    assert all(
        name.isascii() and name.isidentifier() and name[0] != "_" and len(name) <= 64 for name in plain
    )

    data = replace(CLINIC, covariates=CLINIC.covariates.rename(columns={"age": "slowing"}))
    table = pd.read_csv(io.StringIO(to_csv(raw_table(data))))
    assert table["slowing"].max() < 1 < table["slowing_2"].min()
    assert table["student_number"].nunique() == 12  # whole numbers keep every digit


@pytest.mark.parametrize(
    ("x", "y", "colour", "shown"),
    [
        ("covariate:age", "slowing", "covariate:group", "patient"),
        ("covariate:drug", f"raw_{MAIN}", "covariate:group", "off"),
        ("covariate:student number", "covariate:site", None, "Leeds"),
        ("visit", "covariate:IQ", None, "IQ"),
    ],
)
def test_any_column_can_be_drawn_against_any_other(x, y, colour, shown):
    section = Scores(fitted=False, x=x, y=y, colour=colour).section(CLINIC, {})
    assert f">{shown}<" in drawn(section)[0]
    assert section.findings


def test_a_correlation_counts_each_person_once():
    section = Scores(fitted=False, x="covariate:age", y="slowing").section(CLINIC, {})
    people = section.printed.groupby("participant")[["age", "slowing"]].mean()
    found = stats.pearsonr(people["age"], people["slowing"])
    low, high = found.confidence_interval()
    assert f"{found.statistic:.2f} [{low:.2f}, {high:.2f}] in 12 participants" in section.findings[0]


def test_two_categories_are_counted():
    table = Scores(fitted=False, x="covariate:group", y="covariate:site").section(CLINIC, {}).parts[0].rows
    assert table.iloc[:, 1:].to_numpy().tolist() == [[2, 2, 2], [2, 2, 2]]


def test_retest_pairs_each_persons_visits_whatever_they_are_called():
    sessions = studies.people(30, visits=2)
    frame = studies.trials(sessions, 0.5 + 0.5 * sessions["trait"])
    scores = raw_table(studies.data_set(frame)).pivot(index="participant", columns="visit")[f"raw_{MAIN}"]
    day = frame["participant"].str[-2:].astype(int) + 3 * frame["visit"].astype(int)
    for visit in (frame["visit"], "day " + day.astype(str)):
        table = Reliability().section(studies.data_set(frame.assign(visit=visit)), {}).printed
        assert table.set_index("term").loc[MAIN, "retest"] == pytest.approx(scores["1"].corr(scores["2"]))


@pytest.mark.parametrize("blocks", [[60, 60], [10] * 12])
def test_the_two_visits_keep_their_pairs_when_they_become_conditions(blocks):
    frame = studies.trials(studies.people(6, visits=3), 0.5)
    load = np.repeat(np.resize(["low", "high"], len(blocks)), blocks)
    frame = frame.assign(condition=np.resize(load, len(frame))).query("participant + visit != 'who-00003'")
    data = studies.data_set(frame)
    both = retest.as_conditions(data, "all", (1, 3))
    original = pairs(data, "all").query("participant != 'who-0000' and visit != '2'")
    assert list(pairs(both, "all")["stay"]) == list(original["stay"])
    with pytest.raises(InputError, match="1, 2, 3"):
        Reliability(between=(1, 4)).check(data)


def test_lags_are_each_persons_posterior_mode_and_never_reach_into_another_visit():
    frame = studies.trials(studies.people(2, visits=2), 0.8, count=60)
    modes = []
    for _, person in frame.groupby("participant"):
        a, r, t = (2.0 * v - 1 for v in (person["choice"] == "b", person["reward"], person["common"]))
        history = pd.concat([a, a * r, a * t, a * r * t], axis=1).groupby(person["visit"])
        x = pd.concat([a * 0 + 1, *(history.shift(lag) for lag in range(1, 6))], axis=1).dropna()
        signed = x.to_numpy() * a[x.index].to_numpy()[:, None]
        cost = lambda w, signed=signed: np.logaddexp(0, -signed @ w).sum() + w @ w / 2  # noqa: E731
        modes.append(optimize.minimize(cost, np.zeros(21)).x[1:])
    table = Lags(agents=()).section(studies.data_set(frame), {}).printed
    assert table["mean"].to_numpy() == pytest.approx(np.mean(modes, axis=0), abs=1e-4)


def test_agents_beside_people_show_their_own_signatures():
    section = Lags().section(CLINIC, {})
    means = section.printed.query("lag == 1").set_index(["condition", "term"])["mean"]
    assert means["model-free agents", "reward"] > 0.3 > 2 * abs(means["model-free agents", MAIN])
    assert means["model-based agents", MAIN] > 0.15 > 2 * abs(means["model-based agents", "reward"])
    assert "Model-based agents" in drawn(section)[0]


def test_without_a_rewarded_trial_nothing_is_given_a_number():
    data = studies.data_set(studies.trials(studies.people(5), 0.5).assign(reward=0))
    for analysis in (Lags(agents=()), Reliability(), Scores(fitted=False, x="slowing", y="rt2_rare")):
        section = analysis.section(data, {})
        assert drawn(section)
        assert isinstance(analysis, Scores) or "can't be estimated" in section.findings[0]


def test_too_few_trials_to_look_back_on_are_refused():
    with pytest.raises(InputError, match="6 completed trials"):
        Lags().check(studies.data_set(studies.trials(studies.people(3), 0.5, count=5)))


def test_the_commands_print_the_promised_columns(tmp_path):
    path = tmp_path / "trials.csv"
    trial_export(CLINIC).to_csv(path, index=False)
    assert list(printed("lags", path).columns[:5]) == ["condition", "lag", "term", "mean", "se"]
    table = printed("reliability", path, "--raw")
    assert list(table.columns[:5]) == ["condition", "term", "split_half", "spearman_brown", "retest"]
    assert len(printed("scores", path, "--raw")) == 24
    assert "no subset" in mfwm("scores", path, "--raw", "--subset", "same-letters", expect=2).stderr
