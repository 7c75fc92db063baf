import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special

from client import Coins, Refusal, parse_survey
from client.mechanisms.linked_coins import LinkedCoins
from client.mechanisms.linked_dice import LinkedDice
from client.mechanisms.members import Member
from client.survey import Part, Survey
from estimator import Responses, analyse, regress
from estimator.analysis.any_of import AnyOf
from estimator.data.tally import Patterns
from tests.fieldwork import every_type_people, near, patterns, survey_of, tally
from tests.support import EVERY_TYPE

CHOICE = 'type = "choice"\noptions = ["p", "q", "r", "s"]'
BOXES = 'type = "checklist"\noptions = ["u", "v"]'


def with_mechanism(mechanism, **questions):
    asked = survey_of(**questions).questions
    return Survey(id="s", title="A survey", asked=asked, parts=(Part(asked, mechanism),))


def every_response(channel):
    if channel.cells == 1:
        return [[False], [True]]
    sets = itertools.combinations(range(channel.cells), channel.size)
    return [[cell in chosen for cell in range(channel.cells)] for chosen in sets]


@pytest.mark.parametrize(
    ("asked", "true"),
    [
        (["a", "b"], lambda a, c, u, v: a or u or v),
        (["a", "b.v", "c.q", "c.s", "a"], lambda a, c, u, v: a or v or c in (1, 3)),
        (["c.p", "b"], lambda a, c, u, v: c == 0 or u or v),
        (["b.v"], lambda a, c, u, v: v),
    ],
)
def test_any_of_is_unbiased_for_every_set_of_linked_answers(asked, true):
    members = Member(step=2), Member(cells=4, size=2, step=3), Member(), Member()
    dice = LinkedDice(members, 1, (40, 31, 17, 9, 5))
    survey = with_mechanism(dice, a="", c=CHOICE, b=BOXES)
    reports = itertools.product(*map(every_response, dice.channels))
    marks = np.array([[*itertools.chain(*report)] for report in reports])
    values = AnyOf(Responses.from_patterns(survey, [patterns(marks)]), asked).unbiased(
        np.arange(len(marks))
    )
    for profile in itertools.product([False, True], range(4), [False, True], [False, True]):
        chances = special.softmax(
            dice.log_chances(marks, [np.full(len(marks), x) for x in profile])
        )
        assert chances @ values == pytest.approx(float(true(*profile)), abs=1e-9)


def test_any_of_says_when_the_coins_leave_nothing_or_little():
    def share(weights):
        survey, random = with_mechanism(LinkedCoins(weights), a="", b=""), np.random.default_rng(1)
        marks = survey.randomize(
            {"a": np.arange(500) < 100, "b": np.arange(500) < 50}, random.bytes
        )
        return analyse(Responses.from_patterns(survey, [patterns(marks)]), any_of=["a", "b"])

    assert share((3, 2, 1)).unbiased is None
    assert "next to nothing" in share((102, 101, 100)).warnings[0]
    assert near(share((16, 4, 1))[0], 0.2)
    assert not share((16, 4, 1)).warnings


@pytest.fixture(scope="module")
def study():
    survey, random = parse_survey(EVERY_TYPE).survey, np.random.default_rng(3)
    people = {
        "north": every_type_people(random, 30_000, 0.5),
        "south": every_type_people(random, 30_000, 0.1),
    }
    marks = {site: survey.randomize(truths, random.bytes) for site, truths in people.items()}
    whole = [
        Patterns({"site": site}, *np.unique(own, axis=0, return_counts=True))
        for site, own in marks.items()
    ]
    return Responses.from_patterns(survey, whole), people, marks


def test_any_of_gives_one_share_plainly_and_from_a_saturated_model(study):
    responses, people, _ = study
    shares = analyse(responses, any_of=["cheated", "drinks.daily"], by="site")
    fit = regress("any_of(cheated, drinks.daily) ~ site", responses)
    for site, truths in people.items():
        assert near(shares[site], np.mean(truths["cheated"] | (truths["drinks"] == 3)))
        [predicted] = fit.predict({"site": site})
        assert (predicted.estimate, predicted.se) == pytest.approx(
            (shares[site].estimate, shares[site].se), rel=1e-3
        )
    raked = analyse(
        responses, any_of=["cheated", "drinks.daily"], rake={"site": {"north": 1, "south": 3}}
    )
    assert raked.estimate == pytest.approx(
        (shares["north"].estimate + 3 * shares["south"].estimate) / 4
    )


@pytest.mark.parametrize("question", ["missed", "lonely"])
def test_a_model_of_a_mean_is_about_those_who_answered(study, question):
    responses, people, _ = study
    fit, plain = regress(f"{question} ~ site", responses), analyse(responses, by="site")
    for site, truths in people.items():
        [predicted] = fit.predict({"site": site})
        [mean] = [r for r in plain if (r.question, r.option, r.group) == (question, "mean", site)]
        assert predicted.estimate == pytest.approx(mean.unbiased)
        assert predicted.se == pytest.approx(mean.se, rel=0.03)
        assert near(predicted, np.nanmean(truths[question]) + (question == "lonely"))
    with pytest.raises(Refusal, match="no odds ratios"):
        fit.odds_ratios()


@pytest.mark.parametrize("errors", ["observed", "sandwich"])
@pytest.mark.parametrize(("outcome", "cell"), [("cheated", 0), ("drinks.never", 1)])
def test_tallies_give_the_fit_of_their_responses_from_four_records(study, errors, outcome, cell):
    whole, _, marks = study
    tallies = [tally(own, site=site) for site, own in marks.items()]
    responses = Responses.from_tallies(whole.survey, tallies)
    data = pd.concat(
        [pd.DataFrame({"y": own[:, cell], "site": site}) for site, own in marks.items()]
    )
    right = regress(
        "y ~ site", responses.survey.channel(outcome.partition(".")[0]), data=data, errors=errors
    )
    fit = regress(f"{outcome} ~ site", responses, errors=errors)
    assert fit.fitted.size == 4
    assert (fit.n, fit.loglik) == pytest.approx((right.n, right.loglik))
    for ours, theirs in zip([*fit, *fit.predict()], [*right, *right.predict()], strict=True):
        assert [ours[k] for k in ("se", "low", "high")] == pytest.approx(
            [theirs[k] for k in ("se", "low", "high")]
        )


def test_any_of_takes_columns_with_separate_coins_and_related_answers():
    random, coins = np.random.default_rng(1), Coins(truth=0.6, yes=0.5)
    x = random.normal(size=40_000)
    some = random.random(x.size) < special.expit(x - 0.5)
    first = some & (random.random(x.size) < special.expit(2 * x))
    second = some & (~first | (random.random(x.size) < 0.5))
    data = {
        "x": x,
        "a": coins.randomize(first, random.bytes),
        "b": coins.randomize(second, random.bytes),
    }
    fit = regress("any_of(a, b) ~ x", coins, data=data)
    assert np.all(np.abs(fit.coefficients - [-0.5, 1]) < 2.5 * fit.se)
    assert "flipped separately" in " ".join(fit.notes)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("drinks ~ site", "Name one option"),
        ("lonely ~ (1|site)", "needs one yes/no answer"),
        ("any_of(cheated, lonely) ~ site", "Name one option"),
        ("cheated ~ drinks", "Name one option"),
        ("any_of(drinks.never, drinks.monthly, drinks.weekly, drinks.daily) ~ 1", "every option"),
        ("lonely ~ cheated", "needs a yes/no outcome"),
        ("drinks.daily ~ drinks.never", "determines the other"),
        ("cheated ~ used.cannabis + (1|site)", "no protected gate or term"),
        ("any_of() ~ site", "name of one column"),
    ],
)
def test_an_outcome_that_has_no_model_is_refused(study, formula, cause):
    with pytest.raises(Refusal, match=cause):
        regress(formula, study[0])


def test_a_mean_keeps_the_coins_error_where_a_few_responses_agree():
    survey = survey_of('[groups]\nsite = ["a", "b"]', mood='type = "scale"\nmin = 1\nmax = 3')
    marks = np.eye(3, dtype=bool)
    whole = [patterns(marks[np.arange(300) % 3], site="a"), patterns(marks[[0] * 6], site="b")]
    fit = regress("mood ~ site", Responses.from_patterns(survey, whole))
    # The coins add least to the middle answer, which they move by one step or not at all.
    a, b = map(float, survey.channel("mood").rates)
    least = np.sqrt(2 * b / 6) / (a - b)
    assert fit.predict({"site": "b"}).se == pytest.approx(least, rel=1e-3)
    assert fit[1].se == pytest.approx(np.hypot(least, fit[0].se), rel=1e-3)
