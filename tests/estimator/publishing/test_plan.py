import contextlib
import copy
import math
import tomllib

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from client import Refusal
from estimator import publishing
from estimator.publishing import Forecast, parse_plan
from tests.plans import BY_SEX, CLINIC, HEAD, model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epsilon = 0.25", "epsilon = 0.25\nseed = 1", "unknown key 'seed'"),
        ("epsilon = 0.25", "epsilon = nan", "epsilon must be a number"),
        ("epsilon = 0.25", "epsilon = 0", "epsilon must be between"),
        ("epsilon = 0.25", "epsilon = 1\ndelta = 1e-6", "only a .model. spends delta"),
        ('person = "patient"', "", "missing key 'person'"),
        ('"2027-01"', '"../up"', "must be up to 64 letters"),
        ('"waiting"', '"../up"', "must be up to 64 letters"),
        ('"waiting"', '"Patients"', "listed twice"),
        ('["female", "male"]', '["male", "Male"]', "column 'sex': 'Male' is listed twice"),
        ('{ categories = ["female", "male"] }', "{}", "either categories, or bins"),
        ("[0, 18, 40", "[0, 40, 18", "must rise"),
        ('["diagnosis"]', '["diagnoses"]', "Did you mean 'diagnosis'"),
        ('cumulative = ["wait"]', "ranges.wait = [[0, 7.5]]", "not an edge"),
        ('cumulative = ["wait"]', "ranges.wait = [[7, 0]]", "backward"),
        ("count = 30", "count = 1001", "limited to 1,000"),
        ("[0, 1, 1]", "[1, 3]", "each of the 3 levels"),
        ("[0, 1, 1]", "[1, 0, 4]", "finest level has no share"),
        ('"dune"', '"alder"', "listed twice"),
        ('["dune", "elm", "ford"]', "[]", "at least one clinic"),
        ("ford = 150", "fjord = 150", "Did you mean 'ford'"),
        ("ford = 150", "ford = 60001", "come to 60,001"),
        ("clinic = { ford = 150 }", "region = { north = 1, south = 2 }", "come to 3"),
        ("clinic = { ford = 150 }", "nation = 5", "at the top of the plan"),
        ('level = "region"', 'level = "county"', "not a declared level"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_cause(old, new, message):
    assert old in CLINIC
    with pytest.raises(Refusal, match=message):
        parse_plan(CLINIC.replace(old, new))


def test_a_model_needs_a_delta_and_finite_bounds():
    with pytest.raises(Refusal, match="needs a delta"):
        parse_plan(model("x").replace("delta = 1e-6", ""))
    with pytest.raises(Refusal, match="needs min and max"):
        parse_plan(model("x", "bins = [0, inf]"))


def test_a_huge_table_is_refused_before_it_is_built():
    columns = "".join(f"columns.{c}.bins = {{start = 0, width = 1, count = 999}}\n" for c in "abcd")
    with pytest.raises(Refusal, match="100,000 cells"):
        parse_plan(f'{HEAD}{columns}tables = [{{name = "t", columns = ["a", "b", "c", "d"]}}]')


def test_ranges_are_labelled_and_count_their_cells():
    [table] = parse_plan(f"""{HEAD}
    columns.age.bins = [0, 18, 65, inf]
    columns.stage.categories = ["I", "II", "III"]
    [[tables]]
    name = "t"
    columns = ["age", "stage"]
    ranges = {{ age = [[18, inf], [0, 65]], stage = [["II", "III"], ["I", "I"]] }}
    """).tables
    assert table.labels == [["18 and over", "0 to under 65"], ["II to III", "I"]]
    factors = [factor.tolist() for factor in table.workload.factors]
    assert factors == [[[0, 1, 1], [1, 1, 0]], [[0, 1, 1], [1, 0, 0]]]


def test_the_published_plan_has_no_comments_and_is_the_same_plan():
    plan = parse_plan(CLINIC)
    assert "annual report" in CLINIC
    assert "annual report" not in plan.text
    assert parse_plan(plan.text).fingerprint == plan.fingerprint
    assert parse_plan(CLINIC.replace("rmse = 40", "rmse = 41")).fingerprint != plan.fingerprint


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


ODD = [0, -1, 1e308, math.inf, math.nan, True, "", "sex", [], [[]], ["sex"], [1, 2], {}, {"a": 1}]


@settings(max_examples=150)
@given(st.sampled_from([CLINIC, BY_SEX, model("x")]), st.data(), st.sampled_from(ODD))
def test_any_odd_value_gives_finite_errors_or_a_refusal(text, data, odd):
    written = tomllib.loads(text.replace("count = 30", "count = 3"))
    holder, key = data.draw(st.sampled_from(list(places_in(written))))
    holder[key] = copy.deepcopy(odd)
    with contextlib.suppress(Refusal):
        rows = Forecast(parse_plan(tomlkit.dumps(written))).strategies()
        assert all(math.isfinite(row["rmse"]) for row in rows)


def test_the_package_offers_no_way_to_release():
    assert all(callable(getattr(publishing, name)) for name in publishing.__all__)
    homes = {getattr(publishing, name).__module__ for name in publishing.__all__}
    assert not any(home.rpartition(".")[2].startswith("_") for home in homes)
