"""From true counts to published ones: the noise, its accounting, and the post-processing."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from client import Refusal
from estimator.publishing import Forecast, _tables, check_records, parse_plan
from estimator.publishing._noise import laplace, measure
from estimator.publishing._release import draw
from estimator.publishing.geography import Geography
from estimator.publishing.queries import Queries
from estimator.publishing.records import Records
from estimator.publishing.whole_numbers import non_negative, whole_numbers
from tests.plans import BY_SEX, CLINIC, HEAD, cumulative

PLACES = {"north": ["a", "b", "c"], "south": ["d"], "west": ["e", "f"]}
LEVELS = ["nation", "region", "clinic"]
OVERLAPPING = Queries((4, 3), (np.tri(4, dtype=int), None), {(0,): 1, (1,): 1, (): 1})


@pytest.fixture
def seeded(monkeypatch):
    """Seeded discrete Laplace noise in place of OpenDP's, which cannot be seeded."""
    random = np.random.default_rng(0)

    def stand_in(sensitivity, epsilon):
        p = -math.expm1(-epsilon / sensitivity)
        return lambda x: x + random.geometric(p, x.size) - random.geometric(p, x.size)

    monkeypatch.setattr(_tables, "laplace", stand_in)
    return random


@given(st.integers(1, 2**40), st.fractions(Fraction(1, 1000), 10, max_denominator=10**6))
def test_opendp_says_that_the_noise_spends_no_more_than_its_share(sensitivity, epsilon):
    assert epsilon * 0.999999 < Fraction(laplace(sensitivity, epsilon).map(sensitivity)) <= epsilon


def test_opendp_noise_has_the_predicted_size():
    # |noise| has a standard deviation near its mean, so 8% is 8 standard errors: below 1e-12.
    noise = measure(laplace(30, Fraction(1)), np.zeros(10_000))
    assert np.abs(noise).mean() == pytest.approx(30, rel=0.08)


def test_what_one_person_moves_costs_no_more_than_the_charge(monkeypatch):
    plan = parse_plan("max_records = 3\n" + CLINIC)
    person = {"patient": "x", "clinic": "elm", "sex": "male", "age": 7, "diagnosis": "", "wait": 0}
    greedy, calls = pd.DataFrame([person] * 1000), []

    def watched(measurement, integers):
        calls.append(Fraction(measurement.map(int(np.abs(integers).sum()))))
        return measure(measurement, integers)

    monkeypatch.setattr(_tables, "measure", watched)
    draw(plan, greedy, {})
    assert len(calls) == 3
    assert plan.epsilon * 0.999 < sum(calls) <= plan.epsilon


def test_a_release_depends_on_the_records_only_through_the_noise(monkeypatch):
    monkeypatch.setattr(_tables, "measure", lambda _, integers: np.full(integers.shape, 900.0))
    person = {"patient": "x", "clinic": "?", "sex": "?", "age": -1, "diagnosis": "?", "wait": 99}
    odd = pd.DataFrame([person, person | {"patient": ""}, person | {"clinic": "elm", "wait": 1}])
    empty, full = (draw(parse_plan(CLINIC), records, {}) for records in (odd[:0], odd))
    assert empty[:2] == full[:2]
    assert empty[2] != full[2]


@pytest.mark.parametrize(
    "text", [cumulative(30), CLINIC, CLINIC.replace("[0, 1, 1]", "[1, 0.1, 4]")], ids=range(3)
)
def test_repeated_releases_confirm_the_predicted_errors(text, seeded):
    design = Forecast(parse_plan(text)).chosen[0]
    workload, geography = design.table.workload, design.table.geography
    sizes = [11970] * 5 + [150] if len(geography.levels) > 1 else [3000]
    true = seeded.multinomial(sizes, np.ones(workload.cells) / workload.cells)
    gaps = np.array([_tables.estimate(design, true) - true for _ in range(600)])
    errors = [geography.sums(workload.answer(gap)) for gap in gaps]
    for depth, predicted in enumerate(design.standard_errors()):
        found = np.array([each[depth] for each in errors])
        assert np.sqrt(np.mean(found**2)) == pytest.approx(design.level_rmses[depth], rel=0.05)
        np.testing.assert_allclose(np.sqrt(np.mean(found**2, 0)), predicted, rtol=0.2, atol=1e-4)


@pytest.mark.parametrize("epsilon", ["0.25", "5", "40"])
def test_intervals_cover_even_where_most_cells_are_empty(epsilon, seeded):
    design = Forecast(parse_plan(CLINIC.replace("0.25", epsilon))).chosen[0]
    workload, geography = design.table.workload, design.table.geography
    true = np.zeros((6, workload.cells), int)
    true[:, 0] = [11970] * 5 + [150]
    truth, covered = np.vstack(geography.sums(workload.answer(true))), []
    for _ in range(8):
        table = _tables.NoisyTable.of(design, _tables.estimate(design, true))
        count, margin, low, high = np.vstack(table.figures).transpose(2, 0, 1)
        assert ((count - margin <= low) & (low <= count) & (count <= high) & (low >= 0)).all()
        assert (count[0, -1], margin[0, -1]) == (60_000, 0)
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered) >= 0.95


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.2, 3, 50]), st.sampled_from([0, 0.3, 1]))
def test_whole_numbers_meet_public_totals_and_stay_near(seed, spread, known):
    random = np.random.default_rng(seed)
    true = random.poisson(2, (6, 12)) * (random.random((6, 1)) < 0.8)
    bare = Geography.of(LEVELS, PLACES, {})
    totals = {
        level.name: {
            p: n for p, n in zip(level.places, sizes, strict=True) if random.random() < known
        }
        for level, sizes in zip(bare.levels, bare.sums(true.sum(1)), strict=True)
    }
    geography = Geography.of(LEVELS, PLACES, totals)
    noisy = true + random.laplace(0, spread, true.shape)
    whole, real = (make(noisy, OVERLAPPING, geography) for make in (whole_numbers, non_negative))
    assert whole.dtype == np.int64
    assert whole.min() >= 0
    for level, sizes in zip(geography.levels, geography.sums(whole.sum(1)), strict=True):
        found = dict(zip(level.places, sizes, strict=True))
        assert totals[level.name].items() <= found.items()

    def gaps(a, b):
        return np.vstack(geography.sums(OVERLAPPING.answer(a - b)))

    assert np.sum(gaps(real, true) ** 2) <= 1.001 * np.sum(gaps(noisy, true) ** 2)
    assert np.abs(gaps(whole, real)).max() < 4


def test_rounding_errors_do_not_pile_up_in_the_marginals_of_a_sparse_table():
    workload = Queries((10, 10, 10), (None,) * 3, {(0,): 1, (1,): 1, (2,): 1})
    real = np.full((1, 1000), 0.3)
    whole = whole_numbers(real, workload, Geography.of(["all"], None, {}))
    assert np.abs(workload.answer(whole - real)).max() <= 2


@pytest.mark.parametrize("most", [1, 4])
def test_a_person_with_a_thousand_rows_moves_the_counts_by_the_declared_maximum(most):
    plan = parse_plan(f"max_records = {most}\n{BY_SEX}")
    others = pd.DataFrame({"id": ["a", "b", "007", "7"], "sex": ["f", "m", "m", "m"]})
    greedy = pd.DataFrame({"id": ["x", " x "] * 500, "sex": ["f", "m"] * 500})
    before, after = (
        Records(plan, frame).counts(plan.tables[0])
        for frame in (others, pd.concat([greedy[:9], others, greedy[9:]]))
    )
    assert before.tolist() == [[1, 3]]
    assert np.abs(after - before).sum() == most


def test_the_check_notices_identifiers_that_may_be_one_person():
    frame = pd.DataFrame({"id": ["p1", "P1", "007", "7", "8", "0", ""], "sex": "f"})
    assert "leading zeros: 2." in check_records(parse_plan(BY_SEX), frame)[-1]


def test_the_rows_kept_are_not_just_the_first():
    plan = parse_plan(BY_SEX)
    visits = pd.DataFrame({"id": [*range(1000)] * 2, "sex": ["f"] * 1000 + ["m"] * 1000})
    # By Hoeffding's bound, this fails less than once in 1e12 runs.
    assert abs(Records(plan, visits).counts(plan.tables[0])[0, 0] - 500) < 120


def test_each_value_is_placed_by_itself_and_the_plan():
    text = f"""{HEAD}
    columns.code = {{ categories = [1, "Não sei", ""], other = "rest" }}
    columns.x.bins = [-inf, 0, 2.5, 1000]
    tables = [{{ name = "a", columns = ["code"] }}, {{ name = "b", columns = ["x"] }}]
    """
    plan = parse_plan(text)
    codes = ["1", "1.0", " NÃO  SEI", "", None, "2", "01"]
    numbers = ["-3", "0", "2,5", "1000", "1,234", "nan", ""]
    frame = pd.DataFrame({"id": range(7), "code": codes, "x": numbers})
    records = Records(plan, frame)
    assert records.cells("code").tolist() == [0, 0, 1, 2, 2, 3, 3]
    assert records.cells("x").tolist() == [0, 1, 2, -1, -1, -1, -1]
    assert Records(plan, frame, decimal=",").cells("x")[4] == 1
    assert "4, such as '1000'" in check_records(plan, frame)[-1]
    with pytest.raises(Refusal, match="no column 'x'"):
        Records(plan, frame[["id", "code"]])
