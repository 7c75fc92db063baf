"""Conditions, early exits, exclusive boxes, direct scores and control arms, from end to end."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from client import Refusal, load_survey, parse_survey
from client.questionnaire import NotEligible
from collector.intake.validation import Checker
from estimator.output.explanation import series_in_words
from estimator.planning.population import assume, draw_answers
from tests.client.test_questionnaire import real_epsilon
from tests.fieldwork import collect, find, near, source_of, survey_of
from tests.researcher import Collector
from tests.support import ROOT, report, rows, run

ROUTED = ROOT / "tests" / "routed.toml"
FILE = load_survey(ROUTED)
SURVEY = FILE.survey
ANSWERS = {"consents": "yes", "age": 40, "role": "staff", "tense": "Always", "calm": "Sometimes"}
ANSWERS |= {"tools": ["none"], "padded": "no", "marked": "no", "used": [], "flat": 1, "hopeful": 9}
DIRECT = "direct = true"


def asked(**changes):
    seen, answers = [], ANSWERS | {"teaches": "no"} | changes
    SURVEY.walk(lambda question: seen.append(question.id) or answers[question.id])
    return set(seen) & {"teaches", "padded", "marked"}


def test_a_table_needs_all_its_conditions_and_a_list_any():
    assert asked() == asked(age=30) == {"padded", "marked"}
    assert asked(age=29) == {"marked"}
    assert asked(age=None) == {"teaches", "marked"}
    assert asked(role="student") == {"teaches"}
    assert asked(role="student", teaches="yes") == {"teaches", "marked"}


@pytest.mark.parametrize("answers", [{"consents": "no", "age": 40}, {"consents": "yes", "age": 17}])
def test_whoever_is_not_eligible_is_asked_no_more_and_flips_no_coin(answers):
    with pytest.raises(NotEligible):
        SURVEY.draw(answers, source=None)


def test_a_direct_score_is_sent_beside_its_items():
    changes = [{}, {"calm": "Never"}, {"calm": "dk"}, {"tense": None, "calm": "Always"}]
    sent = [SURVEY.draw(ANSWERS | each) for each in changes]
    scores = [(each["strain"], each["strained"]) for each in sent]
    assert scores == [("5", "yes"), ("6", "yes"), ("3", "no"), ("2", "no")]
    assert sent[0]["tense"] == "Always"


@pytest.mark.parametrize(
    "wrong",
    [{"strain": "4"}, {"strained": "no"}, {"age": "17"}, {"tools": ["mail", "none"]}],
)
def test_the_collector_refuses_what_no_device_would_send(wrong):
    def checked(answers):
        return Checker(SURVEY).check(json.dumps(report(SURVEY) | {"answers": answers}).encode())

    sent = SURVEY.draw(ANSWERS)
    assert checked(sent)[0].answers == sent
    assert checked(sent | wrong).status == 400


def test_an_exclusive_box_goes_alone_and_is_within_the_limit_of_the_others():
    with pytest.raises(Refusal, match="'neither' cannot go with another"):
        SURVEY.draw(ANSWERS | {"used": ["pills", "neither"]})
    options = '["x", "y", { id = "none", text = "None", exclusive = true }]'
    survey = survey_of(a=f'type = "checklist"\noptions = {options}')
    mechanism, every = survey.parts[0].mechanism, np.indices((2, 2, 2)).reshape(3, -1).T > 0
    x, none = (
        mechanism.log_chances(every, [np.full(8, box) for box in boxes])
        for boxes in ((1, 0, 0), (0, 0, 1))
    )
    assert np.max(x - none) - 1e-9 <= survey.answer_epsilon("a") <= np.log(4) + 1e-9


def test_by_enumeration_the_new_keys_keep_every_stated_limit():
    options = '["lo", "hi", { id = "dk", text = "?", missing = true }]'
    source = source_of(
        d=DIRECT,
        e=DIRECT,
        a='show_if = [{ d = "yes", e = "no" }, { d = "no" }]',
        b='show_if = { a = "yes" }',
        i=f'type = "scale"\noptions = {options}\nreverse = true',
        j="reverse = true",
    )
    survey = parse_survey(
        f'{source}\n[[scores]]\nid = "s"\nsum_of = ["i", "j"]\nat_least = 2'
    ).survey
    choices = dict.fromkeys("deabj", ("yes", "no")) | {"i": ("lo", "hi", "dk")}
    for id in "abij":
        assert 0 < real_epsilon(survey, choices, id) <= survey.answer_epsilon(id) + 1e-9


def test_the_audit_passes():
    assert "No claim was broken" in run("audit", ROUTED, "--trials", 2000, "--seed", 1).output


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (source_of(d=DIRECT, p="", a='show_if = { d = "yes", p = "yes" }'), "'p' is protected"),
        (source_of(p='type = "scale"\nmin = 1\nmax = 3', a="show_if.p.min = 2"), "is protected"),
        (source_of(d=DIRECT, a="show_if.d.min = 2"), "No answer to 'd' is a number"),
        (source_of(d=DIRECT, a="show_if.d.minimum = 2"), "Did you mean 'min'"),
        (source_of(d=DIRECT, a="show_if = []"), "Name at least one"),
        (source_of(d=DIRECT, a="show_if = [{}]"), "Name at least one"),
        (source_of(p="optional = true", a='show_if.p = "prefer_not_to_say"'), "no option"),
        (
            source_of('sections = [{ questions = ["d", "p"], end_if.d = "no" }]', d=DIRECT, p=""),
            "only before any protected question",
        ),
        (
            source_of('scores = [{ id = "s", sum_of = ["d", "p"] }]', d=DIRECT, p=""),
            "cannot mix direct and protected",
        ),
    ],
)
def test_a_condition_that_could_cost_privacy_or_cannot_hold_is_refused(source, problem):
    with pytest.raises(Refusal, match=problem):
        parse_survey(source)


def test_results_are_among_those_asked_in_the_store_and_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    collector, random = Collector("twocoin.db", FILE.source), np.random.default_rng(0)
    people = SURVEY.resolve(draw_answers(SURVEY, assume(FILE, 0.3), 4000, random))
    collect(collector.store, "routed", SURVEY.randomize(people, random.bytes))
    results = rows("results", "routed")
    staff = people["role"] == 1
    sizes = {"padded": staff & (people["age"] >= 14) & (people["age"] < 55)}
    sizes["marked"] = staff | (people["teaches"] == 0)
    for id, shown in sizes.items():
        assert find(results, id)["n"] == shown.sum()
        assert near(find(results, id), 0.3)
    assert all(near(find(results, "used", box), 0.3) for box in ("pills", "neither"))
    mean = np.take(SURVEY.question("strain").values, people["strain"]).mean()
    assert find(results, "strain", "mean")["estimate"] == pytest.approx(mean)
    by_score = rows("results", "routed", "--by", "strained")
    assert find(by_score, "low", group="yes")["n"] == np.sum(people["strained"] == 0)

    run("export", "routed", "--output", "s.csv")
    exported = rows("estimate", "s.csv", "--survey", "routed")
    for id in (*sizes, "caught"):
        assert find(exported, id)["estimate"] == pytest.approx(find(results, id)["estimate"])
    book = {row["name"]: row for row in rows("export", "routed", "--codebook")}
    assert book["padded"]["asked_if"].startswith("role is staff, and age is 30 to 70;")
    assert book["calm"]["points"] == "dk = none; Never = 3; Sometimes = 2; Always = 1"
    assert "expense claim" in run("report", "routed", "--output", "-").stdout
    checked = run("survey", "check", "routed", "--ethics").output
    assert "nothing is sent, if consents is no; or age is 16 or 17." in " ".join(checked.split())
    assert collector.signed_in()("/surveys/routed").status == 200


def test_a_control_arm_is_checked_collected_and_compared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [
        load_survey(ROOT / f"examples/validation-{arm}.toml") for arm in ("direct", "protected")
    ]
    collector, random = (
        Collector("twocoin.db", *(f.source for f in files)),
        np.random.default_rng(0),
    )
    for file, share in zip(files, (0.1, 0.3), strict=True):
        people = draw_answers(file.survey, assume(file, given={"cheated": share}), 3000, random)
        collect(collector.store, file.survey.id, file.survey.randomize(people, random.bytes))
    checked = run("survey", "check", "validation-direct", "--ethics").output
    assert "There are no coins" in checked
    assert "toss-up" not in checked + (tmp_path / "validation-direct-ethics.html").read_text()
    assert "epsilon" not in checked
    listed = [row["epsilon"] for row in rows("survey", "list")]
    assert listed == [None, files[1].survey.epsilon]
    assert "No epsilon limits 'validation-direct'" in run("survey", "list").stderr
    run("export", "validation", "--output", "both.db")
    with closing(sqlite3.connect("both.db")) as exported:
        assert [e for (e,) in exported.execute("SELECT epsilon FROM surveys ORDER BY id")] == listed
    in_a_series = parse_survey(f'series = "yearly"\n{files[0].source}')
    assert not series_in_words(in_a_series)
    arms = "validation-protected", "validation-direct"
    gaps = rows("results", "validation", "--difference", *arms)
    assert near(find(gaps, "cheated", group=" minus ".join(arms)), 0.2)
    visit = collector.signed_in()
    for id in ("validation", "validation-direct"):
        assert "cheated in an exam" in run("report", id, "--output", "-").stdout
    for page in ("", "/settings"):
        assert visit(f"/surveys/validation-direct{page}").status == 200
    assert "stays an arm" in run("survey", "copy", "validation-direct", "again").output


def test_respond_sends_nothing_for_someone_who_is_not_eligible(serve, tmp_path):
    server = serve(FILE.source)
    command = "respond", f"{server.url}/s/routed", "--memory", tmp_path / "memory"
    assert "Nothing was sent" in run(*command, "consents=yes", "age=16").output
    assert rows("survey", "list", "--db", server.db)[0]["reports"] == 0
    typed = (f"{id}={answer}" for id, answer in (ANSWERS | {"tools": "none", "used": ""}).items())
    assert "Sent." in run(*command, *typed).output
    assert rows("survey", "list", "--db", server.db)[0]["reports"] == 1
