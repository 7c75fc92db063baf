"""Named levels of privacy, and how protection is stated."""

import pytest
import tomlkit

from client import parse_survey
from client.surveyfile.toml import parse
from collector.ethics import ethics_page
from estimator.planning.levels import PRIVACY_LEVELS, level_of
from estimator.planning.survey_tuning import tune_survey
from tests.fieldwork import source_of
from tests.support import EVERY_TYPE, rows, run


@pytest.mark.parametrize("level", PRIVACY_LEVELS.values())
def test_a_level_keeps_both_its_limits_tuned_or_not(level):
    data = parse(EVERY_TYPE)
    assert level_of(data) is None
    level.apply(data)
    assert level_of(data) == level
    for source in (tomlkit.dumps(data), tune_survey(tomlkit.dumps(data)).source):
        survey = parse_survey(source).survey
        assert level.budget - 0.01 < survey.epsilon <= level.budget
        most = max(survey.answer_epsilon(question.id) for question in survey.questions)
        assert most <= (level.answer_epsilon or 1.3863)


def test_less_privacy_needs_fewer_people_even_for_one_question():
    high, standard, low = (each.respondents(source_of(x="")) for each in PRIVACY_LEVELS.values())
    assert high > standard > low


def test_the_whole_response_comes_first_and_alone_has_a_strength(tmp_path):
    source = source_of(**dict.fromkeys("abcdefgh", "epsilon = 0.5"))
    (path := tmp_path / "s.toml").write_text(source)
    assert {row["strength"] for row in rows("survey", "check", path)} == {"weak"}
    said = " ".join(run("survey", "check", path).stderr.split())
    for text in (said, tune_survey(source).notes[0], ethics_page(parse_survey(source))):
        assert "99%" in text.partition("63%")[0]
    assert all(level.meaning in said for level in PRIVACY_LEVELS.values())
