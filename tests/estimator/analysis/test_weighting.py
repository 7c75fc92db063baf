import numpy as np
import pandas as pd
import pytest

from client import Coins, Refusal
from estimator import Design, compare, estimate

COINS = Coins(truth=0.6, yes=0.5)


def clustered(random, n=600):
    cluster = np.arange(n) % 30
    true = random.random(n) < random.beta(3, 7, 30)[cluster]
    columns = {"cluster": cluster // 3, "stratum": cluster % 3, "group": random.integers(0, 2, n)}
    reports = COINS.randomize(true, random.bytes)
    return pd.DataFrame({"q": reports, "w": random.uniform(1, 5, n), **columns})


PLAN = {"weights": "w", "strata": "stratum", "clusters": "cluster"}


def textbook_se(data, influence):
    totals = influence.groupby([data.stratum, data.cluster]).sum().groupby("stratum")
    return np.sqrt((totals.var() * totals.size()).sum())


def test_a_subgroup_and_a_difference_keep_the_whole_plan():
    data = clustered(np.random.default_rng(1))
    data.loc[data.cluster == 0, "group"] = 0
    unbiased, influences = (data.q - 0.2) / 0.6, []
    for item in estimate("q", COINS, data=data, by="group", **PLAN):
        weights = data.w * (data.group == int(item.group))
        mean = np.average(unbiased, weights=weights)
        influences.append(weights * (unbiased - mean) / weights.sum())
        assert (item.estimate, item.se) == pytest.approx((mean, textbook_se(data, influences[-1])))
    difference = compare("q", COINS, data=data, by="group", **PLAN)
    assert difference.se == pytest.approx(textbook_se(data, influences[0] - influences[1]))


def test_the_interval_covers_the_truth_of_clustered_samples():
    random = np.random.default_rng(2)
    results = [estimate("q", COINS, data=clustered(random), **PLAN) for _ in range(300)]
    assert 0.92 < np.mean([result.low < 0.3 < result.high for result in results]) < 0.985
    assert "Approximate" in results[0].remarks()[-1]


@pytest.mark.parametrize("weight", [1, 1000, 1e-200])
def test_equal_weights_change_nothing_as_they_are_not_counts(weight):
    reports = [1] * 40 + [0] * 60
    weighted = estimate(reports, COINS, weights=[weight] * 100)
    plain = estimate(reports, COINS)
    assert (weighted.n, weighted.estimate, weighted.se) == pytest.approx((100, 1 / 3, plain.se))
    assert (weighted.low, weighted.high) == pytest.approx((plain.low, plain.high), abs=0.001)


def test_weights_take_a_design_that_varies_by_row():
    design = Design(yes_given_yes=[1, 1, 0.25, 0.25], yes_given_no=[0, 0, 0.75, 0.75])
    result = estimate([1, 0, 1, 0], design, weights=[1, 2, 3, 4])
    assert result.estimate == pytest.approx((1 - 1.5 + 6) / 10)


def test_a_rare_trait_that_nobody_reported_still_has_an_interval():
    result = estimate([0] * 50, Design.coins(truth=1, yes=0), weights=np.arange(1, 51))
    assert (result.se, result.low) == (0, 0)
    assert result.high > 0.05


def test_post_stratifying_rows_gives_the_stratified_variance():
    reports, site = [1] * 300 + [0] * 700 + [1] * 900 + [0] * 1100, ["a"] * 1000 + ["b"] * 2000
    rows = estimate(reports, COINS, post_strata=site, population={"b": 100, "a": 300})
    variance = 0.75**2 * 0.3 * 0.7 / 999 + 0.25**2 * 0.45 * 0.55 / 1999
    assert rows.estimate == pytest.approx((0.75 * 0.3 + 0.25 * 0.45 - 0.2) / 0.6)
    assert rows.se == pytest.approx(variance**0.5 / 0.6, rel=1e-3)


def test_rows_that_lack_a_weight_are_reported():
    result = estimate([1, 0, 1, 0, 1], COINS, weights=[1, 2, None, 0, 1])
    assert result.n == 3
    assert [note.split(" and")[0] for note in result.notes] == [
        "1 row is missing the weight",
        "1 row is of weight 0",
    ]


@pytest.mark.parametrize(
    ("sampling", "cause"),
    [
        ({"weights": [1, -1, 1, 1]}, "negative"),
        ({"weights": [1, np.inf, 1, 1]}, "must hold numbers"),
        ({"weights": [1, "heavy", 1, 1]}, "not 'heavy'"),
        ({"weights": [0, 0, 0, 0]}, "no responses that can be used"),
        ({"post_strata": list("aabb")}, "needs both"),
        ({"post_strata": list("aabb"), "population": {"a": 1}}, "no size for 'b'"),
        ({"post_strata": list("aaaa"), "population": {"a": 1, "b": 1}}, "stand for 'b'"),
        ({"post_strata": list("aabb"), "population": {"a": 1, "b": 0}}, "positive"),
        ({"weights": [1] * 4, "anytime": True}, "anytime"),
    ],
)
def test_a_bad_plan_is_refused(sampling, cause):
    with pytest.raises(Refusal, match=cause):
        estimate([1, 0, 1, 0], COINS, **sampling)
