"""Sample sizes for clusters and for a survey's comparisons deliver when they are analysed."""

import numpy as np
import pytest

from client import Coins, Refusal, parse_survey
from estimator import compare, estimate, mean_score
from estimator.inference.margin import margin_of
from estimator.planning.fieldwork import Fieldwork
from estimator.planning.population import assume
from estimator.planning.sample_size import Comparison, Margin, Rates, equal_shares_p
from estimator.planning.survey_tuning import tune_survey
from estimator.planning.tuning import tune
from tests.fieldwork import source_of
from tests.support import rows

COINS = Coins(truth=0.6, yes=0.5)
VILLAGES = Fieldwork(icc=0.1, cluster_size=30)


def village_reports(random, clusters, share):
    """A beta distribution whose parameters add up to 9 has an intraclass correlation of 0.1."""
    village = np.repeat(np.arange(clusters), 30)
    true = random.beta(9 * share, 9 * (1 - share), clusters)[village]
    return random.random(village.size) < 0.2 + 0.6 * true, village


def test_the_design_effect_spares_the_coins():
    [row] = rows("tune", "--icc", "0.1", "--cluster-size", "30", "--prevalence", "0.2")
    assert row["design_effect"] == pytest.approx(1 + 29 * 0.1 * 0.16 / (0.32 * 0.68 / 0.36))
    assert row["n"] == 30 * row["clusters"]


def test_clusters_deliver_the_margin():
    plan, random = (
        tune(COINS, Margin(prevalence=0.3, margin=0.06), VILLAGES),
        np.random.default_rng(0),
    )
    margins = []
    for _ in range(200):
        reports, village = village_reports(random, plan["clusters"], 0.3)
        found = estimate(reports, COINS, clusters=village)
        margins.append(margin_of(found))
    assert 0.057 < np.mean(margins) < 0.0605


def test_clusters_deliver_the_power():
    plan, random = (
        tune(COINS, Comparison(prevalence=0.2, versus=0.35), VILLAGES),
        np.random.default_rng(0),
    )
    each, significant = plan["clusters"] // 2, []
    for _ in range(400):
        (one, village), (other, _) = (village_reports(random, each, p) for p in (0.2, 0.35))
        arm, clusters = np.repeat([0, 1], one.size), np.r_[village, village + each]
        significant.append(compare(np.r_[one, other], COINS, by=arm, clusters=clusters).p < 0.05)
    assert np.mean(significant) == pytest.approx(0.81, abs=0.045)


def test_a_survey_file_delivers_the_power_of_each_comparison():
    scale = 'type = "scale"\nmin = 1\nmax = 3\ntarget = "mean"'
    tuned = tune_survey(source_of(x="", y=scale), versus=0.35)
    assert "A power of 0.8 to tell 0.2 from 0.35" in tuned.notes[1]
    file, random = parse_survey(tuned.source), np.random.default_rng(0)
    chances = assume(file, 0.2)["y"].chances
    survey, question, runs = file.survey, file.survey.question("y"), 600

    def counts(id, share, shift):
        n = tuned[id].n // 2
        y = random.choice(3, runs * n, p=chances + np.array([-shift, 0, shift]))
        marks = survey.randomize({"x": random.random(runs * n) < share, "y": y}, random.bytes)
        return marks[:, survey.columns[id]].reshape(runs, n, -1).sum(axis=1), np.full(runs, n)

    (one, n), (other, _) = counts("x", 0.2, 0), counts("x", 0.35, 0)
    coins = Rates(*map(float, survey.channel("x").rates))
    p = equal_shares_p(one[:, 0], other[:, 0], n, coins, coins)
    assert np.mean(p < 0.05) == pytest.approx(0.8, abs=0.04)
    one, other = (
        mean_score(question, survey.channel("y"), *counts("y", 0, shift), 0.95)
        for shift in (-0.075, 0.075)
    )
    z = (other.unbiased - one.unbiased) / np.hypot(one.se, other.se)
    assert np.mean(z > 1.96) == pytest.approx(0.8, abs=0.04)


def test_a_survey_file_takes_clusters_and_a_comparison(tmp_path):
    (tmp_path / "s.toml").write_text(source_of(x=""))
    options = ["--icc", "0.1", "--cluster-size", "30", "--versus", "0.35", "--power", "0.9"]
    assert rows("tune", tmp_path / "s.toml", *options)[0]["n"] == rows("tune", *options)[0]["n"]


@pytest.mark.parametrize(
    "given", [{"icc": 0.1}, {"icc": 2, "cluster_size": 5}, {"icc": 0.1, "cluster_size": 0}]
)
def test_faulty_clusters_are_refused(given):
    with pytest.raises(Refusal):
        Fieldwork(**given)
