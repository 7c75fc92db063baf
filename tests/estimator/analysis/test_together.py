"""Where features meet: follow-ups, direct questions, plans and files, against a known truth."""

import numpy as np
import pandas as pd
import pytest

from client import Coins, Refusal, parse_survey
from collector import Store
from estimator import Responses, analyse, correlate, estimate, estimate_options, regress
from tests.fieldwork import collect, find, near, source_of
from tests.support import close, rows, run

VILLAGES = [f"v{number}" for number in range(12)]
NIGHTS = 'show_if = { shift = "night" }\nepsilon = 3'
QUESTIONS = {
    "shift": 'type = "choice"\noptions = ["day", "night"]\ndirect = true',
    "age": 'type = "number"\nmin = 0\nmax = 99\ndirect = true',
    "stole": "epsilon = 2",
    "slept": NIGHTS,
    "used": f'type = "checklist"\noptions = ["a", "b"]\n{NIGHTS}',
}
PLAN = '[sampling]\ncluster = "village"\npopulation.shift = { day = 1, night = 1 }'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three in ten work nights. Of those, 80% of the thieves slept, and 40% of the others."""
    folder = tmp_path_factory.mktemp("together")
    source = source_of(f"budget = 10\n[groups]\nvillage = {VILLAGES}", **QUESTIONS)
    (folder / "s.toml").write_text(source)
    (folder / "planned.toml").write_text(f"{source}\n{PLAN}")
    random, n = np.random.default_rng(1), 400
    with Store(folder / "t.db", create=True) as store:
        survey = store.surveys.save(parse_survey(source)).survey
        for village, share in zip(VILLAGES, np.linspace(0.2, 0.8, 12), strict=True):
            stole = random.random(n) < share
            people = {
                "shift": (random.random(n) < 0.3).astype(int),
                "age": np.r_[99, random.integers(18, 45, n - 1)],
                "stole": stole,
                "slept": random.random(n) < np.where(stole, 0.8, 0.4),
                "used": random.random((n, 2)) < [0.5, 0.2],
            }
            marks = survey.randomize(survey.resolve(people), random.bytes)
            collect(store, "s", marks, village=village)
    run("export", "s", "--output", folder / "s.csv", "--db", folder / "t.db")
    return folder


@pytest.fixture
def data(folder):
    return pd.read_csv(folder / "s.csv", dtype=str)


def responses_of(folder, data, name="s.toml"):
    return Responses.from_export(data, parse_survey((folder / name).read_text()))


@pytest.mark.parametrize("name", ["s.toml", "planned.toml"])
def test_every_analysis_takes_a_follow_up_among_those_asked(folder, data, name):
    responses, nights = responses_of(folder, data, name), (data["shift"] == "night").sum()
    crossed = analyse(responses, by="stole")
    assert near(find(crossed, "slept", group="yes"), 0.8)
    assert near(find(crossed, "slept", group="no"), 0.4)
    assert find(crossed, "slept", group="no")["n"] == nights
    assert near(analyse(responses, any_of=["used"]).rows[0], 0.6)
    assert near(analyse(responses, any_of=["slept", "used.b"]).rows[0], 1 - 0.4 * 0.8)
    assert analyse(responses, any_of=["slept", "stole"]).n == len(data)
    assert near(correlate("stole", responses, "slept").rows[0], 0.1 / np.sqrt(0.25 * 0.24))
    for formula in ("slept ~ 1", "used ~ 1", "slept ~ center(age)"):
        fit = regress(formula, responses)
        assert fit.n == nights
        assert near(fit.predict().rows[0], 0.6)


def test_margins_describe_everyone_and_not_only_those_asked(folder, data):
    responses = responses_of(folder, data).with_plan(rake={"shift": {"day": 1, "night": 1}})
    share = find(analyse(responses), "slept")["estimate"]
    assert regress("slept ~ 1", responses).predict().estimate == pytest.approx(share)
    assert analyse(responses, any_of=["slept"]).estimate == pytest.approx(share)


def test_one_box_or_a_renamed_follow_up_in_a_file_is_among_those_asked(folder, data, tmp_path):
    data.rename(columns={"slept": "Q5"}).to_csv(tmp_path / "h.csv", index=False)
    command = "estimate", tmp_path / "h.csv", "--survey", folder / "s.toml", "--column"
    assert near(rows(*command, "used.a")[0], 0.5)
    assert near(rows(*command, "Q5", "--question", "slept")[0], 0.6)


def test_where_keeps_the_plan_of_a_hosts_export(folder, data, tmp_path):
    """Rows that did not come from the coins are no part of the sample that is raked."""
    data = data.assign(team=np.resize(["x", "y"], len(data)))
    expected = find(
        analyse(responses_of(folder, data, "planned.toml"), by="team"), "stole", group="x"
    )
    blanks = data[data["shift"] == "day"].assign(twocoin_design="")
    hosted = pd.concat([data, blanks]).rename(columns={"shift": "Q1"})
    hosted.to_csv(tmp_path / "h.csv", index=False)
    file = tmp_path / "h.csv", "--survey", folder / "planned.toml", "--field", "shift=Q1"
    [row] = rows("estimate", *file, "--column", "stole", "--where", "team=x")
    assert row == close({key: expected[key] for key in row} | {"group": None})


def test_python_and_models_ask_whether_groups_were_sampled(folder, data):
    responses = responses_of(folder, data)
    for result in (analyse(responses), regress("stole ~ shift", responses)):
        assert "Were they sampled" in result.warnings[-1]
    assert not regress("stole ~ (1|village)", responses).warnings


def test_every_analysis_says_what_plan_it_took(folder, data):
    responses = responses_of(folder, data, "planned.toml")
    for result in (
        analyse(responses, by="stole"),
        analyse(responses, any_of=["stole"]),
        correlate("stole", responses, "age"),
        regress("stole ~ age", responses),
    ):
        assert "raked to 'shift'" in " ".join(result.notes)
    with pytest.raises(Refusal, match="anytime"):
        analyse(responses, any_of=["stole"], anytime=True)
    alone = analyse(responses.with_plan(subset=data["village"] == "v1"))
    assert "one cluster alone" in alone.warnings[-1]


def test_rows_that_the_plan_cannot_use_are_left_out_of_every_figure():
    random, coins = np.random.default_rng(2), Coins()
    data = pd.DataFrame({"a": random.random(400) < 0.5, "b": random.random(400) < 0.4})
    data["w"] = np.where(np.arange(400) < 100, np.nan, random.uniform(1, 2, 400))
    for options in ({"by": "a"}, {"any_of": ["a", "b"]}):
        whole, kept = (
            estimate(each[["a", "b"]], coins, weights=each["w"], **options)
            for each in (data, data.dropna())
        )
        assert whole.rows() == [close(row) for row in kept.rows()]


def test_options_of_one_forced_response_add_up():
    reports = pd.Series(["a"] * 30 + ["b"] * 25 + ["c"] * 45, name="q")
    found = estimate_options(reports, forced=dict.fromkeys("abc", 0.1), any_of=["q.a", "q.b"])
    assert found.estimate == pytest.approx((0.55 - 0.2) / 0.7)


def test_a_model_refuses_to_trim_no_weights():
    data = pd.DataFrame({"y": [True, False] * 10})
    with pytest.raises(Refusal, match="no weights to trim"):
        regress("y ~ 1", Coins(), data=data, trim=3)


def test_margins_in_doubt_name_no_option_of_the_data_file(folder, tmp_path):
    (tmp_path / "m.csv").write_text('column,label,size\nshift,day,"5,100"\nshift,night,900\n')
    file = folder / "s.csv", "--survey", folder / "s.toml"
    assert "as in 5100" in run("estimate", *file, "--rake", tmp_path / "m.csv", ok=False).stderr


def test_planning_takes_the_files_prevalence_and_says_when_it_ignores_clusters(tmp_path):
    top = f'prevalence = 0.07\n[groups]\nvillage = {VILLAGES}\n[sampling]\ncluster = "village"'
    (path := tmp_path / "s.toml").write_text(source_of(top, q=""))
    assert rows("simulate", path, "--runs", 20)[0]["assumed"] == 0.07
    assert rows("simulate", path, "--runs", 20, "--prevalence", 0.3)[0]["assumed"] == 0.3
    assert "not simulated" in run("simulate", path, "--runs", 20).stderr
    assert "--icc" in run("tune", path).stderr


def test_any_of_warns_of_fewer_yeses_than_the_coins_allow():
    data = pd.DataFrame({"a": ["no"] * 100, "b": ["no", "yes"] * 50})
    responses = Responses.from_export(data, parse_survey(source_of(a="", b="")))
    [warning] = analyse(responses, any_of=["a", "b"]).warnings
    assert warning.startswith("For 'a': 0 of 100 responses say yes")
