"""A file that sets no budget."""

import math

import pytest

from client import Coins, Refusal, load_survey, parse_survey
from estimator.planning.survey_tuning import tune_survey
from tests.fieldwork import source_of, survey_of
from tests.support import ROOT

FIVE = dict.fromkeys("abcde", "")


def test_five_answers_on_one_subject_no_longer_give_it_away():
    assert 2.99 < survey_of(**FIVE).epsilon <= 3
    assert survey_of("budget = 10", **FIVE).odds == 4**5
    assert survey_of(a="", b="").odds == 16


@pytest.mark.parametrize(("written", "total"), [(2, 5), (9, 10)])
def test_written_coins_are_added_to_the_shared_three_up_to_ten(written, total):
    survey = survey_of(own=f"epsilon = {written}", **FIVE)
    assert survey.channel("own").epsilon == pytest.approx(written, abs=1e-4)
    assert total - 0.01 < survey.epsilon <= total
    with pytest.raises(Refusal, match="the budget is 10"):
        survey_of(a="epsilon = 6", b="epsilon = 6")


@pytest.mark.parametrize("link", [True, False])
def test_tuning_keeps_to_the_same_limits(link):
    tuned = parse_survey(tune_survey(source_of(own="epsilon = 2", **FIVE), link=link).source)
    assert tuned.settings.budget is None
    assert tuned.survey.channel("own").epsilon == pytest.approx(2, abs=1e-4)
    assert 4.99 < tuned.survey.epsilon <= 5
    loose = tune_survey(source_of(**FIVE), budget=10, link=link).source
    assert parse_survey(loose).survey.odds == 4**5


def test_tuning_writes_nothing_for_default_questions_that_fit():
    assert tune_survey(source_of(a="", b="")).source == source_of(a="", b="")


def test_the_example_and_the_demo_keep_two_coins():
    demo = parse_survey('id = "demo"\n' + (ROOT / "collector/cli/demo.toml").read_text("utf-8"))
    for file in (demo, load_survey(ROOT / "examples/campus.toml")):
        assert file.survey.part("cheated").mechanism == Coins(truth=0.6, yes=0.5)
        assert file.survey.epsilon == pytest.approx(len(file.survey.questions) * math.log(4))


def test_what_a_newcomer_sees_first_can_make_the_full_promise():
    demo = parse_survey('id = "demo"\n' + (ROOT / "collector/cli/demo.toml").read_text("utf-8"))
    for file in (demo, load_survey(ROOT / "examples/exams.toml")):
        assert file.survey.part("cheated").mechanism == Coins(truth=0.6, yes=0.5)
        assert file.survey.epsilon <= 3
