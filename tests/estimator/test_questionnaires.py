"""Auditing, planning and tuning surveys with direct questions, branches and scores."""

import json

import numpy as np
import pytest

from client import load_survey, parse_survey
from estimator.audit import audit, python_device
from estimator.planning.precision import needs
from estimator.planning.survey_simulation import simulate_survey
from estimator.planning.survey_tuning import tune_survey
from tests.fieldwork import source_of
from tests.support import ROOT

BRANCH = source_of(
    staff="direct = true",
    gate='show_if = { staff = "yes" }\nassume = 0.5',
    told='show_if = { gate = "yes" }',
    when='type = "number"\nmin = 0\nmax = 9\nshow_if = { told = "no" }',
)
GRID = 'type = "scale"\nmin = 0\nmax = 2\nitems = [{id = "a", text = "A"}, {id = "b", text = "B"}]'
SCORED = source_of(mood=GRID, c="") + (
    '\n[[scores]]\nid = "low"\nsum_of = ["mood"]\nat_least = 3'
    '\n[[scores]]\nid = "sum"\nsum_of = ["a", "c"]'
)


def audited(source, fault=lambda person, answers: {}):
    survey = parse_survey(source).survey
    honest = python_device(survey, np.random.default_rng(1).bytes)

    def respond(people):
        reports = [json.loads(report) for report in honest(people)]
        for person, report in zip(people, reports, strict=True):
            report["answers"] |= fault(person, report["answers"])
        return [json.dumps(report).ljust(400) for report in reports]

    return audit(survey, respond, trials=12_000, seed=1)


def test_the_audit_passes_gates_and_scores_and_sees_a_gate_through_its_follow_ups():
    branch, scored = audited(BRANCH), audited(SCORED)
    assert branch.broken == scored.broken == []
    assert list(scored.questions) == ["a", "b", "c", "low", "sum"]
    alone = parse_survey(BRANCH).survey.channel("told").epsilon
    assert 0 < alone <= branch.questions["gate"].epsilon <= np.log(4) + 1e-12
    assert branch.questions["gate"].outcome.epsilon > 0.7


@pytest.mark.parametrize(
    ("source", "fault", "broken"),
    [
        (BRANCH, lambda true, _: {"told": "no"} if true["gate"] == "no" else {}, "gate"),
        (SCORED, lambda true, _: {"b": true["b"]}, "b"),
        (SCORED, lambda t, _: {"low": "yes" if int(t["a"]) + int(t["b"]) > 2 else "no"}, "low"),
    ],
    ids=["a hidden follow-up skips its coins", "an item is sent", "a score skips its coins"],
)
def test_the_audit_catches_a_broken_twin(source, fault, broken):
    assert not audited(source, fault).questions[broken].holds


def test_the_integrity_example_needs_no_more_people_than_its_two_secrets_alone():
    file = load_survey(ROOT / "examples" / "integrity.toml")
    alone = parse_survey(source_of(fabricated="assume = 0.04", falsified="assume = 0.04"))
    assert (len(file.survey.direct), len(file.survey.sections)) == (35, 3)
    assert needs(file) == needs(alone)


def test_nine_items_cost_one_yes_or_no():
    [row] = needs(load_survey(ROOT / "examples" / "screening.toml"))
    assert row["n"] == needs(parse_survey(source_of(q="")))[0]["n"]


@pytest.mark.parametrize("direct", ["", "\ndirect = true"])
def test_what_a_follow_up_is_said_to_need_gives_its_margin(direct):
    follow_up = 'show_if = { gate = "yes" }\nassume = 0.4'
    file = parse_survey(source_of("margin = 0.1", gate=f"assume = 0.5{direct}", told=follow_up))
    n = needs(file)[-1]["n"]
    [row] = [
        r for r in simulate_survey(file, n=n, runs=200, seed=1).rows if r["question"] == "told"
    ]
    assert row["width"] == pytest.approx(0.2, rel=0.08)
    assert abs(row["bias"]) < 0.02
    assert row["coverage"] > 0.9


def test_every_kind_is_simulated():
    direct = {"plain": "direct = true\noptional = true"}
    direct["number"] = 'type = "number"\nmin = 0\nmax = 4\ndirect = true\nassume = 1'
    direct["boxes"] = 'type = "checklist"\noptions = ["x", "y"]\ndirect = true\noptional = true'
    later = 'type = "scale"\nmin = 1\nmax = 3\noptional = true\nshow_if = { boxes = ["x", "y"] }'
    for source in (source_of(**direct, later=later), BRANCH, SCORED):
        rows = simulate_survey(parse_survey(source), n=400, runs=60, seed=1).rows
        assert min(row["coverage"] for row in rows) > 0.8


@pytest.mark.parametrize("source", [BRANCH, SCORED, source_of(g=f"{GRID}\nepsilon = 2")])
def test_tuning_keeps_every_limit(source):
    tuned = tune_survey(source, budget=1.2).source
    before, after = parse_survey(source).survey, parse_survey(tuned).survey
    assert after.epsilon <= 1.2
    assert after.worst_answer_odds <= before.worst_answer_odds
