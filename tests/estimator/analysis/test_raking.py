"""Raking, trimming, design effects and the finite-population correction, for data files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import analysis_coverage
from client import Coins, Refusal
from estimator import Responses, analyse, compare, estimate
from estimator.data.margins import read_margins
from tests.fieldwork import find, patterns, survey_of, tally
from tests.support import rows

EXAMPLES = Path(__file__).parents[3] / "examples"
VILLAGES = pd.read_csv(EXAMPLES / "villages.csv")
MARGINS = read_margins(EXAMPLES / "margins.csv")
COINS = Coins(truth="2/3", yes=0.5)


def hunted(data=VILLAGES, **plan):
    return estimate("hunted", COINS, data=data, **plan)


@pytest.mark.parametrize(
    ("flags", "share", "se"),
    [
        (["--cluster", "village"], 0.298551, 0.036544),
        (["--rake", EXAMPLES / "margins.csv"], 0.310946, 0.021566),
        (["--rake", EXAMPLES / "margins.csv", "--cluster", "village"], 0.310946, 0.037464),
    ],
)
def test_the_figures_of_r(flags, share, se):
    """survey 4.5: svymean, after calibrate(calfun = "raking")."""
    design = ["--column", "hunted", "--truth", "2/3", "--yes", "0.5"]
    [row] = rows("estimate", EXAMPLES / "villages.csv", *design, *flags)
    assert (row["estimate"], row["se"]) == pytest.approx((share, se), abs=1e-6)
    if "--rake" not in flags:
        assert row["design_effect"] == pytest.approx((se / 0.020224) ** 2, rel=1e-3)
    assert row["effective_n"] == pytest.approx(1277 / row["design_effect"])


def test_a_label_that_an_export_guards_from_spreadsheets_finds_its_size():
    guarded = VILLAGES.replace({"band": {"old": "'+65"}})
    sizes = {"young": 4500, "middle": 3400, "+65": 2100}
    assert hunted(guarded, rake=MARGINS | {"band": sizes}).se == hunted(rake=MARGINS).se


def test_one_margin_is_post_stratification():
    one = hunted(post_strata="sex", population=MARGINS["sex"])
    assert hunted(rake={"sex": MARGINS["sex"]}).rows == one.rows


@pytest.mark.parametrize("clusters", [None, "village"])
def test_all_groups_at_once_are_each_group_by_its_own_residuals(clusters):
    plan = {"rake": MARGINS, "clusters": clusters}
    weights = Responses.from_columns(
        "hunted", COINS, data=VILLAGES, **plan
    ).sample.weighting.weights
    for name, sizes in MARGINS.items():
        held = pd.Series(weights).groupby(VILLAGES[name]).sum() / weights.sum()
        assert held.to_dict() == pytest.approx({k: size / 10_000 for k, size in sizes.items()})
    y = ((VILLAGES.hunted == "yes").to_numpy() - 1 / 6) * 1.5
    x = pd.get_dummies(VILLAGES[list(MARGINS)]).to_numpy(float)

    def influence(band):
        inside = (VILLAGES.band == band).to_numpy()
        return inside * (y - np.average(y, weights=weights * inside)) / (weights @ inside)

    def se(values):
        totals = pd.Series(weights * (values - x @ np.linalg.lstsq(x, values)[0]))
        totals = totals.groupby(VILLAGES.village).sum() if clusters else totals
        return np.sqrt(len(totals) * totals.var())

    for row in hunted(by="band", **plan):
        assert row.se == pytest.approx(se(influence(row.group)))
    gap = compare("hunted", COINS, data=VILLAGES, by="band", groups=["old", "young"], **plan)
    assert gap.se == pytest.approx(se(influence("old") - influence("young")))


def test_trimming_caps_the_weights_and_says_so():
    plan = {"rake": {"band": {"young": 1, "middle": 1, "old": 8}}, "trim": 2}
    weights = Responses.from_columns(
        "hunted", COINS, data=VILLAGES, **plan
    ).sample.weighting.weights
    assert weights.max() / weights.mean() == pytest.approx(2)
    assert "trimmed to 2 times the mean" in " ".join(hunted(**plan).notes)
    assert hunted(**plan).effective_n > hunted(rake=plan["rake"]).effective_n


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (
            {"rake": {"sex": {"f": 1, "m": 1, "x": 1}}},
            "In 'sex', there are no responses to stand for 'x'",
        ),
        ({"rake": {"sex": {"f": 1}}}, r"no size for 'm' in 'sex'\.$"),
        ({"rake": {"sex": {"f": 1, "mm": 1}}}, "no size for 'm' in 'sex'. Did you mean 'mm'"),
        ({"rake": MARGINS | {"sex": {"f": 51, "m": 49}}}, "margins disagree"),
        ({"rake": {"sex": {"f": 1, "m": 0}}}, "positive number"),
        ({"rake": {"sex": {"f": 1, "m": 1}, "twin": {"f": 1.5, "m": 0.5}}}, "does not converge"),
        ({"rake": MARGINS, "trim": 1}, "above 1"),
        ({"rake": MARGINS, "clusters": "band"}, "is the cluster"),
        ({"trim": 3}, "no weights to trim"),
        ({"fpc": 1000}, "1,277 responses cannot come from a population of 1,000"),
        ({"fpc": 2000, "clusters": "village"}, "not clusters"),
        ({"fpc": {"f": 900, "m": 900}}, "needs strata"),
        ({"fpc": 2000, "anytime": True}, "anytime interval cannot"),
    ],
)
def test_a_plan_that_cannot_be_met_is_refused(plan, message):
    with pytest.raises(Refusal, match=message):
        hunted(VILLAGES.assign(twin=VILLAGES.sex), **plan)


@pytest.mark.parametrize("text", ["sex,f,1\nsex,f,2", "sex,f,many", "sex,f,", ""])
def test_a_faulty_file_of_margins_is_refused(tmp_path, text):
    (tmp_path / "margins.csv").write_text(f"column,label,size\n{text}\n")
    with pytest.raises(Refusal):
        read_margins(tmp_path / "margins.csv")


def test_a_census_keeps_the_whole_variance_of_the_coins():
    coins = 5 / 36 / (2 / 3) ** 2 / 1277
    assert hunted(fpc=1277).se ** 2 == pytest.approx(coins)
    assert hunted(fpc=2 * 1277).se ** 2 == pytest.approx((coins + hunted().se ** 2) / 2)


def test_sizes_by_stratum_weight_the_strata_and_correct_each():
    sizes = {"f": 800, "m": 7000}
    parts = {sex: hunted(VILLAGES[VILLAGES.sex == sex], fpc=size) for sex, size in sizes.items()}
    found = hunted(strata="sex", fpc=sizes)
    assert found.estimate == pytest.approx(sum(parts[s].estimate * sizes[s] for s in sizes) / 7800)
    assert found.se == pytest.approx(np.hypot(*(parts[s].se * sizes[s] / 7800 for s in sizes)))


def test_a_census_mean_varies_as_its_coins_do():
    survey, random = survey_of(y='type = "scale"\nmin = 1\nmax = 3'), np.random.default_rng(1)
    marks = survey.randomize({"y": np.arange(30_000) % 2 * 2}, random.bytes)
    a, b = map(float, survey.channel("y").rates)
    coins = (a + b) / (a - b) ** 2 - 1  # For a person at either end of the scale.
    for responses in (
        Responses.from_tallies(survey, [tally(marks)]),
        Responses.from_patterns(survey, [patterns(marks)]),
    ):
        mean = find(analyse(responses.with_plan(fpc=30_000)), "y", "mean")
        assert mean["se"] ** 2 == pytest.approx(coins / 30_000, rel=0.02)


@pytest.mark.parametrize(
    ("case", "least", "most"),
    [
        ("share, 40 villages", 0.93, 0.97),
        ("share, 40 villages, with no plan", 0.7, 0.86),
        ("share, raked to two margins", 0.93, 0.97),
        ("share, raked, 40 villages", 0.93, 0.97),
        ("share, 90% of a school", 0.93, 0.97),
    ],
)
def test_raked_intervals_cover_the_truth(case, least, most):
    covered = analysis_coverage.coverage(analysis_coverage.CASES[case][0], 400, 1000)
    assert least <= float(covered.rstrip("%")) / 100 <= most
