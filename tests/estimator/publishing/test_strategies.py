"""The structured algebra against plain dense matrices, and the errors that it achieves."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimator.publishing import Forecast, allocations, parse_plan
from estimator.publishing.optimise import optimised
from estimator.publishing.queries import Queries
from estimator.publishing.strategy import direct, histogram
from tests.plans import CLINIC, HEAD, cumulative


@st.composite
def workloads(draw):
    shape = tuple(draw(st.lists(st.integers(1, 4), max_size=3)))
    factors = []
    for size in shape:
        runs = list(itertools.combinations(range(size + 1), 2))
        picked = draw(st.none() | st.lists(st.sampled_from(runs), min_size=1, unique=True))
        factors.append(
            picked and np.array([[a <= i < b for i in range(size)] for a, b in picked]) * 1
        )
    axes = range(len(shape))
    subsets = [each for k in range(len(shape) + 1) for each in itertools.combinations(axes, k)]
    marginals = draw(st.lists(st.sampled_from(subsets), min_size=1, unique=True))
    return Queries(shape, tuple(factors), dict.fromkeys(marginals, 1))


def dense(queries):
    return queries.answer(np.eye(queries.cells, dtype=np.int64)).T


@given(workloads(), st.sampled_from([direct, histogram, optimised]))
def test_sensitivity_fit_and_variance_match_dense_least_squares(workload, make):
    strategy = make(workload)
    asked, measured = dense(workload), dense(strategy.measured)
    assert measured.dtype == np.int64
    assert strategy.measured.sensitivity == np.abs(measured).sum(0).max()
    scale = strategy.measured.sensitivity
    solver = asked @ np.linalg.pinv(measured / scale)
    np.testing.assert_allclose(solver @ measured / scale, asked, atol=1e-6)
    np.testing.assert_allclose(strategy.variances.sum(0) * scale**2, (solver**2).sum(1), rtol=1e-6)
    noisy = np.random.default_rng(0).normal(size=(1, len(measured)))
    fitted = workload.answer(strategy.counts(strategy.coordinates(noisy * scale)))
    np.testing.assert_allclose(fitted[0], solver @ noisy[0], atol=1e-6)


@given(workloads())
def test_counting_lists_the_answers_that_include_each_cell(workload):
    listed = [sorted(answers) for answers in workload.counting()]
    assert listed == [list(np.flatnonzero(column)) for column in dense(workload).T]


def errors(text):
    rows = Forecast(parse_plan(text)).strategies()
    [chosen] = [row["strategy"] for row in rows if row["chosen"]]
    return {row["strategy"]: row["rmse"] for row in rows}, chosen


def test_thirty_cumulative_counts():
    rmse, chosen = errors(cumulative(30))
    assert rmse["direct"] == pytest.approx(30 * math.sqrt(2), rel=0.001)
    assert 5.3 < rmse["histogram"] < 5.6
    assert (chosen, rmse["optimised"] <= 4.4) == ("optimised", True)


def test_256_cumulative_counts():
    rmse, _ = errors(cumulative(256))
    assert 15 < rmse["histogram"] < 16.1
    assert rmse["optimised"] <= 7.5


@pytest.mark.parametrize(
    ("table", "best"),
    [
        ('columns = ["x"]', "histogram"),
        ('columns = ["x"]\nranges.x = [[0, 60], [40, 100]]', "direct"),
        ('marginals = [["x"], ["sex"], []]', "optimised"),
    ],
)
def test_each_strategy_wins_somewhere(table, best):
    columns = (
        'columns.x.bins = {start = 0, width = 1, count = 100}\ncolumns.sex.categories = ["f", "m"]'
    )
    assert errors(f'{HEAD}{columns}\n[[tables]]\nname = "t"\n{table}')[1] == best


def test_more_records_a_person_scale_the_error():
    one, five = errors(cumulative(30))[0], errors("max_records = 5\n" + cumulative(30))[0]
    assert five["optimised"] == pytest.approx(5 * one["optimised"], rel=0.001)


def test_fitted_shares_meet_targets_that_the_plan_misses_and_can_be_pasted_in():
    text = CLINIC.replace("share = 2", "share = 0.5")
    own, _, fitted = allocations(Forecast(parse_plan(text)))
    assert not all(row["met"] for row in own.rows())
    assert "misses" in own.summary()
    assert all(row["met"] for row in fitted.rows())
    assert sum(row["epsilon"] for row in fitted.rows()) == pytest.approx(0.25)
    ratio = fitted.by_table[0] / fitted.by_table[1]
    text = text.replace("share = 0.5", f"share = {ratio}")
    pasted = allocations(Forecast(parse_plan(text.replace("[0, 1, 1]", str(fitted.by_level)))))[0]
    assert [r["rmse"] for r in pasted.rows()] == pytest.approx([r["rmse"] for r in fitted.rows()])


def test_a_small_place_is_pointed_to_the_coarser_level_from_declared_sizes():
    [warning] = Forecast(parse_plan(CLINIC)).warnings()
    assert "1 of 6 places at level 'clinic' ('ford')" in warning
    assert warning.endswith("Use level 'region' there.")
    assert Forecast(parse_plan(CLINIC.replace("ford = 150", "ford = 9000"))).warnings() == []
    assert "more epsilon" in Forecast(parse_plan("size = 5\n" + cumulative(30))).warnings()[0]
