"""Any-of and follow-ups, by the joint likelihood of several answers."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special

from client.mechanisms.linked_dice import LinkedDice
from client.mechanisms.members import Member
from client.survey import Part, Survey
from estimator import Responses, analyse
from estimator.analysis import any_of, joint
from estimator.data.factor import Factor
from estimator.inference.profile import profile_ratio
from tests.fieldwork import patterns, survey_of

CHOICE = 'type = "choice"\noptions = ["p", "q", "r", "s"]\n'


def in_runs(survey, truths, runs=1, **sampling):
    marks = survey.randomize(survey.resolve(truths), np.random.default_rng(1).bytes)
    responses = Responses.from_patterns(survey, [patterns(marks)])
    places = np.arange(len(marks)) * runs // len(marks)
    responses.sample.factors = {"run": Factor([str(run) for run in range(runs)], places)}
    return Responses(responses.answers, responses.sample).with_plan(**sampling)


def columns(rows, *names):
    return (np.array([row[name] for row in rows], float) for name in names)


@pytest.mark.parametrize("seed", range(4))
def test_the_profile_agrees_with_a_general_optimiser(seed):
    random = np.random.default_rng(seed)
    table = random.dirichlet(np.ones(6), 4).T
    counts = random.multinomial(400, table @ [0.5, 0.3, 0.2, 0])
    top, bottom = np.array([0.0, 0, 1, 1]), np.array([0.0, 1, 1, 1])

    def best(ratio=None):
        held = [lambda x: x.sum() - 1] + [lambda x: x @ (top - ratio * bottom)] * (
            ratio is not None
        )
        return optimize.minimize(
            lambda x: -counts @ np.log(table @ x) / 400,
            np.full(4, 0.25),
            bounds=[(0, 1)] * 4,
            constraints=[{"type": "eq", "fun": each} for each in held],
            tol=1e-13,
        ).fun

    estimate, *ends = np.ravel(profile_ratio(table, counts[None], top, bottom, np.array([3.84])))
    assert best(estimate) == pytest.approx(best(), abs=1e-8)
    for end in ends:
        deviance = 800 * (best(end) - best())
        assert deviance < 3.84 if end in (0, 1) else deviance == pytest.approx(3.84, abs=1e-3)


@pytest.mark.parametrize("apart", [5, 0])
def test_the_likelihood_is_that_of_the_linked_mechanism(monkeypatch, apart):
    """Summed over every response that looks the same to the fit, for every set of true answers."""
    monkeypatch.setattr(any_of, "MOST_APART", apart)
    members = Member(step=2), Member(cells=4, size=2, step=3), Member(), Member()
    dice = LinkedDice(members, 1, (40, 31, 17, 9, 5))
    asked = survey_of(a="", c=CHOICE, b='type = "checklist"\noptions = ["u", "v"]').questions
    survey = Survey(id="s", title="A survey", asked=asked, parts=(Part(asked, dice),))
    sets = [np.isin(range(4), each) for each in itertools.combinations(range(4), 2)]
    bits = [False], [True]
    marks = np.array([np.concatenate(each) for each in itertools.product(bits, sets, bits, bits)])
    responses = Responses.from_patterns(survey, [patterns(marks)])
    events = any_of._observed(any_of.AnyOf(responses, ["c.q", "c.s", "b"]).answers)
    codes = [each.codes for each in events]
    _, same = np.unique(np.transpose(codes), axis=0, return_inverse=True)
    ratios = []
    for a, c, u, v in itertools.product([0, 1], range(4), [0, 1], [0, 1]):
        truths = [np.full(len(marks), each) for each in (a, c, u, v)]
        chances = np.bincount(same, special.softmax(dice.log_chances(marks, truths)))[same]
        state = [c % 2, u, v] if apart else [c % 2, u + v]
        ratios.append(chances / joint.likelihoods(events, codes, np.array([state]))[:, 0])
    assert np.allclose(ratios, ratios[0])


def test_any_of_three_rare_answers_among_eight_is_close_and_within_their_shares():
    survey, random = survey_of(**{f"q{i}": "" for i in range(8)}), np.random.default_rng(2)
    responses = in_runs(survey, {q.id: random.random(180_000) < 0.04 for q in survey.asked}, 60)
    rows = analyse(responses, by="run", any_of=["q0", "q1", "q2"]).rows
    estimate, unbiased, low, high = columns(rows, "estimate", "unbiased", "low", "high")
    truth = 1 - 0.96**3
    assert np.sqrt(np.mean((estimate - truth) ** 2)) < 0.06 < np.std(unbiased) / 2
    assert np.mean((low < truth) & (truth < high)) > 0.9
    [own] = columns(analyse(responses, by="run").rows[:180], "estimate")
    own = own.reshape(3, 60)
    assert np.all((own.max(axis=0) <= estimate + 1e-9) & (estimate <= own.sum(axis=0) + 1e-9))


def test_any_of_every_option_is_everyone():
    responses = in_runs(survey_of(c=CHOICE), {"c": np.arange(100) % 4})
    assert analyse(responses, any_of=[f"c.{each}" for each in "pqrs"]).low == 1


@pytest.mark.parametrize(
    "questions",
    [
        {"g": "", "f": 'show_if = { g = "yes" }'},
        {"g": "", "f": 'show_if = { g = "no" }'},
        {"g": "", "f": 'show_if = { g = ["yes", "no"] }'},
        {"g": CHOICE, "f": 'show_if = { g = ["p", "r"] }'},
        {"g": "", "f": CHOICE + 'show_if = { g = "yes" }'},
        {"g": "", "h": 'show_if = { g = "yes" }', "f": 'show_if = { h = "no" }'},
        {"g": "", "h": CHOICE + 'show_if = { g = "no" }', "f": 'show_if = { h = "q" }'},
        {"g": 'type = "checklist"\noptions = ["u", "v"]', "f": 'show_if = { g = "v" }'},
    ],
)
@pytest.mark.parametrize("top", ["", "budget = 2"])
def test_a_follow_up_is_recovered_behind_every_kind_of_gate(questions, top):
    survey, random, n = survey_of(top, **questions), np.random.default_rng(3), 60_000
    truths = {
        q.id: random.integers(4, size=n) if q.exclusive else random.random((n, len(q.cells))) < 0.6
        for q in survey.asked
    }
    truths = {id: own[:, 0] if own.shape[1:] == (1,) else own for id, own in truths.items()}
    row = next(row for row in analyse(in_runs(survey, truths)) if row.question == "f")
    truth = 0.25 if survey.question("f").exclusive else 0.6
    assert abs(row.estimate - truth) < row.high - row.low <= 4.1 * row.se


def test_a_follow_up_has_a_smaller_error_than_the_ratio_of_means():
    survey, random = survey_of(g="", f='show_if = { g = "yes" }'), np.random.default_rng(4)
    truths = {"g": random.random(600_000) < 0.15, "f": random.random(600_000) < 0.3}
    rows = analyse(in_runs(survey, truths, 200), by="run").rows[200:]
    estimate, unbiased, low, high = columns(rows, "estimate", "unbiased", "low", "high")
    assert np.sum((estimate - 0.3) ** 2) < 0.8**2 * np.sum((np.clip(unbiased, 0, 1) - 0.3) ** 2)
    assert np.mean((low < 0.3) & (high > 0.3)) > 0.92


def test_clusters_widen_a_joint_interval():
    survey, random = survey_of(a="", b=""), np.random.default_rng(5)
    clusters = np.arange(6000) // 300
    truths = {id: random.random(6000) < 0.5 * (clusters % 2) for id in "ab"}
    simple, planned = (
        analyse(in_runs(survey, truths, **plan), any_of=["a", "b"])
        for plan in ({}, {"clusters": clusters})
    )
    assert planned.estimate == simple.estimate
    assert planned.high - planned.low > 4 * (simple.high - simple.low)
