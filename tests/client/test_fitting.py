"""Linking questions of every type, as a file asks or as its budget needs."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from client import LinkedCoins, Refusal, parse_survey
from client.definition import from_definition, to_definition
from client.mechanisms import members, search
from tests.client.test_survey_file import choice, source

LN4 = math.log(4)
NUMBER = {"type": "number", "min": 0, "max": 9}
MIXED = [{}, choice([1, 2, 3, 4, 5]), NUMBER, choice(list(range(30)), optional=True)]


def boxes(count, **more):
    return {"type": "checklist", "options": list(range(count)), **more}


def linking(*questions, **table):
    ids = [f"q{i}" for i in range(len(questions))]
    return source(*questions, linked=[{"questions": ids, "total_epsilon": 3} | table])


def spent_on(survey, id):
    part = survey.part(id)
    return math.log(part.mechanism.joint_odds(part.places[id]))


questions = st.tuples(
    st.sampled_from([*MIXED, boxes(1), boxes(4), boxes(3, total_epsilon=0.5)]),
    st.fixed_dictionaries(
        {}, optional={"epsilon": st.floats(0.001, 10), "importance": st.floats(1e-6, 1e6)}
    ),
).map(lambda pair: pair[0] | pair[1])


@settings(max_examples=60)
@given(st.lists(questions, min_size=2, max_size=7), st.floats(0.001, 10))
def test_any_linked_set_keeps_every_limit_and_can_be_crossed(asked, total):
    survey = parse_survey(linking(*asked, total_epsilon=total)).survey
    assert from_definition(json.dumps(to_definition(survey))) == survey
    assert survey.epsilon <= total
    for question, keys in zip(survey.questions, asked, strict=True):
        assert survey.channel(question.id).epsilon <= keys.get("epsilon", LN4)
        if question.type == "checklist":
            assert spent_on(survey, question.id) <= keys.get("total_epsilon", 3)
    assert survey.parts[0].mechanism.least_signal >= 0.5


def test_the_coins_that_flip_least_give_way_where_they_could_not_be_crossed():
    assert LinkedCoins.within(LN4, total=math.log(3), answers=3).least_signal < 1e-6
    survey = parse_survey(linking({}, {}, {}, total_epsilon=math.log(3))).survey
    assert survey.pair_signal("q0", "q1") >= 0.5
    assert survey.channel("q0").rates[0] > 0.6


def test_written_steps_and_sizes_are_used_as_written():
    text = linking(*MIXED, steps={"q0": 5, "q1": 8, "q2": 3, "q3": 8}, sizes={"q3": 11})
    [fields] = to_definition(parse_survey(text).survey)["mechanisms"]
    assert (fields["steps"], fields["sizes"]) == ([5, 8, 3, 8], [1, 1, 1, 11])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (linking({}, {"coins": {}}), "'q1' has coins of its own"),
        (linking({}, {}, steps={"q0": 1}), "steps must name each"),
        (linking({}, {}, steps={"q0": 0, "q1": 1}), "steps"),
        (linking({}, {}, steps={"q0": 4096, "q1": 1}), "add up to 4,096"),
        (linking({}, {}, steps={"q0": 1, "q1": 1}, sizes={"q2": 1}), "not linked here"),
        (linking(*MIXED[:2], steps={"q0": 1, "q1": 1}, sizes={"q1": 5}), "'q1' can have 4 at"),
        (linking(*[boxes(64)] * 4, {}), "up to 256 answers"),
        (source({"target": "mean"}), "needs type"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_bad_table_is_refused_with_its_cause(text, message):
    with pytest.raises(Refusal, match=message):
        parse_survey(text)


@pytest.mark.parametrize("budget", [3, 3.2, 6])
def test_a_checklist_keeps_its_own_total_and_more_budget_never_hurts(budget):
    def gaps(budget):
        survey = parse_survey(source(boxes(10), *[{}] * 5, budget=budget)).survey
        assert spent_on(survey, "q0") <= 3
        return min(survey.channel(id).rates[0] for id in survey.columns)

    assert gaps(budget) >= gaps(3)


@pytest.mark.parametrize("asked", [MIXED * 50, [boxes(50)] * 6 + MIXED], ids=["200", "304"])
def test_long_surveys_are_fitted(asked):
    survey = parse_survey(source(*asked, budget=3)).survey
    assert 2.99 < survey.epsilon <= 3
    assert len(survey.parts) == 1 + (len(asked) < 200)
    assert all(part.mechanism.least_signal >= 0.5 for part in survey.parts)


@pytest.mark.parametrize("budget", [0.5, 3, 7])
def test_another_platforms_rounding_changes_no_coins(monkeypatch, budget):
    def design():
        search.choose.cache_clear()
        return parse_survey(source(*MIXED * 2, boxes(4), budget=budget)).survey.design

    here, roots, rng = design(), members._roots, np.random.default_rng(1)
    monkeypatch.setattr(members, "_roots", lambda n: roots(n) * (1 + 1e-15 * rng.normal(size=n)))
    assert design() == here
