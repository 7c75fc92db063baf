import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from client import Refusal
from estimator.publishing import _noise, membership_test, parse_plan
from estimator.publishing._model import CLIP, Examples, noise_for, train
from estimator.publishing._release import draw
from tests.plans import model


def people(n, slopes, seed=0):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(n, len(slopes)))
    frame = pd.DataFrame(inputs, columns=[f"x{i}" for i in range(len(slopes))])
    return frame.assign(id=range(n), y=(random.logistic(size=n) < inputs @ slopes) * 1)


@pytest.fixture
def seeded(monkeypatch):
    """Seeded noise of the scale that OpenDP chose, and seeded splits."""
    random = np.random.default_rng(0)
    monkeypatch.setattr(np.random, "default_rng", lambda seed=None: random)
    monkeypatch.setattr(_noise.Gaussian, "__call__", lambda self, x: random.normal(x, self.scale))


def test_the_noise_meets_the_exact_gaussian_bound_and_cannot_be_overused():
    noise = _noise.Gaussian(CLIP, 4, Fraction(1), Fraction(1, 10**6))
    assert 0.99 < noise.epsilon <= 1
    # The exact delta of Gaussian noise (Balle and Wang 2018): as it is, and with a tenth less.
    mu = 2 * CLIP / noise.scale / np.array([1, 0.9])
    delta = ndtr(mu / 2 - 1 / mu) - np.e * ndtr(-mu / 2 - 1 / mu)
    assert delta[0] <= 1e-6 < delta[1]
    # The standard error of this ratio is 1.1%, so it fails less than once in 1e12 runs.
    assert np.std([noise(np.zeros(1000)) for _ in range(4)]) == pytest.approx(noise.scale, rel=0.1)
    with pytest.raises(RuntimeError):
        noise(np.zeros(1))


def test_more_records_a_person_and_a_smaller_share_widen_the_noise():
    texts = model("x"), "max_records = 3\n" + model("x"), model("x") + '[[tables]]\nname = "all"'
    one, three, half = (noise_for(plan, plan.model) for plan in map(parse_plan, texts))
    assert three.scale == pytest.approx(3 * one.scale, rel=0.002)
    assert half.epsilon <= 0.5


class Replay:
    """Gives every run the same answers, as a guarantee for each step supposes."""

    scale = 1.0

    def __init__(self, answers=None):
        self.asked, self.answers = [], answers

    def __call__(self, integers):
        self.asked.append(integers)
        return (self.answers or self.asked)[len(self.asked) - 1]


@pytest.mark.parametrize("extreme", [1.0, -1.0, np.nan])
def test_one_record_moves_every_noised_vector_by_integers_within_the_clip(extreme):
    inputs = np.random.default_rng(0).normal(0.5, 0.01, (300, 6))
    outcomes = inputs[:, 0] > 0.5
    inputs[7], outcomes[7] = extreme, extreme < 0
    examples, without = Examples(inputs, outcomes, np.arange(300)), Replay()
    train(examples.where(examples.people != 7), without, 20)
    train(examples, added := Replay(without.asked), 20)
    moves = [a - b for a, b in zip(added.asked, without.asked, strict=True)]
    assert len(moves) == 30
    assert all((move == np.rint(move)).all() for move in moves)
    assert CLIP**2 / 50 < max(sum(int(x) ** 2 for x in move) for move in moves) <= CLIP**2


def test_the_coefficients_are_in_the_columns_units_even_under_loose_bounds(seeded):
    frame = people(20_000, [1, -0.5])
    frame[["x0", "x1"]] = 70 + 10 * frame[["x0", "x1"]]
    frame.loc[:99, "x0"] = np.nan
    files, _, remarks = draw(parse_plan(model(["x0", "x1"], "min = 0, max = 300")), frame, {})
    fit = json.loads(files["model.json"])
    assert [term["coefficient"] for term in fit["terms"]] == pytest.approx([0.1, -0.05], rel=0.15)
    assert fit["intercept"] == pytest.approx(-3.5, rel=0.2)
    assert "epsilon 1 and delta 1e-06" in files["model-card.md"]
    assert "not being numbers: 100," in remarks[-1]


def test_a_model_of_no_records_is_still_released():
    files, *_ = draw(parse_plan(model(["x0"]) + "steps = 10"), people(0, [1]), {})
    assert np.isfinite(json.loads(files["model.json"])["intercept"])


def test_the_guesser_beats_an_overfitted_model_but_not_a_private_one(seeded):
    frame = people(600, np.full(300, 0.05))
    ordinary, private = membership_test(parse_plan(model(frame.columns[:300])), frame, runs=4)
    assert ordinary["guesser"] > 0.7
    assert private["guesser"] < 0.55
    assert not ordinary["for_publication"]


def test_privacy_costs_little_accuracy_on_ordinary_records(seeded):
    frame = people(20_000, np.linspace(-1, 1, 10))
    ordinary, private = membership_test(parse_plan(model(frame.columns[:10])), frame, runs=1)
    assert ordinary["accuracy"] > 0.75
    assert private["accuracy"] > ordinary["accuracy"] - 0.02


def test_too_few_people_to_test():
    with pytest.raises(Refusal, match="at least 40 people"):
        membership_test(parse_plan(model(["x0"])), people(10, [1]))
