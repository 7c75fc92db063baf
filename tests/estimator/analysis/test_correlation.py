import math

import numpy as np
import pytest

from client import Coins, LinkedCoins, Refusal
from estimator import Design, correlate

COINS = Coins()


def pair(random, n):
    """True answers whose correlation is 0.4."""
    first = random.random(n) < 0.3
    return first, np.where(random.random(n) < 0.4, first, random.random(n) < 0.3)


def test_without_noise_it_is_pearsons():
    random = np.random.default_rng(1)
    true = random.random(300) < 0.4
    other = 1e9 + true + random.normal(size=300)
    result = correlate(true, Design.coins(truth=1, yes=0), other)
    assert result.estimate == pytest.approx(np.corrcoef(true, other)[0, 1])


@pytest.mark.parametrize("other_coins", [None, Coins(truth=0.7, yes=0.3)])
def test_the_noise_is_taken_out_and_the_error_is_honest(other_coins):
    random, results = np.random.default_rng(2), []
    for _ in range(300):
        first, second = pair(random, 2000)
        second = other_coins.randomize(second, random.bytes) if other_coins else second
        results.append(correlate(COINS.randomize(first, random.bytes), COINS, second, other_coins))
    estimates = [result.estimate for result in results]
    assert np.mean(estimates) == pytest.approx(0.4, abs=0.012)
    assert np.std(estimates) == pytest.approx(np.mean([r.se for r in results]), rel=0.12)


def test_linked_answers_are_not_flipped_apart():
    random, coins = np.random.default_rng(3), LinkedCoins.within(math.log(4), total=2, answers=2)
    first, second = coins.randomize(np.column_stack(pair(random, 200_000)), random.bytes).T
    result = correlate(first, coins, second, coins, linked=True)
    assert result.low < 0.4 < result.high
    apart = Design(yes_given_yes=coins.rates[0], yes_given_no=coins.rates[1])
    assert abs(correlate(first, apart, second, apart).estimate - 0.4) > 0.1
    with pytest.raises(Refusal, match="linked=True"):
        correlate(first, coins, second, coins)


def test_what_does_not_vary_has_no_correlation():
    with pytest.raises(Refusal, match="estimated at 0"):
        correlate([0, 0, 0, 0], COINS, [1, 2, 3, 4])
    with pytest.raises(Refusal, match="never varies"):
        correlate([0, 1, 0], COINS, [0.1] * 3)


@pytest.mark.parametrize(("yeses", "given"), [(3, False), (12, True)])
def test_a_few_yeses_give_no_interval_or_an_honest_one(yeses, given):
    random, held = np.random.default_rng(4), []
    for _ in range(150):
        true = np.arange(200) < yeses
        other = np.where(random.random(200) < 0.3, true, random.random(200) < yeses / 200)
        found = correlate(true, Design.coins(truth=1, yes=0), other + 1e-9 * random.random(200))
        if found.low is not None:
            held.append(found.low <= 0.3 <= found.high)
            assert (found.p < 0.05) == (found.low > 0 or found.high < 0)
    assert np.mean(held) > 0.93 if given else not held
