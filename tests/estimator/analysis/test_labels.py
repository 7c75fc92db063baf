"""Tests between the labels of a breakdown, partial pooling, and margins that weights fix."""

import numpy as np
import pytest
from scipy import stats

from client import Coins, Refusal, parse_survey
from collector.findings import findings
from estimator import Responses, Waves, analyse, estimate
from estimator.analysis import against_rest
from estimator.data.keys import REST, SET_BY_WEIGHTING, Contrast
from estimator.inference.tests import conditional_p
from tests.fieldwork import collect, patterns, source_of, survey_of
from tests.researcher import Collector
from tests.support import rows, run

TEAMS = [f"t{number:02}" for number in range(20)]
TOP = f'groups = {{ team = {TEAMS}, sex = ["f", "m"] }}'
QUESTIONS = {
    "x": "",
    "mood": 'type = "scale"\nmin = 1\nmax = 3',
    "then": 'show_if = { x = "yes" }',
    "day": "direct = true",
}
SURVEY = survey_of(TOP, **QUESTIONS)


def marks_of(random, n, share):
    truths = {id: random.random(n) < share for id in ("x", "then")}
    truths |= {"mood": random.binomial(2, share, n), "day": random.integers(2, size=n)}
    return SURVEY.randomize(SURVEY.resolve(truths), random.bytes)


def teams(shares, n=150, seed=1):
    random = np.random.default_rng(seed)
    each = zip(TEAMS, shares, strict=False)
    own = [patterns(marks_of(random, n, p), team=t, sex=s) for t, p in each for s in "fm"]
    return Responses.from_patterns(SURVEY, own)


def of_kind(result, kind):
    return [row for row in result if row.kind == kind]


def test_the_conditional_test_is_the_hypergeometric_mid_p():
    random = np.random.default_rng(1)
    n, m = random.integers(1, 80, 50), random.integers(1, 3000, 50)
    n[0] = m[0] = 100_000
    k, others = random.binomial(n, 0.3), random.binomial(m, 0.3)
    exact = stats.hypergeom(n + m, k + others, n)
    below = exact.cdf(k) - exact.pmf(k) / 2
    found = conditional_p(*np.array([k, n, others, m], float))
    far = np.minimum(below, 1 - below) < 0.4
    assert found[far] == pytest.approx(2 * np.minimum(below, 1 - below)[far], rel=1e-6)
    assert np.all(found[~far] > 0.7)


@pytest.mark.parametrize("plan", [{}, {"strata": "sex"}])
def test_the_odd_team_stands_out_from_the_rest_and_the_intervals_agree(plan):
    responses = teams([0.95, *[0.3] * 5]).with_plan(**plan)
    found = analyse(responses, by="team", against_rest=True, test=True)
    tested = [row for row in of_kind(found, "difference") if row.p is not None]
    assert all((row.p < 0.05) == (row.low > 0 or row.high < 0) for row in tested)
    odd = {(r.question, r.option): r for r in tested if r.group == Contrast("t00", REST)}
    omnibus = {(row.question, row.option): row.p for row in of_kind(found, "test")}
    for key, truth in {("x", "yes"): 0.65, ("then", "yes"): 0.65, ("mood", "mean"): 1.3}.items():
        assert abs(odd[key].estimate - truth) < 3 * odd[key].se
        assert max(odd[key].p, omnibus[key]) < 0.05
    assert omnibus["day", "yes"] > 0.01


def test_small_labels_in_one_pass_agree_with_a_comparison_of_each(monkeypatch):
    responses, found = teams([0.8, *[0.5] * 11], n=100).with_plan(strata="sex"), []
    for large in 1, 0:
        monkeypatch.setattr(against_rest, "_LARGE", large)
        own = of_kind(analyse(responses, by="team", against_rest=True), "difference")
        found.append(np.array([[r.estimate, r.low, r.high] for r in own if r.p], float))
    assert found[0][:, 0] == pytest.approx(found[1][:, 0], abs=1e-9)
    assert found[0] == pytest.approx(found[1], abs=0.03)


def test_the_omnibus_test_of_counts_is_pearsons():
    random = np.random.default_rng(2)
    said, site = random.random(900) < 0.4, random.integers(4, size=900)
    pearson = stats.chi2_contingency(stats.contingency.crosstab(said, site).count).pvalue
    assert estimate(said, Coins(), by=site, test=True)[-1].p == pytest.approx(pearson, rel=0.01)


def test_the_omnibus_test_allows_for_clusters():
    random, village = np.random.default_rng(3), np.arange(2400) // 100
    simple, planned = [], []
    for _ in range(60):
        said = random.random(2400) < random.uniform(0.25, 0.6, 24)[village]
        for found, plan in ((simple, {}), (planned, {"clusters": village})):
            found.append(estimate(said, Coins(), by=village % 3, test=True, **plan)[-1].p < 0.05)
    assert np.mean(planned) < 0.12 < 0.3 < np.mean(simple)


def test_a_breakdown_by_a_protected_answer_is_tested():
    found = analyse(teams([0.9, 0.1], n=1500), by="x", test=True)
    assert next(r.p for r in of_kind(found, "test") if r.option == "mean") < 1e-6
    found = analyse(teams([0.5], n=3000), by="x", test=True)
    assert min(r.p for r in of_kind(found, "test") if r.question == "mood") > 0.01


def test_pooling_lowers_the_error_over_many_small_teams():
    shares = np.random.default_rng(4).normal(0.25, 0.05, 20)
    found = analyse(teams(shares, n=20), by="team", pooled=True)[:20]
    plain, pooled = (np.array([row[key] for row in found]) for key in ("estimate", "pooled"))
    assert np.sum((pooled - shares) ** 2) < 0.7**2 * np.sum((plain - shares) ** 2)
    assert sum(r.pooled_low < p < r.pooled_high for r, p in zip(found, shares, strict=True)) > 17
    assert {row.pooled for row in analyse(teams([0.2] * 4), by="team", pooled=True)} == {None}


def test_a_series_is_tested_within_each_wave():
    waves = {"2027": teams([0.3, 0.3]), "2028": teams([0.9, 0.3], seed=2)}
    found = analyse(Waves(waves), by="team", test=True, against_rest=True, pooled=True)
    p = {row.wave: row.p for row in of_kind(found, "test") if row.question == "x"}
    assert p["2028"] < 1e-6 < p["2027"]
    assert len({tuple(row) for row in found.rows}) == 1


def test_the_store_gives_what_its_export_does_and_merges_small_teams_into_the_rest(tmp_path):
    db, file = ("--db", tmp_path / "t.db"), tmp_path / "s.csv"
    collector, random = Collector(db[1], source_of(TOP, **QUESTIONS)), np.random.default_rng(5)
    for team, n in zip(TEAMS, [90, 80, 70, 60, 50, 3, 3], strict=False):
        collect(collector.store, "s", marks_of(random, n, 0.5), team=team, sex="f")
    run("export", "s", "--output", file, *db)
    options = "--by", "team", "--against-rest", "--test", "--pooled"
    stored, exported = (
        {(r["question"], r["option"], r["group"]): r for r in rows(*command, *options, *db)}
        for command in (["results", "s"], ["estimate", file, "--survey", "s"])
    )
    key = "x", "yes", "t00 minus the rest"
    assert (stored[key]["n"], stored[key]["p"]) == (356, pytest.approx(exported[key]["p"]))
    small = stored["x", "yes", "t05 minus the rest"]
    assert (small["p"], bool(small["withheld"]), stored["x", "yes", "t05"]["pooled"]) == (
        None,
        True,
        None,
    )
    query = "by=team&against_rest=true&test=true&pooled=true&anytime=false"
    assert collector.signed_in()(f"/surveys/s?{query}").status == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test": True}, "need a breakdown"),
        ({"by": "x", "pooled": True}, "needs a group"),
        ({"by": "sex", "against_rest": True, "always_no": [0.1]}, "plain breakdown"),
        ({"by": "sex", "test": True, "anytime": True}, "one look"),
    ],
)
def test_what_cannot_be_tested_is_refused(options, cause):
    with pytest.raises(Refusal, match=cause):
        analyse(teams([0.3], n=10), **options)


def test_a_margin_is_set_by_the_weighting_and_so_is_its_change():
    waves = Waves({"2027": teams([0.3]), "2028": teams([0.3], seed=2)})
    found = analyse(waves, rake={"day": {"yes": 7, "no": 3}})
    own = [row for row in found if (row.question, row.option) == ("day", "yes")]
    assert [row.estimate for row in own] == pytest.approx([0.7, 0.7, 0])
    assert {(r.interval, r.se, r.high - r.low, r.p) for r in own} == {
        (SET_BY_WEIGHTING, 0, 0, None)
    }
    assert "'day' are set by the weighting" in " ".join(found.notes)


def test_an_experiment_gives_protected_minus_direct(tmp_path):
    arms = {"a": {"x": "", "y": "direct = true"}, "b": {"x": "direct = true", "y": ""}}
    arms["control"] = dict.fromkeys("xy", "direct = true")
    sources = [source_of('experiment = "trial"', id, **own) for id, own in arms.items()]
    store = Collector(tmp_path / "t.db", *sources[:2]).store

    def differences():
        found = of_kind(findings(store, "trial"), "difference")
        return {(row.question, row.group) for row in found if row.option == "yes"}

    assert differences() == {("x", "a minus b"), ("y", "b minus a")}
    store.surveys.save(parse_survey(sources[2]))
    store.surveys.open("control")
    assert differences() == {(id, f"{arm} minus control") for id in "xy" for arm in "ab"}


def test_labels_that_are_one_cluster_each_have_no_test():
    school, reports = (
        np.repeat(np.arange(8), 100),
        np.arange(800) % 100 < np.repeat([20, 25, 30, 22, 70, 75, 80, 72], 100),
    )
    p = [
        estimate(reports, Coins(), by=by, clusters=school, test=True)[-1].p
        for by in (school, school // 4)
    ]
    assert p[0] is None
    assert p[1] < 0.05
