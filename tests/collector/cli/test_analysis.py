"""`estimate`, `regress`, `compare`, `correlate` and `dodging`, which wrap the library's calls."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import estimator
from client import Coins, parse_survey
from collector.store import Store
from estimator import Design
from estimator.output.rows import RESULT_COLUMNS
from tests.fieldwork import collect, every_type_people, source_of
from tests.support import EVERY_TYPE, rows, run

COINS, FLAGS = Coins(truth=0.6, yes=0.5), "--truth 0.6 --yes 0.5"
PLAN = {"weights": "w", "strata": "site", "clusters": "school"}
PLAN_FLAGS = "--weight w --strata site --cluster school"


@pytest.fixture(scope="module")
def table():
    random, n = np.random.default_rng(1), 600
    return pd.DataFrame(
        {
            "q": random.choice(["yes", "no"], n, p=[0.4, 0.6]),
            "r": random.choice([1, 0], n),
            "coded": random.choice([1, 2, -99], n),
            "age": random.integers(18, 70, n),
            "site": random.choice(["north", "=south"], n),
            "school": random.integers(0, 20, n),
            "w": random.choice([1.25, 2, 4], n),
            "p": random.choice([0.7, 0.9], n),
        }
    )


@pytest.fixture
def data(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("data.csv", index=False, sep=";", decimal=",")
    (tmp_path / "survey.toml").write_text(EVERY_TYPE, encoding="utf-8")
    return table


def logistic(data, **options):
    return estimator.regress("q ~ age + site", COINS, data=data, **options)


def linear(data, **options):
    return estimator.regress_linear("age ~ q", COINS, noisy="q", data=data, **options)


def arms(data):
    return Design.coins(truth=0.6, yes=np.where(data.site == "north", 0.9, 0.1))


ARMS = "--by site --groups north =south --truth 0.6 --yes 0.9 --yes 0.1"
TWO = "--count 40 --n 100 --count 30 --n 120 --truth 0.6 --yes 0.9 --yes 0.1"
PAIR = Design.coins(truth=0.6, yes=[0.9, 0.1])
SIZES = "--post-strata site --population north=1 --population =south=3"
CODES = "--yes-value 2 --no-value 1 --missing coded=-99"
NAMED = "--survey survey.toml --question cheated"
LOGISTIC = f"regress data.csv 'q ~ age + site' {FLAGS}"

CALLS = {
    f"estimate --count 4 --n 9 {FLAGS} --anytime --level 0.9": lambda d: estimator.estimate_counts(
        4, 9, COINS, anytime=True, level=0.9
    ),
    "estimate --count 4 --count 9 --forced a=1/10 --forced b=0.2": lambda d: (
        estimator.estimate_option_counts({"a": 4, "b": 9}, forced={"a": 0.1, "b": 0.2})
    ),
    f"estimate data.csv --column q {FLAGS} --by site {PLAN_FLAGS}": lambda d: estimator.estimate(
        "q", COINS, data=d, by="site", **PLAN
    ),
    f"estimate data.csv --column q {FLAGS} --inclusion p": lambda d: estimator.estimate(
        d.q, COINS, weights=1 / d.p
    ),
    f"estimate data.csv --column q {FLAGS} {SIZES}": lambda d: estimator.estimate(
        d.q, COINS, post_strata=d.site, population={"north": 1, "=south": 3}
    ),
    "estimate data.csv --column q --warner p": lambda d: estimator.estimate(
        d.q, Design.warner(statement=d.p)
    ),
    f"estimate data.csv --column q {NAMED} --where site=NORTH": lambda d: estimator.estimate(
        d.q[d.site == "north"], COINS
    ),
    f"estimate data.csv --column coded {FLAGS} {CODES}": lambda d: estimator.estimate(
        d.coded[d.coded > 0] - 1, COINS
    ),
    "estimate data.csv --column coded --forced 1=0.1 --forced 2=0.2 --missing -99": lambda d: (
        estimator.estimate_options(d.coded[d.coded > 0], forced={1: 0.1, 2: 0.2})
    ),
    LOGISTIC: logistic,
    f"{LOGISTIC} {PLAN_FLAGS} --odds-ratios": lambda d: logistic(d, **PLAN).odds_ratios(),
    f"{LOGISTIC} --errors expected --likelihood-ratios": lambda d: logistic(
        d, errors="expected"
    ).likelihood_ratios(),
    f"{LOGISTIC} --predict --at 'age=30;site=north'": lambda d: logistic(d).predict(
        {}, {"age": 30, "site": "north"}
    ),
    f"regress data.csv 'age ~ q' --noisy q {FLAGS} --weight w": lambda d: linear(d, weights="w"),
    f"compare {TWO}": lambda d: estimator.compare_counts([40, 30], [100, 120], PAIR),
    f"compare data.csv --column q {ARMS}": lambda d: estimator.compare(
        d.q, arms(d), by=d.site, groups=["north", "=south"]
    ),
    f"correlate data.csv --column q --with age {FLAGS} {PLAN_FLAGS}": lambda d: estimator.correlate(
        "q", COINS, "age", data=d, **PLAN
    ),
    f"correlate data.csv --column q --column r {FLAGS} --yes 0.3": lambda d: estimator.correlate(
        d.q, COINS, d.r, Coins(truth=0.6, yes=0.3)
    ),
    f"dodging --count 40 --n 100 {FLAGS}": lambda d: estimator.sensitivity_counts(40, 100, COINS),
    f"dodging data.csv --column q {FLAGS} --assume 0.1 --weight w": lambda d: estimator.sensitivity(
        d.q, COINS, dodging=[0.1], weights=d.w
    ),
    f"dodging {TWO}": lambda d: estimator.dodgers_counts([40, 30], [100, 120], PAIR),
    f"dodging data.csv --column q {ARMS}": lambda d: estimator.dodgers(
        d.q, arms(d), by=d.site, groups=["north", "=south"]
    ),
}


@pytest.mark.parametrize("command", CALLS)
def test_a_command_gives_the_rows_of_its_library_call(data, command):
    result = CALLS[command](data)
    assert rows(*shlex.split(command)) == [pytest.approx(row) for row in result.rows()]
    assert sum(len(axes.patches) for axes in result.plot().axes) == len(result.rows())


@pytest.mark.parametrize(
    "design",
    [
        "--truth 1/2 --yes 0.5",
        "--forced-yes 0.25 --forced-no 0.25",
        "--warner 0.75",
        "--crosswise 3/4",
        "--sensitive 0.5 --innocuous 0.5",
        "--yes-given-yes 0.75 --yes-given-no 0.25",
    ],
)
def test_every_way_to_give_a_design(design):
    [row] = rows("estimate", "--count", 40, "--n", 100, *design.split())
    assert (tuple(row), row["estimate"]) == (RESULT_COLUMNS, pytest.approx(0.3))


@pytest.mark.parametrize(
    ("header", "values", "options"),
    [
        ("G01Q02[SQ001]", ["Y", "N", "N/A"], ""),
        ("Didn't you, ever? (Don't say.)", ["Yes", "No", ""], ""),
        (
            "Used (choice=Cannabis)",
            ["Checked", "Unchecked", ""],
            "--yes-value Checked --no-value Unchecked",
        ),
    ],
    ids=["LimeSurvey", "Google Forms", "REDCap"],
)
def test_other_platforms_exports(tmp_path, header, values, options):
    path, flags = tmp_path / "export.csv", f"{FLAGS} {options}".split()
    answers = pd.DataFrame(
        {"Timestamp": "2026/03/01 10:15", header: np.repeat(values, [40, 60, 5])}
    )
    answers.to_csv(path, index=False, encoding="utf-8-sig")
    [share] = rows("estimate", path, "--column", header, *flags)
    [term] = rows("regress", path, f"`{header}` ~ 1", *flags)
    assert (share["n"], share["estimate"]) == (100, pytest.approx(1 / 3))
    assert term["coefficient"] == pytest.approx(np.log(1 / 2))


def test_rows_go_to_standard_output_and_remarks_to_standard_error(data, tmp_path):
    command = f"estimate data.csv --column q --column r --by site {FLAGS} --weight w"
    result = run(*command.split(), "--format", "csv", "--plot", "shares.svg")
    assert result.stdout.splitlines()[1].startswith("q,yes,'=south,")
    assert len(result.stdout.splitlines()) == 5
    assert "Approximate 95% confidence interval" in result.stderr
    assert "<svg" in (tmp_path / "shares.svg").read_text()
    [row] = rows(*shlex.split(f"regress data.csv 'q ~ 1' {FLAGS}"))
    assert list(row) == ["term", "coefficient", "se", "low", "high", "p"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("estimate --count 4 --n 9", "No design was given"),
        ("estimate --count 4 --n 9 --truth 0.6", "--truth is not a design"),
        (f"estimate --count 4 --n 9 {FLAGS} --survey survey.toml", "is not a design"),
        ("estimate --count 4 --n 9 --truth 60% --yes 0.5", "must be a probability"),
        ("estimate --count 4 --n 9 --survey survey.toml", "Name one with --question"),
        (f"estimate --count 4 --n 9 {FLAGS} --yes 0.4", "Give --yes once"),
        (f"estimate --count 4 --n 9 {FLAGS} --weight w", "need a file"),
        (f"estimate --count 4 {FLAGS}", "--count and --n"),
        (f"estimate --count 10 --n 9 {FLAGS}", "cannot be more than n"),
        (f"estimate {FLAGS}", "Give a file"),
        (f"estimate data.csv {FLAGS}", "give --column"),
        (f"estimate data.csv --column q --count 4 {FLAGS}", "not both"),
        (f"estimate absent.csv --column q {FLAGS}", "Cannot read absent.csv"),
        (f"estimate data.csv --column codd {FLAGS}", "Did you mean 'coded'"),
        (f"estimate data.csv --column coded {FLAGS}", "'-99'.*--yes-value"),
        (f"estimate data.csv --column q {FLAGS} --where site=west", "No row has site"),
        (f"estimate data.csv --column q {FLAGS} --inclusion w", "must hold chances"),
        (f"estimate data.csv --column q {FLAGS} --weight site", "must hold numbers"),
        (f"estimate data.csv --column q {FLAGS} --population a=b", "LABEL=SIZE"),
        ("compare data.csv --column cheated --survey survey.toml --by drinks", "itself noisy"),
        ("regress data.csv 'cheated ~ (1|used.cannabis)' --survey survey.toml", "itself noisy"),
        (f"{LOGISTIC} --odds-ratios --predict", "Give one of"),
        (f"{LOGISTIC} --method moments", "goes with --noisy"),
        (f"{LOGISTIC} --at age=old", "cannot be worked out"),
        (f"compare data.csv --column q --by site {FLAGS} --yes 0.1", "give their order"),
        (f"compare --count 4 --n 9 {FLAGS}", "two counts"),
        (f"correlate data.csv --column q {FLAGS}", "two different columns"),
        (f"dodging data.csv --column q {ARMS} --weight w", "sampling plan"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(data, command, cause):
    result = run(*shlex.split(command), ok=False)
    assert re.search(cause, result.stderr)
    assert not result.stdout


@pytest.fixture
def export(data, tmp_path):
    """The responses of a collected survey with every type of question, a subset among them."""
    source = EVERY_TYPE.replace("max = 5", "max = 12").replace('"north", "south"', '"north"')
    (tmp_path / "survey.toml").write_text(source, encoding="utf-8")
    random, file = np.random.default_rng(2), parse_survey(source)
    with Store("twocoin.db", create=True) as store:
        store.surveys.save(file)
        marks = file.survey.randomize(every_type_people(random, 3000), random.bytes)
        collect(store, "wellbeing", marks, site="north")
    (tmp_path / "export.csv").write_text(run("export", "wellbeing").stdout, encoding="utf-8")
    return ["export.csv", "--survey", "survey.toml"]


def test_an_export_gives_the_figures_of_the_collector(export):
    collected = [{key: row[key] for key in RESULT_COLUMNS} for row in rows("results", "wellbeing")]
    assert rows("estimate", *export) == [pytest.approx(row) for row in collected]
    weighted = rows("estimate", *export, "--strata", "site")
    columns = ["n", "estimate", "se", "low", "high", "unbiased"]
    figures = (pd.DataFrame(each)[columns] for each in (weighted, collected))
    assert np.allclose(*figures, rtol=0.05, atol=0.005)


def test_the_survey_file_says_which_columns_were_hidden_together(export):
    boxes = ["--column", "used.cannabis", "--column", "used.stimulants"]
    coins = parse_survey(EVERY_TYPE).survey.part("used").mechanism
    data = pd.read_csv("export.csv")
    linked = estimator.correlate(boxes[1], coins, boxes[3], coins, linked=True, data=data)
    assert rows("correlate", *export, *boxes) == linked.rows()
    options = ["--column", "lonely.1", "--column", "lonely.2"]
    assert "one question" in run("correlate", *export, *options, ok=False).stderr


def test_the_nigeria_survey(reference):
    result = run(
        "estimate", reference / "nigeria.csv", "--column", "rr.q1", "--truth", "2/3", "--yes", 0.5
    )
    assert re.search(r"2435 +0\.261910 +0\.014416", result.stdout)
    assert "22 answers are missing" in result.stderr


def test_counts_are_estimated_without_the_heavy_libraries():
    command = f"-X importtime -m collector.cli estimate --count 4 --n 9 {FLAGS}".split()
    loaded = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "scipy.special" in loaded.stderr
    assert not re.search(r"pandas|flask|sqlite|matplotlib|scipy\.(stats|optimize)", loaded.stderr)


def test_where_keeps_the_sampling_plan(data):
    data.assign(part=data.school.lt(6) & data.age.lt(50)).to_csv("data.csv", index=False)
    command = f"estimate data.csv --column q {FLAGS} {PLAN_FLAGS}".split()
    [kept], domain = rows(*command, "--where", "part=True"), rows(*command, "--by", "part")[1]
    assert kept == pytest.approx(domain | {"group": None})


def test_a_totals_row_and_variant_labels_give_the_clean_result(data):
    clean = data[["site", "q", "age", "w"]].assign(job=data.r.map({0: "No", 1: "Yes"}))
    clean.loc[:9, "job"] = ""
    clean.to_csv("clean.csv", index=False)
    messy = clean.replace({"job": {"": "N/A"}})
    messy.loc[:40, "site"] = messy.site.str.upper()
    messy.loc[len(messy)] = ["Total", "", data.age.sum(), data.w.sum(), ""]
    messy.to_csv("messy.csv", index=False)
    options = ["q ~ site + age + job", *FLAGS.split(), "--weight", "w"]
    assert rows("regress", "messy.csv", *options) == rows("regress", "clean.csv", *options)
    said = run("regress", "messy.csv", *options).stderr
    assert all(part in said for part in ("row of totals", "took '", "missing 'job'"))
    assert rows("anonymity", "messy.csv", "--quasi", "w")[0]["k"] == data.w.value_counts().min()


@pytest.mark.parametrize(("value", "said"), [(-99, True), (999, True), (99, False), (-3, False)])
def test_a_covariate_that_holds_a_customary_missing_code_is_named(data, value, said):
    data.assign(age=data.age.mask(data.index < 5, value)).to_csv("data.csv", index=False)
    result = run("regress", "data.csv", "q ~ age", *FLAGS.split(), ok=not said)
    assert (f"'age' holds {value}" in result.stderr) == said


def test_a_file_is_split_by_several_columns_unless_one_has_that_name(data):
    command = "estimate", "data.csv", "--column", "q", *FLAGS.split(), "--by", "site, r"
    found = {row["group"]: row["n"] for row in rows(*command)}
    assert found == {f"{s} / {r}": n for (s, r), n in data.groupby(["site", "r"]).size().items()}
    data.assign(**{"site, r": "all"}).to_csv("data.csv", index=False)
    assert [row["group"] for row in rows(*command)] == ["all"]


def test_a_follow_ups_interval_is_not_called_exact(tmp_path):
    survey, file = tmp_path / "s.toml", tmp_path / "s.csv"
    coins = "coins = { truth = 0.6, yes = 0.5 }"
    survey.write_text(source_of(gate=coins, told=f'{coins}\nshow_if = {{ gate = "yes" }}'))
    file.write_text("gate,told\n" + "yes,yes\nyes,no\nno,no\n" * 100)
    said = run("estimate", file, "--survey", survey).stderr
    assert said.endswith("intervals are exact, and some approximate.\n")
