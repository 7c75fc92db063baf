import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest

from client import Coins, LinkedCoins, Refusal, parse_survey
from client.survey import Part
from estimator.audit import audit, python_device
from estimator.audit.guesser import play
from tests.fieldwork import source_of
from tests.support import EVERY_TYPE, YES_NO

ONE = parse_survey(YES_NO + "optional = true").survey
SUBSET = parse_survey(f'{YES_NO}type = "choice"\nepsilon = 1\noptions = {list(range(12))}').survey
BOXES = parse_survey(f'{YES_NO}type = "checklist"\noptions = ["a", "b", "c", "d"]').survey
EVERY = parse_survey(EVERY_TYPE).survey


def honest(survey):
    return python_device(survey, np.random.default_rng(2).bytes)


def with_mechanism(survey, mechanism):
    return honest(replace(survey, parts=(Part(survey.questions, mechanism),)))


def tampered(survey, change):
    """A device that changes each noisy answer, knowing the true one."""
    device = honest(survey)

    def respond(people):
        reports = [json.loads(body) for body in device(people)]
        for report, person in zip(reports, people, strict=True):
            answers = report["answers"]
            answers["cheated"] = change(answers["cheated"], person["cheated"])
        return [json.dumps(report).ljust(400) for report in reports]

    return respond


def test_every_type_holds_and_is_measured_closely():
    found = audit(EVERY, trials=25_000, seed=1)
    assert not found.broken
    for finding in (*found.questions.values(), *found.linked):
        assert 0.82 * finding.epsilon < finding.outcome.epsilon <= finding.epsilon
    assert found.whole.outcome.epsilon > 4
    assert 0.88 * EVERY.epsilon < found.composed_total <= EVERY.epsilon
    assert found.rows()[0]["composed_total"] == found.composed_total
    assert found.rows()[0]["success"] == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("coins", [Coins(truth=0.66), Coins(yes=0.38), Coins(yes=0.62)])
def test_a_biased_coin_is_caught(coins):
    assert audit(ONE, with_mechanism(ONE, coins), trials=30_000, seed=1).broken


@pytest.mark.parametrize("last", [False, True])
def test_an_unsorted_subset_is_caught(last):
    def true_at_one_end(noisy, true):
        return sorted(noisy, key=lambda option: (option == true) == last)

    found = audit(SUBSET, tampered(SUBSET, true_at_one_end), trials=5000, seed=1)
    assert not found.questions["cheated"].holds


def test_a_shuffled_subset_reveals_nothing_more():
    shuffle = random.Random(1).sample
    device = tampered(SUBSET, lambda noisy, true: shuffle(noisy, len(noisy)))
    assert not audit(SUBSET, device, trials=5000, seed=1).broken


def test_a_skipped_last_box_is_caught():
    def last_box_as_it_is(noisy, true):
        return [box for box in noisy if box != "d"] + ["d"] * ("d" in true)

    found = audit(BOXES, tampered(BOXES, last_box_as_it_is), trials=3000, seed=1)
    assert found.questions["cheated"].outcome.epsilon > 4


def test_a_skip_that_bypasses_the_coins_is_caught():
    device = tampered(ONE, lambda noisy, true: "no" if true == "prefer_not_to_say" else noisy)
    assert audit(ONE, device, trials=5000, seed=1).broken


def test_a_declined_checklist_that_bypasses_the_coins_is_caught():
    boxes = f'{YES_NO}type = "checklist"\noptional = true\noptions = {list("abcdefgh")}'
    survey = parse_survey(boxes).survey
    device = tampered(survey, lambda noisy, true: [] if true == "prefer_not_to_say" else noisy)
    assert not audit(survey, device, trials=8000, seed=1).questions["cheated"].holds


def test_a_length_that_tells_only_of_answers_that_are_all_yes_is_caught():
    survey = parse_survey(source_of("budget = 2", **dict.fromkeys("abcdefghijkl", ""))).survey
    device = honest(survey)

    def respond(people):
        leaks = ["no" not in person.values() for person in people]
        return [body + b" " * leak for body, leak in zip(device(people), leaks, strict=True)]

    assert not audit(survey, respond, trials=3000, seed=1).whole.holds


def test_bounds_are_not_added_up_where_coins_depend_on_each_other():
    """Each answer alone is as stated, but at most one of the four misses."""
    survey = parse_survey(source_of("budget = 10", a="", b="", c="", d="")).survey
    device, rng = honest(survey), random.Random(1)

    def respond(people):
        reports = [json.loads(body) for body in device(people)]
        for report, person in zip(reports, people, strict=True):
            missed = rng.choice("abcd-")
            said = {id: (true == "yes") != (id == missed) for id, true in person.items()}
            report["answers"] = {id: "yes" if yes else "no" for id, yes in said.items()}
        return [json.dumps(report).ljust(400) for report in reports]

    found = audit(survey, respond, trials=3000, seed=1)
    assert [survey.channel(id).rates[0] * 5 for id in "abcd"] == [4] * 4
    assert found.composed_total is None
    assert "not added up" in found.notes[-1]


def test_a_length_that_now_and_then_follows_the_truth_is_caught():
    device, rng = honest(ONE), random.Random(1)

    def respond(people):
        leaks = [person["cheated"] == "yes" and rng.random() < 0.05 for person in people]
        return [body + b" " * leak for body, leak in zip(device(people), leaks, strict=True)]

    assert audit(ONE, respond, trials=20_000, seed=1).broken


def test_separate_coins_passed_off_as_linked_break_only_the_total():
    separate = LinkedCoins.within(math.log(4), total=4 * math.log(4), answers=4)
    found = audit(BOXES, with_mechanism(BOXES, separate), trials=5000, seed=1)
    assert found.questions["cheated"].holds
    assert not found.whole.holds


def test_searching_many_views_raises_no_more_alarms_than_stated():
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(200):
        secret = rng.random(1000) < 0.5
        report = secret ^ (rng.random(1000) < 0.2)
        games = [(secret, [report, rng.integers(4, size=1000)]) for _ in range(8)]
        alarms += play(games, false_alarm=0.1).epsilon > math.log(4)
    assert 0 < alarms <= 20


@pytest.mark.parametrize(
    ("device", "cause"),
    [(lambda people: [], "gave 0 responses"), (lambda people: ["{}"] * len(people), "not JSON")],
)
def test_a_device_that_sends_no_responses_does_not_pass(device, cause):
    with pytest.raises(Refusal, match=cause):
        audit(ONE, device, trials=1000)


MIXED = parse_survey(EVERY_TYPE.replace("budget = 10", "budget = 3").replace("epsilon = 1.5", ""))
MIXED = MIXED.survey


def test_linked_dice_hold_and_are_measured_closely():
    found = audit(MIXED, trials=30_000, seed=1)
    assert len(MIXED.parts) == 1
    assert not found.broken
    for finding in (*found.questions.values(), found.whole):
        assert finding.outcome.epsilon > 0.6 * finding.epsilon


def test_linked_dice_whose_ramp_never_ends_break_only_the_total():
    [part] = MIXED.parts
    dice, growth = part.mechanism, part.mechanism.ramp[1] / part.mechanism.ramp[2]
    endless = [round(1e20 / growth**d) for d in range(len(dice.weights))]
    device = with_mechanism(MIXED, dice.weighted(dice.members, endless))
    found = audit(MIXED, device, trials=10_000, seed=1)
    assert all(finding.holds for finding in found.questions.values())
    assert not found.whole.holds


def test_linked_dice_with_a_cliff_break_only_the_limits_of_single_answers():
    [part] = MIXED.parts
    dice = part.mechanism
    cliff = replace(dice, start=dice.start + len(dice.ramp) // 2, ramp=(20, 1))
    found = audit(MIXED, with_mechanism(MIXED, cliff), trials=20_000, seed=1)
    assert not found.questions["lonely"].holds
    assert found.whole.holds
