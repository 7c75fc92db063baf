"""Direct questions, branches and scores, from a response to results and exports."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from client import Refusal, load_survey, parse_survey
from client.response import encode, new_response, response_bytes
from collector.cli import main
from collector.cli.respond import _interview
from collector.export import export_lines
from collector.findings import findings
from collector.intake.ingest import Intake, Submission
from collector.screening import Screening
from collector.store import Store
from estimator import Responses, analyse
from estimator.planning.precision import needs
from tests.fieldwork import collect, find, near, patterns, source_of
from tests.support import ROOT

SHIFT = 'type = "choice"\noptions = ["day", "night", "both"]\ndirect = true\n'
MIXED = {
    "shift": f"{SHIFT}optional = true",
    "age": 'type = "number"\nmin = 20\nmax = 60\nstep = 10\ndirect = true\noptional = true',
    "tools": 'type = "checklist"\noptions = ["saw", "axe"]\ndirect = true\noptional = true',
    "alone": 'direct = true\nshow_if = { shift = "night" }',
    "slept": 'show_if = { shift = "night" }',
    "harassed": "",
    "reported": 'show_if = { harassed = "yes" }',
    "why": 'type = "choice"\noptions = ["fear", "doubt"]\nshow_if = { reported = "no" }',
}


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "t.db", create=True) as opened:
        yield opened


def save(store, top="", **questions):
    file = parse_survey(source_of(top, **questions))
    store.surveys.save(file)
    return file.survey


def mixed_people(random, n):
    shift = random.choice(4, n, p=[0.5, 0.3, 0.15, 0.05])
    return {
        "shift": shift,
        "age": random.choice(6, n),
        "tools": random.random((n, 3)) < [0.5, 0.2, 0],
        "alone": (random.random(n) > 0.25).astype(int),
        "slept": random.random(n) < 0.6,
        "harassed": random.random(n) < np.where(shift == 1, 0.7, 0.4),
        "reported": random.random(n) < 0.3,
        "why": (random.random(n) > 0.8).astype(int),
    }


def fill(store, survey, people, **groups):
    marks = survey.randomize(survey.resolve(people), np.random.default_rng(2).bytes)
    collect(store, survey.id, marks, **groups)


@pytest.fixture
def mixed(store):
    questions = MIXED | {"harassed": "epsilon = 4", "reported": f"{MIXED['reported']}\nepsilon = 3"}
    survey = save(store, "budget = 8", **questions)
    fill(store, survey, mixed_people(np.random.default_rng(1), 8000))
    return survey


def test_every_branch_sends_one_length_and_bad_direct_answers_are_refused(store):
    survey, intake = save(store, **MIXED), Intake(store)

    def send(answers):
        body = encode(new_response(survey, answers, {}), response_bytes(survey))
        assert len(body) == response_bytes(survey)
        return intake.take([Submission("s", body)])[0].status

    short = survey.draw({"shift": "day", "harassed": "no", "tools": []})
    profile = {"shift": "night", "age": 40, "tools": ["axe"], "alone": "no", "slept": "yes"}
    long = survey.draw(profile | {"harassed": "yes", "reported": "no", "why": "fear"})
    assert list(short) == list(long)
    assert (short["alone"], short["age"], long["age"]) == ("not_asked", "prefer_not_to_say", "40")
    assert send(short) == send(long) == 201
    for wrong in ({"age": "41"}, {"alone": "maybe"}, {"tools": ["saw", "prefer_not_to_say"]}):
        assert send(long | wrong) == 400


def test_direct_questions_get_exact_figures_and_split_the_others(store, mixed):
    whole = findings(store, "s")
    day = find(whole, "shift", "day")
    assert near(day, 0.5)
    assert (day["estimate"] * 8000) % 1 == pytest.approx(0, abs=1e-6)
    assert near(find(whole, "age", "mean"), 40)
    split = findings(store, "s", by="shift")
    assert near(find(split, "harassed", group="night"), 0.7)
    assert near(find(split, "harassed", group="day"), 0.4)
    gap = findings(store, "s", by="shift", difference=("night", "day"))
    assert near(find(gap, "harassed", group="night minus day"), 0.3)
    assert near(find(gap, "reported", group="night minus day"), 0)
    assert near(find(findings(store, "s", by="tools.saw"), "harassed", group="yes"), 0.49)
    sizes = {"day": 1, "night": 8, "both": 1}
    weighted = findings(store, "s", by="shift", population=sizes)
    assert near(find(weighted, "harassed"), 0.4 + 0.3 * 0.8 * 0.95)


def test_a_follow_up_is_estimated_among_those_who_were_asked(store, mixed):
    found = findings(store, "s")
    slept, nights = find(found, "slept"), find(found, "shift", "night")["estimate"] * 8000
    assert (slept["n"], slept["interval"]) == (round(nights), "exact")
    assert find(found, "reported")["interval"] == "approximate"
    truths = {("slept", "yes"): 0.6, ("alone", "yes"): 0.25, ("reported", "yes"): 0.3}
    for (id, option), truth in (truths | {("why", "fear"): 0.8}).items():
        assert near(find(found, id, option), truth)
        assert find(found, id, option)["se"] < 0.06
    assert not [row for row in found.rows if row["option"] == "not_asked"]
    crossed = findings(store, "s", by="harassed")
    assert {row["question"] for row in crossed.rows} == {"slept", "reported", "why"}
    assert any("about everyone" in note for note in crossed.notes)


def test_intervals_behind_a_protected_gate_cover_the_truth():
    no = 'show_if = { b = "no" }'
    file = parse_survey(source_of(a="epsilon = 3", b='show_if = { a = "yes" }', c=no))
    survey, random, covered = file.survey, np.random.default_rng(3), []
    for _ in range(150):
        people = {id: random.random(1500) < p for id, p in zip("abc", (0.6, 0.3, 0.4), strict=True)}
        marks = survey.randomize(survey.resolve(people), random.bytes)
        found = analyse(Responses.from_patterns(survey, [patterns(marks)]))
        rows = (find(found, "b"), 0.3), (find(found, "c"), 0.4)
        covered.append([row["low"] <= truth <= row["high"] for row, truth in rows])
        assert rows[0][0]["high"] - rows[0][0]["low"] < 0.4
    assert np.mean(covered, axis=0).min() > 0.9


def test_an_export_and_a_hosts_export_give_the_stores_figures(store, mixed, tmp_path):
    text = "".join(export_lines(store, "s"))
    data = pd.read_csv(io.StringIO(text), dtype=str)
    responses = Responses.from_export(data, mixed)
    assert np.nanmean(responses.sample.column("age")) == pytest.approx(40, abs=1)
    hosted = data.drop(columns=[name for name in data if name.startswith("tools.")])
    boxes = data[["tools.saw", "tools.axe"]].eq("yes").to_numpy()
    hosted["tools"] = [json.dumps(np.array(["saw", "axe"])[row].tolist()) for row in boxes]
    hosted.assign(twocoin_design=mixed.design).to_csv(tmp_path / "host.csv", index=False)
    (tmp_path / "s.toml").write_text(store.surveys.get("s").source)
    command = ["estimate", str(tmp_path / "host.csv"), "--survey", str(tmp_path / "s.toml")]
    for by, group, only in (("shift", "night", []), ("tools.saw", "yes", ["--column", "reported"])):
        ran = CliRunner().invoke(main, [*command, *only, "--by", by, "--format", "json"])
        stored = find(findings(store, "s", by=by), "reported", group=group)
        for rows in (json.loads(ran.stdout), analyse(responses, by=by)):
            assert find(rows, "reported", group=group)["se"] == pytest.approx(stored["se"])


def test_the_integrity_example_can_be_split_by_any_question(store):
    file = load_survey(ROOT / "examples" / "integrity.toml")
    store.surveys.save(file)
    survey, random = file.survey, np.random.default_rng(4)
    people = {q.id: random.choice(len(q.choices), 600) for q in survey.direct}
    fill(store, survey, people | {q.id: random.random(600) < 0.1 for q in survey.questions})
    for by in ("gender", "climate10", "field,rank"):
        rows = [row for row in findings(store, "integrity", by=by).rows if row["n"]]
        assert all(row["estimate"] is not None for row in rows if row["question"] == "falsified")


def test_a_declared_plan_rakes_to_a_direct_question(store):
    top = "[sampling]\npopulation.shift = { day = 500, night = 500 }"
    survey = save(store, top, shift=f"{SHIFT}optional = true", secret="epsilon = 2")
    shift = np.repeat([0, 1, 3], [1500, 400, 100])
    fill(store, survey, {"shift": shift, "secret": shift == 1})
    assert near(find(findings(store, "s"), "secret"), 0.475)


def test_a_class_with_like_direct_answers_is_no_sign_of_stuffing(store):
    survey, intake = save(store, shift=SHIFT, secret=""), Intake(store, rate_limit=10_000)
    senders = [("10.0.0.1", "day")] * 300 + [(f"10.1.{i}.1", "night") for i in range(200)]
    source, batch = np.random.default_rng(5).bytes, []
    for address, shift in senders:
        answers = survey.draw({"shift": shift, "secret": "no"}, source)
        batch.append(Submission("s", encode(new_response(survey, answers, {}), 0), address))
    intake.take(batch)
    screening = Screening(store, store.surveys.get("s"))
    assert (screening.apart > 200, screening.warnings) == (True, [])
    assert find(findings(store, "s", by="shift", busy="exclude"), "secret", group="day")["n"] < 99


def test_check_and_the_ethics_page_say_what_is_open_and_what_a_follow_up_needs(tmp_path):
    ten = 'type = "scale"\nmin = 1\nmax = 10\ndirect = true'
    path, page = tmp_path / "s.toml", tmp_path / "s.html"
    questions = {"a": ten, "b": ten, "gate": "", "told": 'show_if = { gate = "yes" }'}
    path.write_text(source_of("planned = 100", **questions))
    ran = CliRunner().invoke(main, ["survey", "check", str(path), "--ethics", str(page)])
    said, needed = " ".join(ran.output.split()), needs(load_survey(path))[-1]["n"]
    assert f"20.0% of people, as assumed, it needs {needed:,} respondents" in said
    alone = round(100 * 0.99**99)
    assert f"about {alone} would have" in said
    assert f"about {alone} could be singled out" in page.read_text("utf-8")


def test_the_terminal_follows_branches_and_marks_direct_questions(monkeypatch, capsys):
    survey = parse_survey(source_of(**MIXED)).survey
    typed = iter(["day", "35", "30", "saw", "yes", "yes"])
    monkeypatch.setattr("click.prompt", lambda *_, **__: next(typed))
    respondent = SimpleNamespace(survey=survey, groups={}, earlier_epsilon=0)
    assert list(_interview(respondent)) == ["shift", "age", "tools", "harassed", "reported"]
    assert capsys.readouterr().err.count("This is a direct question") == 3


def test_a_marking_or_a_branch_is_frozen_by_the_first_response(store, mixed):
    source = store.surveys.get("s").source
    for old, new, cause in (
        ('harassed = "yes"', 'harassed = "no"', "the condition of 'reported'"),
        ('"slept?"\n', '"slept?"\ndirect = true\n', "the marking as direct of 'slept'"),
    ):
        with pytest.raises(Refusal, match=cause):
            store.surveys.save(parse_survey(source.replace(old, new)))
    store.surveys.save(parse_survey(source.replace("shift?", "Which shift?")), reword=True)
    assert store.surveys.get("s").survey.pin != mixed.pin


def test_the_report_of_a_questionnaire_says_what_had_no_noise(store, mixed, tmp_path):
    page = tmp_path / "r.html"
    command = [
        "report",
        "s",
        "--by",
        "shift",
        "--db",
        str(tmp_path / "t.db"),
        "--output",
        str(page),
    ]
    assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    assert "were recorded without noise" in page.read_text("utf-8")
