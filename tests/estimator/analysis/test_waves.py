import numpy as np
import pandas as pd
import pytest

from client import Coins, Refusal
from estimator import Responses, compare, estimate, trend
from estimator.data.timeline import timeline
from tests.support import rows, run

COINS = Coins(truth=0.6, yes=0.5)


@pytest.fixture(scope="module")
def data():
    """30 villages, visited in three years. They differ a lot, and later waves have more men."""
    random, n = np.random.default_rng(3), 9000
    year, village = random.choice([2027, 2028, 2031], n), random.integers(30, size=n)
    men = random.random(n) < 0.3 + 0.1 * (year - 2027)
    true = random.random(n) < 0.05 + village / 50 + 0.2 * men + 0.02 * (year - 2027)
    said = COINS.randomize(true, random.bytes)
    columns = {"year": year, "village": village, "sex": np.where(men, "m", "f")}
    return pd.DataFrame(columns | {"said": said.astype(int), "region": village % 3})


@pytest.mark.parametrize(
    ("names", "gaps", "unit"),
    [
        ("9,10,12", [1, 2], "wave"),
        ("wave 9,wave 10", [1], "wave"),
        ("1-baseline,2-midline,3-endline", [1, 1], "wave"),
        ("2027,2027-spring,Autumn 2027,2029", [0.25, 0.5, 1.25], "year"),
        ("2027-11,2028-02-01,May 2028,2028-Q4", [0.25, 0.25, 5 / 12], "year"),
        ("2027,climate-2029", [2], "year"),
        ("2027-28,2028-29", [1], "year"),
        ("2027.1,2027.2,2028.1", [1, 1], "wave"),
        ("2027-01-01 00:00:00,2028-07-01 00:00:00", [1.5], "year"),
        ("Wave 1 (May 2027),Wave 2 (August 2027)", [1], "wave"),
        ("W1 2027,W2 2027,W1 2028", [1, 1], "wave"),
    ],
)
def test_names_give_order_and_spacing(names, gaps, unit):
    line = timeline(names.split(",")[::-1])
    assert (list(line.times), line.unit) == (names.split(","), unit)
    assert np.diff(list(line.times.values())) == pytest.approx(gaps)


@pytest.mark.parametrize(
    "names",
    [
        "pre,mid,post",
        "2027,2028,pilot",
        "2027,2028,wave 3",
        "15/03/2027,01/09/2027,10/01/2028",
        "3/15/27,9/1/27,1/10/28",
        "15 March 2027,1st Sept 2027,2 May 2028",
    ],
)
def test_no_trend_runs_through_an_order_that_is_guessed(names):
    result = trend([1, 0, 1] * 30, COINS, wave=np.repeat(names.split(","), 30))
    assert {row.kind for row in result} == {"estimate", "difference"}
    assert "do not tell their order" in result.warnings[0]


def test_a_change_is_the_usual_comparison_and_the_trend_is_least_squares(data):
    result = trend("said", COINS, data=data, wave="year")
    two = compare("said", COINS, data=data, by="year", groups=[2031, 2028])
    for figure in ("estimate", "se", "low", "high", "p"):
        assert result["2031 minus 2028"][figure] == getattr(two, figure)
    years = [2027, 2028, 2031]
    waves, line = [result[str(year)] for year in years], result["per year"]
    assert line.estimate == pytest.approx(np.polyfit(years, [w.estimate for w in waves], 1)[0])
    factors = np.polyfit(years, np.eye(3), 1)[0]
    assert line.se == pytest.approx(np.linalg.norm(factors * [wave.se for wave in waves]))
    assert line.low < 0.04 < line.high


@pytest.mark.parametrize("plan", [{}, {"declared": True, "clusters": "village"}])
def test_each_wave_of_a_file_is_raked_apart(data, plan):
    plan = plan | {"rake": {"sex": {"f": 50, "m": 50}}}
    result = trend("said", COINS, data=data, wave="year", **plan)
    for year, own in data.groupby("year"):
        alone, wave = estimate("said", COINS, data=own, **plan), result[str(year)]
        assert (wave.estimate, wave.se) == pytest.approx((alone.estimate, alone.se))
    assert result["per year"].low < 0.02 < result["per year"].high


@pytest.mark.parametrize("plan", [{}, {"strata": "region"}])
def test_clusters_that_are_visited_again_sharpen_the_change(data, plan):
    plan = plan | {"clusters": "village"}
    again = trend("said", COINS, data=data, wave="year", **plan)["2028 minus 2027"]
    joint = compare("said", COINS, data=data, by="year", groups=[2028, 2027], **plan)
    assert again.se == pytest.approx(joint.se)
    assert again.low == pytest.approx(joint.low, rel=0.01)
    others = data.assign(village=data.village + 100 * data.year)
    assert (
        again.se < trend("said", COINS, data=others, wave="year", **plan)["2028 minus 2027"].se / 2
    )


def test_the_deviations_of_raked_clusters_give_their_variance(data):
    plan = {"clusters": "village", "strata": "region", "rake": {"sex": {"f": 50, "m": 50}}}
    weighting = Responses.from_columns("said", COINS, data=data, **plan).sample.weighting
    some = np.flatnonzero(data.year == 2027)
    influence = weighting.mean(data.said.to_numpy()[some], some)[1]
    deviations = list(weighting.deviations(influence, some).values())
    assert np.linalg.norm(deviations) == pytest.approx(weighting.se(influence, some))


def test_a_column_names_the_wave_on_the_command_line(data, tmp_path):
    data.to_csv(path := tmp_path / "waves.csv", index=False)
    command = ["estimate", path, "--column", "said", "--truth", 0.6, "--yes", 0.5, "--wave"]
    found = rows(*command, "year", "--by", "sex", "--plot", tmp_path / "waves.svg")
    assert found == trend("said", COINS, data=data, wave="year", by="sex").rows
    assert [row["group"] for row in found if row["kind"] == "trend"] == ["f", "m"]
    assert (tmp_path / "waves.svg").stat().st_size
    assert "one wave alone" in run(*command, "year", "--always-no", 0.1, ok=False).output


def test_two_waves_can_be_named(data):
    result = trend("said", COINS, data=data, wave="year", difference=("2031", "2027"))
    assert result.wave == "2031 minus 2027"
    with pytest.raises(Refusal, match="no wave '2030'"):
        trend("said", COINS, data=data, wave="year", difference=("2030", "2027"))


def test_a_trend_through_waves_without_a_yes_has_an_interval():
    row = trend([0] * 60, COINS, wave=[1, 2, 3] * 20, weights=[1, 2] * 30)[-1]
    assert (row.kind, row.estimate, row.p) == ("trend", 0, 1)
    assert row.high > 0.1
