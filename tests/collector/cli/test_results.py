import csv
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from client import parse_survey
from collector.export import export_lines
from collector.findings import findings
from collector.inviting import invite
from collector.store import Store
from tests.fieldwork import collect, every_type_people, find, near, source_of
from tests.support import EVERY_TYPE, rows, run


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TWOCOIN_DB", raising=False)
    with Store("twocoin.db", create=True) as store:
        yield store


@pytest.fixture
def wellbeing(store):
    """The noisy responses of each site."""
    survey, random = store.surveys.save(parse_survey(EVERY_TYPE)).survey, np.random.default_rng(1)
    sent = {}
    for site, cheating in [("south", 0.6), ("north", 0.2)]:
        sent[site] = survey.randomize(every_type_people(random, 1500, cheating), random.bytes)
        collect(store, survey.id, sent[site], site=site)
    return sent


def add_arms(store, *ids, draft=False):
    for id in ids:
        source = source_of('experiment = "trial"', id, x="")
        store.surveys.save(parse_survey(source), draft=draft)
        collect(store, id, np.arange(0 if draft else 100)[:, None] < 50)


@pytest.mark.parametrize(
    ("options", "key", "truth"),
    [
        ("", ("cheated",), 0.4),
        ("--by site --level 0.9", ("cheated", "yes", "south"), 0.6),
        ("--by cheated", ("missed", "mean", "yes"), 10),
        ("--difference north south", ("cheated", "yes", "north minus south"), -0.4),
        ("--population north=9 --population south=1", ("cheated",), 0.24),
        ("--by site --population north=9 --population south=1", ("cheated", "yes", "north"), 0.2),
    ],
)
def test_results_are_near_the_truth_and_anytime_intervals_are_wider(wellbeing, options, key, truth):
    fixed = find(rows("results", "wellbeing", *options.split()), *key)
    anytime = find(rows("results", "wellbeing", "--anytime", *options.split()), *key)
    assert near(fixed, truth)
    assert anytime["low"] < fixed["low"] < fixed["high"] < anytime["high"]


def test_always_no_scales_the_estimate_for_each_assumed_share(wellbeing):
    found = rows("results", "wellbeing", "--always-no", "0.2,0.1")[:3]
    assert [row["always_no"] for row in found] == [0, 0.1, 0.2]
    assert found[2]["estimate"] == pytest.approx(found[0]["estimate"] / 0.8)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("results welbeing", "Did you mean 'wellbeing'"),
        ("results wellbeing --by sites", "Did you mean 'site'"),
        ("results wellbeing --by site,cheated", "no group 'cheated'"),
        ("results wellbeing --by cheated --difference yes no", "needs a group"),
        ("results wellbeing --population north", "LABEL=SIZE"),
        ("results wellbeing --population north=1 --population north=2", "each only once"),
        ("results wellbeing --population north=1 --always-no 0.1", "at a time"),
        ("results wellbeing --always-no some", "--always-no"),
        ("results wellbeing --arms", "not an arm"),
        ("export nothing --output out.csv", "no survey"),
        ("export wellbeing --output twocoin.db --format csv", "cannot hold the format csv"),
        ("export wellbeing --output twocoin.db", "no database is replaced"),
        ("report wellbeing --level 95", "level must"),
    ],
)
def test_a_refused_command_prints_no_rows_and_writes_no_file(store, tmp_path, command, message):
    store.surveys.save(parse_survey(EVERY_TYPE))
    result = run(*command.split(), ok=False)
    assert message in result.stderr
    assert not result.stdout
    assert all(file.name.startswith("twocoin.db") for file in tmp_path.iterdir())


def test_an_experiment_compares_its_open_arms(store):
    add_arms(store, "draft", draft=True)
    assert "still a draft" in run("results", "trial", ok=False).stderr
    add_arms(store, "a", "b")
    assert [row["group"] for row in rows("results", "trial")] == ["a", "b", "b minus a"]
    assert "name one arm" in run("results", "trial", "--by", "x", ok=False).stderr


def test_a_survey_named_as_its_experiment_shows_other_arms_only_when_asked(store):
    add_arms(store, "trial", "z")
    assert [row["group"] for row in rows("results", "trial")] == [None]
    assert rows("results", "trial", "--arms")[-1]["group"] == "z minus trial"


def test_notes_give_the_response_rate_and_whether_collection_goes_on(store):
    store.surveys.save(parse_survey(source_of(x="")))
    invite(store, "s", "https://example.org", count=40)
    notes = run("results", "s").stderr
    assert "it has 40 invitations" in notes
    assert "still open" in notes
    store.surveys.close("s")
    assert "still open" not in run("results", "s").stderr


def test_plain_results_read_no_patterns_and_load_nothing_heavy(store, wellbeing, monkeypatch):
    monkeypatch.delattr(type(store.counts), "_packed")
    assert findings(store, "wellbeing", by="site").rows
    # The store is left out: sqlite-utils imports pandas of its own accord.
    script = (
        "import sys, client, collector.cli.results, estimator.collected; "
        "estimator.analyse(estimator.Responses.from_tallies("
        "client.parse_survey(sys.argv[1]), [])); "
        "assert not {'pandas', 'matplotlib', 'scipy.stats', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, EVERY_TYPE], check=True)


def test_an_export_holds_every_response(store, wellbeing):
    survey, expected = store.surveys.get("wellbeing").survey, []
    for site, marks in wellbeing.items():
        for answers in map(survey.write, marks):
            used, missed = answers.pop("used"), answers.pop("missed")
            boxes = ["yes" if box in used else "no" for box in survey.question("used").cells]
            expected.append([site, *answers.values(), *boxes, missed, survey.design])
    header, *found = csv.reader(io.StringIO(run("export", "wellbeing").stdout))
    assert ",".join(header) == (
        "site,cheated,drinks,lonely,used.cannabis,used.stimulants,used.sedatives,missed,"
        "twocoin_design"
    )
    assert sorted(found) == sorted(expected)
    assert rows("export", "wellbeing") == [dict(zip(header, row, strict=True)) for row in found]
    table = run("export", "wellbeing", "--format", "table").stdout
    assert [line.split() for line in table.splitlines()] == [header, *found]


def test_an_export_is_the_same_in_whatever_order_responses_came(store):
    marks = np.random.default_rng(1).random((60, 12)) < 0.5
    for id, order in [("one", marks), ("other", marks[::-1])]:
        store.surveys.save(parse_survey(source_of(id=id, **{f"q{i}": "" for i in range(12)})))
        for batch in np.split(order, 6):
            collect(store, id, batch)
    lines = run("export", "one").stdout.splitlines()[1:]
    assert lines == sorted(lines) == run("export", "other").stdout.splitlines()[1:]


def test_a_subset_has_a_column_for_each_option(store):
    source = source_of(x='type = "scale"\nmin = 1\nmax = 12\nepsilon = 1')
    survey = store.surveys.save(parse_survey(source)).survey
    assert (
        run("export", "s").stdout == ",".join(f"x.{i}" for i in range(1, 13)) + ",twocoin_design\n"
    )
    assert rows("export", "s") == []
    collect(store, "s", survey.randomize({"x": np.arange(12)}))
    assert [list(row.values()).count("yes") for row in rows("export", "s")] == [3] * 12


def test_an_export_opens_in_a_spreadsheet_as_text(store, tmp_path):
    options = json.dumps(["=1+1", 'a, "b"', "não"], ensure_ascii=False)
    source = source_of('[groups]\ng = ["@x"]', x=f'type = "choice"\noptions = {options}')
    store.surveys.save(parse_survey(source))
    collect(store, "s", np.eye(3, dtype=bool), g="@x")
    run("export", "s", "--output", "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    table = pd.read_csv(tmp_path / "out.csv").drop(columns="twocoin_design")
    assert table.to_dict("list") == {"g": ["'@x"] * 3, "x": ["não", 'a, "b"', "'=1+1"]}


def test_an_export_streams_without_holding_the_responses(store):
    store.surveys.save(parse_survey(source_of(x="")))
    collect(store, "s", np.array([[False], [True]]))
    with store.database.writing() as connection:
        connection.run("UPDATE patterns SET count = 2500000")
    pieces = export_lines(store, "s")
    store.close()
    tracemalloc.start()
    try:
        lines = sum(piece.count("\n") for piece in pieces)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lines == 5_000_001
    assert peak < 5_000_000
