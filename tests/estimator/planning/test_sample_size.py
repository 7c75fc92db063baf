import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from client import Coins, Refusal
from estimator import Design, compare_counts
from estimator.inference.margin import margin_of
from estimator.inference.share import shares
from estimator.planning.fieldwork import Fieldwork
from estimator.planning.sample_size import (
    DIRECT,
    Comparison,
    Detection,
    Margin,
    Rates,
    equal_shares_p,
)
from estimator.planning.tuning import choose_coins, tune

DEFAULT, LOPSIDED = Rates(0.8, 0.2), Rates(0.72, 0.12)


def every_outcome(rates, prevalence, n, level=0.95):
    counts = np.arange(n + 1)
    return shares(counts, n, *rates, level), stats.binom.pmf(counts, n, rates.of_yes(prevalence))


@pytest.mark.parametrize("rates", [DEFAULT, LOPSIDED, DIRECT])
@pytest.mark.parametrize("prevalence", [0, 0.02, 0.2, 0.5, 1])
@pytest.mark.parametrize("margin", [0.03, 0.15])
def test_a_margin_is_delivered_with_few_people_to_spare(rates, prevalence, margin):
    def margins(n):
        found, chances = every_outcome(rates, prevalence, n)
        return margin_of(found) @ chances, margin_of(found)[round(n * rates.of_yes(prevalence))]

    n = Margin(prevalence=prevalence, margin=margin).needed(rates)
    for average, expected in map(margins, range(n, n + 6)):
        assert expected <= margin
        assert average <= 1.02 * margin
    assert margins(int(n * (0.85 if n > 200 else 0.6)))[1] > margin


@pytest.mark.parametrize(
    ("rates", "prevalence", "null", "one_sided"),
    [
        (DEFAULT, 0.15, 0, False),
        (DEFAULT, 0.1, 0.25, False),
        (LOPSIDED, 0.3, 0.15, True),
        (DIRECT, 0.05, 0.15, False),
    ],
)
def test_power_holds_from_n_on_and_not_before(rates, prevalence, null, one_sided):
    def power(n):
        found, chances = every_outcome(rates, prevalence, n, 0.9 if one_sided else 0.95)
        return chances @ (found.low > null if prevalence > null else found.high < null)

    target = Detection(prevalence=prevalence, null=null, one_sided=one_sided)
    n = target.needed(rates)
    assert min(map(power, range(n, n + 60))) >= 0.8 > power(n - 1)
    assert target.achieved(rates, n) == pytest.approx(power(n))
    assert max(map(power, range(n - 25, n))) >= 0.8, "The first crossing would have been too few."


@pytest.mark.parametrize(("rates", "control"), [(DEFAULT, False), (DIRECT, False), (DEFAULT, True)])
@pytest.mark.parametrize("pair", [(0.2, 0.45), (0.25, 0)])
def test_a_comparison_has_its_power_under_the_real_test(rates, control, pair):
    other = DIRECT if control else rates

    def power(n):
        (first, rows), (second, columns) = map(every_outcome, (rates, other), pair, (n, n))
        right_way = np.subtract.outer(first.unbiased, second.unbiased) * (pair[0] - pair[1]) > 0
        p = equal_shares_p(*np.ogrid[: n + 1, : n + 1], n, rates, other)
        return rows @ ((p < 0.05) & right_way) @ columns

    n = Comparison(prevalence=pair[0], versus=pair[1], direct_control=control).needed(rates)
    assert min(map(power, range(n, n + 32, 3))) >= 0.8 > power(n - 1)
    design = Design(yes_given_yes=[rates.a, other.a], yes_given_no=[rates.b, other.b])
    for counts in ([60, 80], [30, 9], [45, 0]):
        real = compare_counts(counts, [200, 200], design).p
        assert equal_shares_p(*counts, 200, rates, other) == pytest.approx(real, abs=1e-4)


@pytest.mark.parametrize(
    ("entry", "prevalence", "null", "one_sided", "ours"),
    [("power_one_sample", 0.05, 0, True, 0.5402), ("power_two_sided", 0.15, 0.1, False, 0.8371)],
)
def test_rr_gives_the_normal_approximation_to_our_power(
    reference, entry, prevalence, null, one_sided, ours
):
    """rr 1.4.2, power.rr.test."""
    entries = json.loads((reference / "expected.json").read_text())
    expected = entries.get("entries", entries)[entry]
    rates, n = Rates(*expected["design"].values()), expected["n"]
    z = stats.norm.isf(0.05 if one_sided else 0.025)
    under_null, under_truth = (math.sqrt(rates.variance(x) / n) for x in (null, prevalence))
    signs = [1] if one_sided else [1, -1]
    normal = sum(
        stats.norm.sf((z * under_null - sign * (prevalence - null)) / under_truth) for sign in signs
    )
    assert normal == pytest.approx(expected["result"]["power"], abs=1e-9)
    target = Detection(prevalence=prevalence, null=null, one_sided=one_sided)
    assert target.achieved(rates, n) == pytest.approx(ours, abs=1e-4)


@given(st.floats(0.001, 10), st.floats(0.001, 10))
def test_lopsided_coins_keep_both_limits_and_survive_printing(yes, no):
    coins = choose_coins(epsilon_yes=yes, epsilon_no=no)
    a, b = coins.rates
    assert math.log(a / b) <= yes + 1e-12
    assert math.log((1 - b) / (1 - a)) <= no + 1e-12
    assert coins == Coins(truth=f"{float(coins.truth):.6f}", yes=f"{float(coins.yes):.6f}")


def test_limits_are_used_up():
    a, b = choose_coins(epsilon_yes=1, epsilon_no=3).rates
    assert (math.log(a / b), math.log((1 - b) / (1 - a))) == pytest.approx((1, 3), abs=1e-4)
    a, b = choose_coins(posterior=0.3, prior=0.1).rates
    assert 0.2999 < a / (a + 9 * b) <= Fraction(3, 10)
    assert choose_coins(epsilon=0.5, posterior=0.9, prior=0.1) == choose_coins(epsilon=0.5)


def test_subgroups_and_response_rates_scale_the_sample():
    target = Margin(prevalence=0.2, margin=0.05)
    plain, scaled = (
        tune(Coins(), target, each)
        for each in (Fieldwork(), Fieldwork(subgroup=0.1, response_rate=0.25))
    )
    assert (scaled["n"], scaled["invite"]) == (10 * plain["n"], 40 * plain["n"])
    assert scaled["margin"] == plain["margin"] <= 0.05


def test_a_hopeless_target_is_refused():
    with pytest.raises(Refusal, match="over 1,000,000,000 respondents"):
        tune(choose_coins(epsilon=0.001), Margin(prevalence=0.2, margin=0.001))
