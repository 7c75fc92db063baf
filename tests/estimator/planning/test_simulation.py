import numpy as np
import pytest
from scipy import stats

from client import Coins, Die, Refusal, parse_survey
from estimator.inference.share import shares
from estimator.planning.population import assume
from estimator.planning.simulated_people import draw_people
from estimator.planning.simulation import Reluctance, simulate, worked_example
from estimator.planning.survey_simulation import die_counts, simulate_survey
from tests.support import EVERY_TYPE

FILE = parse_survey(EVERY_TYPE)


@pytest.mark.parametrize(("n", "runs"), [(1, 10**6), (50, 10**6), (2000, 10**6), (2000, 300)])
def test_simulated_figures_are_those_of_every_possible_count(n, runs):
    [row] = simulate(Coins(truth=0.5, yes=0.2), n=n, prevalence=0.05, runs=runs, seed=1)
    found = shares(np.arange(n + 1), n, 0.6, 0.1)
    chances = stats.binom.pmf(np.arange(n + 1), n, 0.125)
    for name, value, each in (
        ("mean", row["mean"], found.estimate),
        ("rmse", row["rmse"] ** 2, (found.estimate - 0.05) ** 2),
        ("coverage", row["coverage"], (found.low <= 0.05) & (found.high >= 0.05)),
        ("width", row["width"], found.high - found.low),
    ):
        exact = chances @ each
        error = np.sqrt(chances @ (each - exact) ** 2 / runs)
        assert value == pytest.approx(exact, abs=4 * error + 1e-12), name


@pytest.mark.parametrize(
    ("reluctance", "mean"),
    [(Reluctance(always_no=0.25), 0.3), (Reluctance(dodging=0.25), (0.75 * 0.44 - 0.2) / 0.6)],
)
def test_people_who_say_no_lower_the_estimate(reluctance, mean):
    setting = {"n": 5000, "prevalence": 0.4, "reluctance": reluctance, "seed": 1}
    for row in (simulate(Coins(), **setting)[0], simulate_survey(FILE, runs=500, **setting)[0]):
        assert row["mean"] == pytest.approx(mean, abs=0.002)
        assert row["coverage"] < 0.01


@pytest.mark.parametrize("size", [1, 2, 4])
def test_drawn_counts_match_people_sent_through_the_real_die(size):
    die, true = Die.within(2, options=5, size=size), np.array([0.5, 0, 0.3, 0.2, 0])
    rng, runs = np.random.default_rng(1), 40_000
    drawn = die_counts(die.channel, true, 6, runs, rng)
    sent = die.randomize(rng.choice(5, 6 * runs, p=true), rng.bytes).reshape(runs, 6, 5).sum(1)
    assert (drawn.sum(axis=1) == 6 * size).all()
    assert drawn.mean(axis=0) == pytest.approx(sent.mean(axis=0), abs=0.035)
    assert np.cov(drawn.T) == pytest.approx(np.cov(sent.T), abs=0.06)


def test_every_type_recovers_what_is_assumed():
    assumed = {"drinks": [0.4, 0.3, 0.2, 0.1], "lonely": 2.2, "used": [0.3, 0.1, 0.5], "missed": 4}
    done = []
    found = simulate_survey(FILE, n=20_000, assumed=assumed, seed=1, progress=done.append)
    truth = {(row["question"], row["option"]): row["assumed"] for row in found}
    assert [truth["lonely", "mean"], truth["missed", "mean"]] == pytest.approx([2.2, 4])
    assert (truth["drinks", "daily"], truth["used", "sedatives"]) == pytest.approx((0.1, 0.5))
    assert all(row["coverage"] > 0.93 for row in found)
    assert all(abs(row["bias"]) < row["rmse"] / 10 for row in found if row["assumed"])
    assert done == sorted(done)
    assert done[-1] == 1


def test_simulated_people_give_answers_that_the_client_takes():
    truths = assume(FILE, 0.3, {"missed": [0, 1, 0], "drinks": [0, 0, 1, 0]})
    crowd = [
        one.answers
        for one in draw_people(FILE.survey, truths, 2000, np.random.default_rng(1)).each()
    ]
    assert {(each["missed"], each["drinks"]) for each in crowd} == {(10, "weekly")}
    assert np.mean([each["cheated"] == "yes" for each in crowd]) == pytest.approx(0.3, abs=0.04)
    assert FILE.survey.draw(crowd[0]).keys() == truths.keys()


@pytest.mark.parametrize(
    ("assumed", "cause"),
    [
        ({"cheated": 20}, "Write 20% as 0.2"),
        ({"cheated": float("nan")}, "not nan"),
        ({"drinks": 0.2}, "each of the 4 options"),
        ({"drinks": [0.5, 0.5]}, "takes 4"),
        ({"drinks": [0.5] * 4}, "add up to 1"),
        ({"lonely": 7}, "from 1 to 5"),
        ({"drink": 0.2}, "Did you mean 'drinks'"),
    ],
)
def test_impossible_assumptions_are_refused(assumed, cause):
    with pytest.raises(Refusal, match=cause):
        assume(FILE, given=assumed)


def test_the_worked_example_follows_its_coins():
    shown, working = worked_example(Coins(), n=200, prevalence=0.3, seed=1)
    for row in shown:
        source = "true_answer" if row["first_coin"] == "use the answer" else "second_coin"
        assert row["report"] == row[source]
    count = sum(row["report"] == "yes" for row in shown)
    assert f"({count}/200 - 0.2) / 0.6 = {(count / 200 - 0.2) / 0.6:.3f}" in working
