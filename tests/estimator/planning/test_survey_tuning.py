import math
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from client import Refusal, Respondent, parse_survey
from client.surveyfile.reading import read_allowances
from estimator.planning.precision import needs
from estimator.planning.simulated_people import simulate_people
from estimator.planning.survey_simulation import simulate_survey
from estimator.planning.survey_tuning import tune_survey
from tests.support import EVERY_TYPE, rows

CHOICE = 'type = "choice"\noptions = ["a", "b", "c"]'
BOXES = 'type = "checklist"\noptions = ["a", "b", "c"]'
NUMBER = 'type = "number"\nmin = 0\nmax = 9'
LOPSIDED = "coins = { truth = 0.5, yes = 0.8 }"


def survey(*questions, end=""):
    tables = (f'[[questions]]\nid = "q{i}"\ntext = "?"\n{q}\n' for i, q in enumerate(questions))
    return "\n".join(['id = "s"\ntitle = "S"\n', *tables, end])


def worst(tuned, key="n"):
    return max(row[key] for row in tuned.rows)


@pytest.mark.parametrize(
    ("count", "budget", "linked", "separate"),
    [(5, 3, 1.15, 2.86), (10, 3, 2.09, 11.19), (10, 5, 0.92, 4.08), (20, 5, 1.58, 16.08)],
)
def test_linking_reaches_the_optimal_variance(count, budget, linked, separate):
    source = survey(*[""] * count)
    tuned, apart = (tune_survey(source, budget=budget, link=link) for link in (True, False))
    assert worst(tuned, "variance") == pytest.approx(linked, abs=0.005)
    assert worst(apart, "variance") == pytest.approx(separate, abs=0.005)
    assert worst(tuned, "even_n") == worst(apart)
    file = parse_survey(tuned.source)
    assert (file.survey.epsilon, file.notes) == (pytest.approx(budget, abs=1e-5), ())


def options(count):
    return f'type = "choice"\noptions = {list(range(count))}'


@pytest.mark.parametrize(
    ("questions", "budget", "variance"),
    [
        ([options(5)] * 10, 3, 4.66),
        ([options(5)] * 10, 5, 2.13),
        ([options(5)] * 20, 5, 3.77),
        ([options(5)] * 25, 10, 1.70),
        ([""] * 4 + [options(5)] * 3 + [options(4)], 3, 2.93),
        ([""] * 8 + [options(5)] * 8 + [options(4)] * 4, 5, 2.99),
    ],
)
def test_every_type_is_linked_and_the_file_fits_as_well_as_tune(questions, budget, variance):
    source = f"budget = {budget}\n{survey(*questions)}"
    tuned = tune_survey(source)
    assert worst(tuned, "variance") == pytest.approx(variance, abs=0.01)
    assert parse_survey(tuned.source).survey == parse_survey(source).survey


def test_sixty_four_mixed_questions_are_tuned_in_seconds():
    """It takes a tenth of the limit, in processor time."""
    kinds = ["", options(5), NUMBER, BOXES, options(12), "importance = 2", options(4), CHOICE]
    start = time.process_time()
    tuned = tune_survey(survey(*kinds * 8), budget=3)
    assert time.process_time() - start < 3
    assert worst(tuned) < worst(tuned, "even_n") / 20


def test_what_is_tuned_for_an_assumed_truth_is_written_down():
    source = survey("assume = 0.5", "assume = 0.01", options(12), NUMBER, BOXES)
    tuned = tune_survey(source, budget=3)
    [table] = tomllib.loads(tuned.source)["linked"]
    assert table["steps"]["q0"] > table["steps"]["q1"]
    assert list(table["sizes"]) == ["q2"]
    fitted = needs(parse_survey(f"budget = 3\n{source}"))
    assert worst(tuned, "variance") < max(row["variance"] for row in fitted)
    guessed_again = parse_survey(tuned.source.replace("assume = 0.01", "assume = 0.9"))
    assert guessed_again.survey == parse_survey(tuned.source).survey


@pytest.mark.parametrize("points", [3, 9])
def test_a_target_for_a_mean_is_planned_and_delivered(points):
    scale = f'type = "scale"\nmin = 1\nmax = {points}\noptional = true'
    assumed = f"assume = {[0.6 / points] * (points - 1) + [0.3 + 0.6 / points, 0.1]}"
    source = survey(f'{scale}\n{assumed}\ntarget = "mean"', *[""] * 7)
    tuned = tune_survey(source, budget=3)
    row, file = tuned.rows[0], parse_survey(tuned.source)
    for_shares = parse_survey(tune_survey(source.replace('"mean"', '"shares"'), budget=3).source)
    assert file.survey.channel("q0") != for_shares.survey.channel("q0")
    assert row["variance"] == pytest.approx(tuned.rows[1]["variance"], rel=0.1)
    found = simulate_survey(file, n=row["n"], runs=1500, seed=1)
    [mean] = [each for each in found if each["option"] == "mean"]
    assert mean["width"] / (points - 1) / 2 == pytest.approx(0.05, rel=0.05)
    spread = math.sqrt(row["variance"] / row["n"])
    assert mean["rmse"] / (points - 1) == pytest.approx(spread, rel=0.07)


def test_ten_tuned_questions_keep_their_variance_through_the_real_client_and_server(
    serve, tmp_path
):
    """The standard errors of 300 people fix the variance to about 1%; an even split has 11.19."""
    source, n = tune_survey(survey(*[""] * 10), budget=3).source, 300
    server = serve(source, options=("--rate-limit", 0))
    answers = [
        person.answers for person in simulate_people([parse_survey(source)], n, {}, 1)[0].each()
    ]

    def respond(i):
        return Respondent(f"{server.url}/s/s", memory=tmp_path / str(i)).answer(answers[i]).status

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(respond, range(n))) == {"stored"}
    results = rows("results", "s", "--db", server.db)
    assert [row["n"] for row in results] == [n] * 10
    # Both limits are over six standard errors wide: a false failure has a chance below 1e-9.
    assert np.mean([row["se"] ** 2 * (n - 1) for row in results]) == pytest.approx(2.09, abs=0.13)
    assert np.mean([row["unbiased"] for row in results]) == pytest.approx(0.2, abs=0.18)


QUESTIONS = st.tuples(
    st.sampled_from(
        [
            *("", "", "epsilon = 0.4", "epsilon = 4", "coins = { truth = 0.5 }", LOPSIDED),
            *(CHOICE, BOXES, NUMBER, f"{BOXES}\nepsilon = 0.5", "assume = 0.02"),
        ]
    ),
    st.sampled_from(["", "", "importance = 5"]),
).map("\n".join)


@settings(max_examples=25)
@given(st.lists(QUESTIONS, min_size=1, max_size=6), st.sampled_from([0.5, 2, 3.3, 10]))
def test_no_limit_is_loosened_and_tuning_again_loses_nothing(questions, budget):
    source = survey(*questions)
    tuned = tune_survey(source, budget=budget)
    made = parse_survey(tuned.source).survey
    assert made.epsilon <= budget + 1e-12
    for asked in read_allowances(source)[1]:
        id = asked.entries[0].id
        before, part, after = asked.build().mechanism, made.part(id), made.channel(id)
        assert after.epsilon <= asked.epsilon + 1e-12
        if asked.entries[0].type == "checklist":
            assert math.log(part.mechanism.joint_odds(part.places[id])) <= asked.total + 1e-12
        if asked.entries[0].coins:
            assert after.rates[0] / after.rates[1] <= before.rates[0] / before.rates[1]
    if "importance" not in source:
        assert worst(tuned) <= 1.01 * worst(tuned, "even_n")
    assert worst(tune_survey(tuned.source)) <= 1.01 * worst(tuned)
    assert parse_survey(tune_survey(tuned.source, budget=0.3).source).survey.epsilon <= 0.3 + 1e-12


def test_importance_buys_precision():
    first, second = tune_survey(survey(f"{CHOICE}\nimportance = 4", CHOICE), budget=1).rows
    assert second["variance"] / first["variance"] == pytest.approx(4, rel=0.01)
    first, second, *_ = tune_survey(survey("importance = 4", *[""] * 9), budget=3).rows
    assert second["variance"] / first["variance"] == pytest.approx(4, rel=0.04)


def test_a_linked_total_is_a_limit_but_new_questions_can_join():
    link = '[[linked]]\nquestions = ["q0", "q1", "q2"]\ntotal_epsilon = 2 # agreed\n'
    source = survey("", "", "", "", end=link)
    roomy = tune_survey(source, budget=8)
    assert parse_survey(roomy.source).survey.part("q0").mechanism.total_epsilon <= 2
    assert worst(roomy) < worst(roomy, "even_n")
    assert "never loosens" in roomy.notes[-1]
    tight = tune_survey(source, budget=2).source
    assert len(parse_survey(tight).survey.parts) == 1
    assert "# agreed" in tight


def test_a_file_that_overdraws_is_repaired():
    source = survey(*["epsilon = 2"] * 8)
    with pytest.raises(Refusal, match="budget"):
        parse_survey(source)
    assert parse_survey(tune_survey(source).source).survey.epsilon == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_wording_survive(newline):
    source = survey(
        "epsilon = 1 # the board's figure\n\n# About the next one",
        f'{CHOICE}\n[questions.hint]\npt = "Olá"',
        "coins.truth = 0.5\ncoins.yes = 0.8",
        "[questions.coins]\ntruth = 0.5",
        "coins.truth = 0.5",
        BOXES,
    ).replace("\n", newline)
    tuned = tune_survey(source, budget=2).source
    assert "# the board's figure" in tuned
    assert f"# About the next one{newline}{newline}[[questions]]" in tuned
    assert tuned.count("\n") == tuned.count(newline)
    before, after = (tomllib.loads(text)["questions"] for text in (source, tuned))
    for question in (*before, *after):
        for key in ("coins", "epsilon", "total_epsilon"):
            question.pop(key, None)
    assert before == after


def test_inline_tables_are_tuned_too():
    source = """id = "s"
title = "S"
linked = [{ questions = ["a", "b"], total_epsilon = 2 }]
questions = [
  { id = "a", text = "?" }, { id = "b", text = "?" }, { id = "c", epsilon = 1, text = "?" },
  { id = "d", text = "?", type = "scale", min = 1, max = 3 },
]"""
    assert parse_survey(tune_survey(source, budget=1.5).source).survey.epsilon <= 1.5


def test_simulated_surveys_of_the_stated_size_have_the_margin():
    tuned = tune_survey(EVERY_TYPE, budget=4, margin=0.04)
    file = parse_survey(tuned.source)
    for row in tuned.rows:
        found = simulate_survey(file, n=row["n"], runs=400, seed=1)
        own = [each for each in found if each["question"] == row["question"]]
        span = 20 if row["question"] == "missed" else 1
        own = [each for each in own if (each["option"] == "mean") == (span > 1)]
        assert 0.038 < max(each["width"] for each in own) / span / 2 < 0.0401
        spread = max(each["rmse"] for each in own) / span
        assert spread == pytest.approx(math.sqrt(row["variance"] / row["n"]), rel=0.12)


def test_an_even_split_counts_the_noise_of_a_follow_ups_gate():
    source = survey("epsilon = {}\nassume = 0.4", 'show_if = {{ q0 = "yes" }}\n{}')
    tuned = tune_survey(source.format(2, ""))
    coins = "coins = { truth = 0.462117, yes = 0.5 }"  # Epsilon 1, half of the gate's limit.
    apart = parse_survey(source.replace("epsilon = {}", "{}").format(coins, coins))
    assert tuned.rows[1]["even_n"] == pytest.approx(needs(apart)[1]["n"], rel=0.02)


FOLLOWING = 'show_if = { q0 = "yes" }\n'


@pytest.mark.parametrize("link", [True, False])
@pytest.mark.parametrize(
    "branch",
    [
        ("coins = { truth = 0.6 }", FOLLOWING),
        ("epsilon = 2", FOLLOWING + "coins = { truth = 0.3 }"),
        ("", FOLLOWING + "coins = { truth = 0.3 }", FOLLOWING),
        (BOXES.replace('"a"', '"yes"'), FOLLOWING + "coins = { truth = 0.3 }"),
    ],
)
def test_a_branch_with_coins_is_read_back_as_it_was_tuned(branch, link):
    source = survey(*branch, "", "")
    before = parse_survey(source).survey
    for budget in (1, 2, 3):
        after = parse_survey(tune_survey(source, budget=budget, link=link).source)
        assert not after.notes
        assert after.survey.epsilon == pytest.approx(budget, abs=0.001)
        assert after.survey.answer_epsilon("q0") <= before.answer_epsilon("q0") + 1e-6


def test_a_rare_follow_up_gets_more_of_the_budget():
    gate, follow_up = "direct = true\nassume = 0.1", 'show_if = { q0 = "yes" }'
    source = survey(gate, follow_up, "", "", "", "")
    fitted, tuned = needs(parse_survey(source)), tune_survey(source)
    assert worst(tuned) < 0.7 * max(row["n"] for row in fitted)
    assert parse_survey(tuned.source).survey.epsilon <= 3
