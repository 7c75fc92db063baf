"""The points of a scale's options, in scores and in means."""

from pathlib import Path

import numpy as np
import pytest

from client import Refusal, load_survey, parse_survey
from tests.fieldwork import find, from_patterns, from_tallies, patterns, source_of, survey_of, tally
from tests.support import run

HERE = Path(__file__).parent


def scale(options):
    return f'type = "scale"\noptions = [{options}]'


def test_do_not_know_adds_nothing_to_a_score_and_numbers_keep_their_value():
    survey, source = load_survey(HERE / "score-dont-know.toml").survey, np.random.default_rng(0)
    given = [("0", "1"), ("dk", "2"), ("dk", "dk"), ("dk", "3"), ("1", "2")]
    sent = [survey.draw({"m1": a, "m2": b}, source.bytes)["low"] for a, b in given]
    assert sent == ["no", "no", "no", "yes", "yes"]
    assert "“Daily” 3, “Do not know” none" in " ".join(
        run("survey", "check", HERE / "score-dont-know.toml").output.split()
    )


def test_do_not_know_is_not_in_a_mean():
    survey = load_survey(HERE / "mean-dont-know.toml").survey
    marks = survey.randomize({"often": [0, 0, 0, 3, 3, 3], "p": [False] * 6})
    result = from_tallies(survey, [tally(marks)])
    mean = find(result, "often", "mean")
    assert (mean["estimate"], mean["n"]) == (0, 3)
    assert find(result, "often", "dk")["estimate"] == 0.5
    by_answer = from_patterns(survey, [patterns(marks)], by="often")
    assert find(by_answer, "p", group="dk")["n"] == 3
    checked = run("survey", "check", HERE / "mean-dont-know.toml").output
    assert "“Never” 0, “Sometimes” 1, “Daily” 2, “Do not know” none" in checked


def test_a_protected_mean_leaves_out_a_missing_option_wherever_it_stands():
    options = '"a", { id = "x", text = "X", missing = true }, "b", "c"'
    survey = survey_of(q=scale(options) + '\ntarget = "mean"\nreverse = true')
    random = np.random.default_rng(0)
    truths = random.choice(4, 200_000, p=[0.4, 0.3, 0.2, 0.1])
    row = find(
        from_tallies(survey, [tally(survey.randomize({"q": truths}, random.bytes))]), "q", "mean"
    )
    assert row["low"] < (0.4 * 3 + 0.2 * 2 + 0.1) / 0.7 < row["high"] < row["low"] + 0.05


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ('"Low", "High"', [1, 2]),
        ('{ id = 9, text = "?", missing = true }, { id = "a", text = "A" }, "B"', [None, 1, 2]),
        ('0, 1, "Don’t know"', [0, 1, None]),
        ('"N/A", 0, 1', [None, 0, 1]),
        ('0, 5, { id = "x", text = "Too early to tell" }', [0, 5, None]),
        ('"Not at all", 2, 3, "Very"', [1, 2, 3, 4]),
        ('1, 2, "3 or more"', [1, 2, 3]),
        ('1, 2, { id = 9, text = "Refused", missing = true }', [1, 2, None]),
        ('"No", { id = "dk", text = "Do not know", missing = false }, "Yes"', [1, 2, 3]),
    ],
)
def test_the_points_of_options(options, points):
    assert list(survey_of(q=scale(options)).points("q").values()) == points


@pytest.mark.parametrize(
    "keys",
    [
        scale('"Never", "Often", "I don\'t know"'),
        scale('1, 2, { id = 99, text = "Not applicable" }'),
        scale('"Nie", "Oft", { id = "k", text = { de = "Weiß nicht" } }'),
        scale('0, 1, "2 or more"'),
        scale('"Never", 1, 2'),
        'type = "scale"\nmin = 1\nmax = 6\nlabels = { 6 = "Don\'t know" }',
    ],
)
def test_points_that_would_mislead_are_refused_with_the_remedy(keys):
    with pytest.raises(Refusal, match="missing = true") as refused:
        survey_of(q=keys)
    assert refused.value.field == ("questions", "q", "options")


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ('"Never", "Often", "Don\'t know", "N/A"', [1, 2, None, None]),
        ('0, 1, { id = 99, text = "Refused" }', [0, 1, None]),
        ('"No", "Do not know", "Yes"', [1, 2, 3]),
        ('"Applies", "Partly applies", "Does not apply"', [1, 2, 3]),
        ('0, 1, "2 or more"', [1, 2, 3]),
    ],
)
def test_the_mean_of_a_stored_scale_drops_only_a_final_non_answer(options, points):
    assert list(survey_of('kept_points = ["q"]', q=scale(options)).points("q").values()) == points


def test_every_change_of_points_changes_the_design():
    source = (HERE / "score-dont-know.toml").read_text()
    versions = [source, f'kept_points = ["m1", "m2"]\n{source}']
    versions.append(source.replace('"Felt flat"', '"Felt flat",reverse=true'))
    assert len({parse_survey(each).survey.design for each in versions}) == 3


def test_a_yes_no_item_is_reversed_only_where_no_answer_is_not_sent_as_no():
    score = '\n[[scores]]\nid = "s"\nsum_of = ["a", "b"]'
    survey = parse_survey(source_of(a="reverse = true", b="") + score).survey
    assert survey.resolve({"a": [False, True], "b": [True, True]})["s"].tolist() == [2, 1]
    with pytest.raises(Refusal, match="cannot be reversed"):
        survey_of(a="reverse = true\noptional = true")
