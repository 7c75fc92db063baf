import json
from dataclasses import replace

import numpy as np
import pytest

from client import Refusal, parse_survey
from estimator import Responses, analyse, compare_counts
from estimator.data.tally import Tally
from tests.fieldwork import every_type_people, find, from_tallies, near, survey_of, tally
from tests.support import EVERY_TYPE

SURVEY = parse_survey(EVERY_TYPE).survey
SITES = '[groups]\nsite = ["north", "south"]'


def sites(north=30_000, south=10_000):
    random = np.random.default_rng(1)
    return [
        tally(SURVEY.randomize(every_type_people(random, n, cheating), random.bytes), site=site)
        for site, n, cheating in [("north", north, 0.2), ("south", south, 0.6)]
    ]


def arm(id, counts, n, **questions):
    return replace(survey_of("budget = 10", **questions), id=id), [Tally({}, n, np.array(counts))]


def test_two_groups_differ_in_shares_and_means():
    tallies = sites()
    results = from_tallies(SURVEY, tallies, by="site", difference=["south", "north"])
    cheated, missed, lonely = (
        find(results, *key, "south minus north")
        for key in [("cheated", "yes"), ("missed", "mean"), ("lonely", "mean")]
    )
    assert near(cheated, 0.4)
    assert near(missed, 2.4)
    assert missed["p"] < 1e-9
    assert lonely["low"] < 0 < lonely["high"]
    counts, n = zip(*((each.counts[0], each.n) for each in reversed(tallies)), strict=True)
    assert cheated["p"] == compare_counts(counts, n, SURVEY.part("cheated").mechanism).p
    assert [row["group"] for row in results.rows[:3]] == ["south", "north", "south minus north"]


def test_an_anytime_difference_is_wider_and_has_no_p():
    survey = survey_of(SITES, x="")
    tallies = [Tally({"site": site}, 900, np.array([400])) for site in ("north", "south")]
    fixed, anytime = (
        from_tallies(
            survey, tallies, by="site", difference=["north", "south"], anytime=anytime
        ).rows[-1]
        for anytime in (False, True)
    )
    assert anytime["high"] > 1.4 * fixed["high"] > 0
    assert (anytime["p"], anytime["interval"]) == (None, "approximate anytime")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [0, 1, 2])
def test_a_tiny_group_is_compared_as_far_as_it_can_be(n):
    tallies = sites(north=200, south=n) if n else sites(200, 1)[:1]
    results = from_tallies(SURVEY, tallies, by="site", difference=["north", "south"])
    json.dumps(results.rows, allow_nan=False)
    assert (find(results, "cheated", group="north minus south")["estimate"] is None) == (n == 0)


@pytest.mark.parametrize(
    ("pair", "message"), [(["north", "north"], "two different"), (["north", "suth"], "'south'")]
)
def test_a_difference_needs_two_known_labels(pair, message):
    with pytest.raises(Refusal, match=message):
        from_tallies(SURVEY, [], by="site", difference=pair)


def test_arms_are_matched_by_question_and_option():
    choice = 'type = "choice"\noptions = {}'.format
    arms = [
        arm("a", [350, 600, 400, 300], 1000, x="", c=choice(["p", "q"]), only=""),
        arm("b", [200, 300, 500, 500], 1000, c=choice(["r", "q", "p"]), x=""),
        arm("c", [500, 500], 1000, x=choice(["yes", "no"])),
    ]
    arms = {survey.id: Responses.from_tallies(survey, tallies) for survey, tallies in arms}
    results = analyse(arms)
    differences = {
        (row["question"], row["option"], row["group"]): row["estimate"]
        for row in results.rows
        if row["kind"] != "estimate"
    }
    assert differences == pytest.approx(
        {
            ("x", "yes", "b minus a"): 0.25,
            ("c", "p", "b minus a"): 0,
            ("c", "q", "b minus a"): 4 / 15 - 1 / 3,
        },
        abs=1e-9,
    )
    assert "'b' and 'a' are not compared on 'only'" in " ".join(results.notes)
    picked = analyse(arms, difference=["a", "b"])
    assert find(picked, "x", group="a minus b")["estimate"] == pytest.approx(-0.25)
    assert "c" not in {row["group"] for row in picked.rows}


def test_weights_recover_the_population():
    results = from_tallies(SURVEY, sites(), population={"north": 1000, "south": 3000})
    assert near(find(results, "cheated"), 0.5)
    assert near(find(results, "missed", "mean"), 7)
    assert sum(row["estimate"] for row in results.rows if row["question"] == "drinks") == (
        pytest.approx(1)
    )


def test_a_weighted_mean_combines_the_groups_errors():
    tallies = sites()
    apart = from_tallies(SURVEY, tallies, by="site")
    north, south = (find(apart, "lonely", "mean", site) for site in ("north", "south"))
    row = find(from_tallies(SURVEY, tallies, population={"north": 1, "south": 3}), "lonely", "mean")
    assert row["estimate"] == pytest.approx((north["estimate"] + 3 * south["estimate"]) / 4)
    assert row["se"] == pytest.approx(np.hypot(north["se"], 3 * south["se"]) / 4, rel=1e-3)


@pytest.mark.parametrize(
    ("groups", "population", "message"),
    [
        (2, {"north": 1}, "no size for 'south'"),
        (2, {"north": 1, "south": 0}, "positive"),
        (1, {"north": 1, "south": 1}, "no responses"),
        (0, {"north": 1, "south": 1}, "no responses"),
    ],
)
def test_a_population_must_match_the_sample(groups, population, message):
    with pytest.raises(Refusal, match=message):
        from_tallies(SURVEY, sites(20, 20)[:groups], population=population)


def test_a_dodgers_no_goes_through_the_coins():
    survey, random = survey_of(x=""), np.random.default_rng(1)
    entered = (random.random(100_000) < 0.4) & (random.random(100_000) > 0.25)
    tallies = [tally(survey.randomize({"x": entered}, random.bytes))]
    nobody, quarter = from_tallies(survey, tallies, always_no=[0.25]).rows
    assert (nobody["always_no"], quarter["always_no"]) == (0, 0.25)
    assert near(nobody, 0.3)
    assert near(quarter, 0.4)
    with pytest.raises(Refusal, match="who dodge"):
        from_tallies(survey, tallies, always_no=[1])
