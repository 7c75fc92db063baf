"""Models of several protected answers, and of direct ones."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special

from client import Coins, Refusal
from client.mechanisms.linked_dice import LinkedDice
from client.mechanisms.members import Member
from estimator import Design, Responses, regress
from estimator.data.tally import Patterns
from estimator.regression.states import States, named
from tests.estimator.regression.test_outcomes import BOXES, CHOICE, every_response, with_mechanism
from tests.fieldwork import patterns, survey_of

SEX, N = '[groups]\nsex = ["f", "m"]', 20_000


def responses_of(survey, truths_of):
    random, groups = np.random.default_rng(1), []
    for male, sex in enumerate("fm"):
        marks = survey.randomize(truths_of(random, male), random.bytes)
        groups.append(Patterns({"sex": sex}, *np.unique(marks, axis=0, return_counts=True)))
    return Responses.from_patterns(survey, groups)


def assert_near(fit, truth):
    assert np.all(np.abs(fit.coefficients - truth) < 3 * fit.se)
    assert fit.se.max() < 0.35


def test_the_chance_of_a_response_in_each_state_is_that_of_the_linked_coins():
    members = Member(step=2), Member(cells=4, size=2, step=3), Member(), Member()
    dice = LinkedDice(members, 1, (40, 31, 17, 9, 5))
    survey = with_mechanism(dice, a="", c=CHOICE, b=BOXES)
    every = itertools.product(*map(every_response, dice.channels))
    marks = np.array([[*itertools.chain(*response)] for response in every])
    responses = Responses.from_patterns(survey, [patterns(marks)])
    states = States.of(named(responses, ["a", "c.q", "c.s", "b.v"]), {})
    channel = states.channel(np.arange(len(marks)))
    seen = np.unique(np.c_[marks[:, [0, 6]], marks[:, [2, 4]].sum(1)], axis=0, return_inverse=True)[
        1
    ]
    for a, c, u, v in itertools.product([False, True], range(4), [False, True], [False, True]):
        true = special.softmax(
            dice.log_chances(marks, [np.full(len(marks), x) for x in (a, c, u, v)])
        )
        [ours] = channel[(states.truths == [a, c in (1, 3), v]).all(axis=1)]
        assert np.bincount(seen, ours / ours.sum()) == pytest.approx(np.bincount(seen, true))


@pytest.fixture(scope="module")
def branching():
    """Every gate depends on sex, and no follow-up does."""
    survey = survey_of(
        "budget = 6\n" + SEX,
        harmed="",
        told='show_if = { harmed = "yes" }',
        afraid='show_if = { told = "no" }',
        whom='type = "choice"\noptions = ["p", "q"]\nshow_if = { harmed = "yes" }',
    )

    def truths(random, male):
        harmed = random.random(N) < [0.7, 0.4][male]
        told = harmed & (random.random(N) < special.expit(-1))
        afraid = harmed & ~told & (random.random(N) < 0.5)
        whom = np.where(harmed, random.random(N) < 0.5, 2)
        return {"harmed": harmed, "told": told, "afraid": afraid, "whom": whom}

    return responses_of(survey, truths)


@pytest.mark.parametrize(("outcome", "log_odds"), [("told", -1), ("afraid", 0), ("whom.q", 0)])
def test_a_follow_up_is_modelled_among_those_who_passed_its_protected_gate(
    branching, outcome, log_odds
):
    fit = regress(f"{outcome} ~ sex", branching)
    assert_near(fit, [log_odds, 0])
    assert fit.predict().low < special.expit(log_odds) + 0.01 < fit.predict().high + 0.02
    assert "those who were asked" in fit.notes[0]


def test_the_derivatives_of_a_joint_model_and_its_predictions_are_right(branching):
    model = regress("afraid ~ sex", branching).model
    values, steps = np.linspace(-1, 1, model.values.size), 1e-5 * np.eye(model.values.size)
    for surface in model.profile.surface, model.prediction({"sex": "m"}):
        pairs = [(surface.at(values + h), surface.at(values - h)) for h in steps]
        point = surface.at(values)
        slopes, bends = [a.value - b.value for a, b in pairs], [b.slope - a.slope for a, b in pairs]
        assert point.slope == pytest.approx(np.divide(slopes, 2e-5), rel=1e-5, abs=1e-8)
        assert point.information == pytest.approx(np.divide(bends, 2e-5), rel=1e-4, abs=1e-8)


def test_a_gate_cannot_explain_its_follow_up(branching):
    with pytest.raises(Refusal, match="determines the other"):
        regress("told ~ harmed", branching)


def related(random, male):
    stole = random.random(N) < special.expit(male - 1)
    lied = random.random(N) < special.expit(-1 + 1.2 * stole - 0.5 * male)
    return {"stole": stole, "lied": lied, "other": random.random(N) < 0.3}


def test_a_protected_answer_explains_another_through_linked_coins():
    survey = survey_of("budget = 2.5\n" + SEX, stole="", lied="", other="")
    assert abs(survey.part("stole").mechanism.pair_signal(0, 1) - 1) > 0.2
    fit = regress("lied ~ stole + sex", responses_of(survey, related))
    assert_near(fit, [-1, 1.2, -0.5])
    row, right = (
        fit.differences()["stole"],
        np.mean(special.expit([0.2, -0.3]) - special.expit([-1, -1.5])),
    )
    assert (row.group, row.estimate) == ("yes minus no", pytest.approx(right, abs=3 * row.se))


def test_a_protected_column_explains_another_and_needs_the_survey_if_linked():
    random, coins = np.random.default_rng(2), Coins()
    data = {id: coins.randomize(true, random.bytes) for id, true in related(random, 0).items()}
    assert_near(regress("lied ~ stole", coins, data=data, protected=["stole"]), [-1, 1.2])
    linked = survey_of("budget = 3", stole="", lied="", other="").part("stole").mechanism
    with pytest.raises(Refusal, match="give their survey"):
        regress("lied ~ stole", linked, data=data, protected=["stole"])


def test_any_of_many_answers_takes_the_quasi_likelihood():
    random, coins = np.random.default_rng(3), Coins(truth=0.8, yes=0.5)
    x = random.random(N) < 0.5
    which = np.where(random.random(N) < special.expit(x - 1), random.integers(0, 4, N), -1)
    data = {id: coins.randomize(which == i, random.bytes) for i, id in enumerate("abcd")}
    fit = regress("any_of(a, b, c, d) ~ x", coins, data=data | {"x": x})
    assert_near(fit, [-1, 1])
    assert fit.loglik is None
    assert (fit[1].high - fit[1].low) / 3.92 == pytest.approx(fit[1].se, rel=0.05)


def test_a_direct_question_is_an_outcome_among_those_who_answered_it():
    survey = survey_of(
        SEX,
        left="direct = true\noptional = true",
        hours='type = "scale"\nmin = 1\nmax = 5\ndirect = true\nshow_if = { left = "no" }',
        stole="",
    )
    people = []

    def truths(random, male):
        stole = random.random(2000) < 0.4
        left = np.where(
            random.random(2000) < 0.1, 2, random.random(2000) > special.expit(stole - 1)
        )
        hours = np.where(left == 1, random.integers(male, 5, 2000), 5)
        people.append(pd.DataFrame({"left": left, "hours": hours + 1, "sex": "fm"[male]}))
        return {"left": left, "hours": hours, "stole": stole}

    responses = responses_of(survey, truths)
    data = pd.concat(people).query("left < 2").assign(y=lambda d: d.left == 0)
    right = regress("y ~ sex", Design.coins(truth=1, yes=0), data=data)
    assert regress("left ~ sex", responses).rows == [pytest.approx(row) for row in right.rows]
    means, fit = data[~data.y].groupby("sex").hours.mean(), regress("hours ~ sex", responses)
    assert fit.coefficients.tolist() == pytest.approx([means.f, means.m - means.f])
    assert fit.differences()[0].low == pytest.approx(fit[1].low)
    assert_near(regress("left ~ stole", responses), [-1, 1])
