import json
import math
from datetime import date

import numpy as np
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from client import Coins, LinkedCoins, Refusal, limits, load_survey, parse_survey
from client.definition import from_definition, to_definition
from client.response import encode, new_response, response_bytes
from client.surveyfile.format import advice
from collector.intake.validation import Checker
from tests.support import EVERY_TYPE, YES_NO


def source(*questions, **top):
    tables = [{"id": f"q{i}", "text": "?"} | question for i, question in enumerate(questions)]
    return tomlkit.dumps({"id": "s", "title": "T", **top, "questions": tables})


def choice(options, **more):
    return {"type": "choice", "options": options, **more}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (source({"txet": "?"}), "Question 'q0': unknown key 'txet'. Did you mean 'text'?"),
        (source({}, budgte=1), "unknown key 'budgte'. Did you mean 'budget'?"),
        (source({"coins": {"thruth": 0.5}}), "Question 'q0': coins: unknown key 'thruth'"),
        (source({"coins": {"truth": 1}}), "Question 'q0': coins: truth must lie strictly"),
        (source({"coins": {"truth": "60%"}}), "Question 'q0': coins: truth must be a probability"),
        (source({"coins": {}, "epsilon": 1}), "Question 'q0': give coins or epsilon"),
        (source({"epsilon": "1"}), "key 'epsilon' must be a number from 0.001 to 10, not '1'"),
        (source({"epsilon": 0}), "Question 'q0': key 'epsilon'"),
        (source({"epsilon": math.nan}), "Question 'q0': key 'epsilon'"),
        (source({"type": "yesno"}), "Question 'q0': key 'type'.*'yes_no'"),
        (source({"options": ["a", "b"]}), "Question 'q0': key 'options' needs type"),
        (source({"text": " "}), "Question 'q0': text is empty"),
        (source({"text": {"english": "?"}}), "'english' is not a language tag"),
        (source({"id": "a b"}), "id 'a b' must be"),
        (source({}, {"id": "q0"}), "Question 'q0': another question or a group has the same id"),
        (source(choice(["a", "a"])), "Question 'q0': in options, 'a' appears twice"),
        (source(choice(["a"])), "Question 'q0': a choice question takes from 2 to 256 options"),
        (source(choice(list(range(257)))), "from 2 to 256 options, not 257"),
        (source(choice(["a", "prefer_not_to_say"])), "use optional = true"),
        (source({"type": "checklist", "options": list(range(65))}), "from 1 to 64 options"),
        (source({"type": "number", "min": 3, "max": 3}), "min below max"),
        (source({"type": "scale", "min": 0, "max": 1e12}), "up to 256 options"),
        (source({"epsilon": 3}, {"epsilon": 2}, budget=4), "'q0', 'q1' spend 5: the budget is 4"),
        (source({"epsilon": 4}, {}, budget=4), "leave too little"),
        (source({"coins": {"truth": 0.99999}}), "the budget is 10"),
        (source({}, budget=11), "key 'budget'"),
        (source(*[{}] * 501), "1 to 500 questions, not this list of 501"),
        (source({}, groups={"a": list(range(40)), "b": list(range(26))}), "1,000 combinations"),
        (source({}, groups={"lang": ["a"]}), "links use that word"),
        (source({}, completion_url="javascript:alert(1)"), "completion_url must start with"),
        (source({}, {}, linked=[{"questions": ["q0", "q9"], "total_epsilon": 2}]), "no question"),
        ("closes = 2030-01-01T00:00:00\n" + YES_NO, "closes needs a time zone"),
        (YES_NO.replace('id = "cheated"', ""), "Question 1: missing key 'id'"),
        (YES_NO.replace('"campus"', "campus"), "not valid TOML.*line 2"),
        (YES_NO + "#" * limits.SURVEY_BYTES, "limit of 1 MB"),
        (YES_NO + "direct =\xa0True", r"not valid TOML.*'direct =\\xa0True'"),
        (YES_NO + "\nbudget = 2", "'budget' is the survey's own, but stands under 'questions'"),
        (source({}, groups={"series": "climate"}), "'series' .* above the first"),
        (source({}, sampling={"clusters": "site"}), "sampling: .*Did you mean 'cluster'"),
        (
            source({}, sampling={"population": {"f": 1}}),
            "sampling: key 'population'.*population.sex",
        ),
        (YES_NO.replace("[[questions]]", "[questions]"), r"as in \[\[questions]]"),
        (source({}, {"show_if": {"q0": True}}), 'key .show_if.*{ smokes = "yes" }'),
        (source({"type": "likert"}), "'likert' is not known. Known: .*'yes_no'"),
        (source({"items": ["a", "b"]}), "items: each is a table"),
        (
            source({"items": [{"id": "a", "text": "?"}]}, {"show_if": {"q0": "yes"}}),
            "whole grid 'q0'. Name one of 'a'",
        ),
        (source({}, scores=[{"id": "t", "sum_of": ["q0"], "coins": {}}]), "coins need at_least"),
        ("a = " + "[" * 100_000, "not valid TOML"),
        (source(*[choice([f"{i:0>200}" for i in range(256)])] * 8), "limit of 64 kB"),
    ],
    ids=lambda value: value if len(value) < 70 and "\n" not in value else "",
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(Refusal, match=message):
        parse_survey(text)


@pytest.mark.parametrize(
    ("text", "field", "said"),
    [
        (source({}, planned=0), ("planned",), "Give a whole number from 1 to 1,000,000,000, or"),
        (source({}, title=" "), ("title",), "Give the survey a title."),
        (source({"text": ""}), ("questions", "q0", "text"), "Type its wording."),
        (source({"coins": {"truth": 1}}), ("questions", "q0", "coins"), "Give each coin a chance"),
        (source({"shuffle": True}), ("questions", "q0", "shuffle"), "A question of this type has"),
        (source(choice(["a", "a"])), ("questions", "q0", "options"), "Give 2 to 256 options"),
        (source({}, groups={"a": []}), ("groups", "a", "labels"), "Give the group its labels"),
        (source({}, sampling={"trim": 0}), ("sampling", "trim"), "Give a number above 1"),
        (source({}, sections=[{}]), ("sections", "1", "text"), "This page is empty."),
        (
            source({}, {"direct": True, "show_if": {"q0": "yes"}}),
            ("questions", "q1", "show_if"),
            "A direct question cannot depend on the protected question Q0",
        ),
    ],
    ids=lambda value: ".".join(value) if isinstance(value, tuple) else "",
)
def test_a_refusal_has_the_path_of_its_key_and_words_for_a_form(text, field, said):
    with pytest.raises(Refusal) as refused:
        parse_survey(text)
    assert refused.value.field[: len(field)] == field
    assert advice(refused.value, str.upper).startswith(said)


def test_a_wave_can_be_a_bare_date_and_a_group_can_have_the_name_of_a_setting():
    file = parse_survey(source({}, series="c", wave=date(2027, 3, 1), groups={"wave": [1, 2]}))
    assert (file.settings.wave, file.survey.groups) == ("2027-03-01", {"wave": ("1", "2")})


def test_files_from_windows_read_the_same(tmp_path):
    path = tmp_path / "survey.toml"
    path.write_bytes(EVERY_TYPE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_survey(path).survey == parse_survey(EVERY_TYPE).survey
    path.write_bytes(EVERY_TYPE.encode("utf-16"))
    with pytest.raises(Refusal, match="Save it with the encoding UTF-8"):
        load_survey(path)


def test_written_coins_stay_and_the_rest_are_fitted_by_linking():
    file = parse_survey(source({"coins": {"truth": "2/3"}}, *[{}] * 10, budget=3 + math.log(5)))
    assert file.survey.part("q0").mechanism == Coins(truth="2/3")
    linked = file.survey.part("q1").mechanism
    assert isinstance(linked, LinkedCoins)
    assert float(linked.flip) == pytest.approx(0.3305, abs=1e-4)
    assert "by linking 10 yes/no questions" in file.notes[0]


def test_defaults_that_fit_are_left_alone():
    file = parse_survey(source({}, {}, budget=2 * math.log(4)))
    assert [part.mechanism for part in file.survey.parts] == [Coins(), Coins()]
    assert not file.notes


def test_the_fingerprint_follows_the_design_and_ignores_the_wording():
    def design(question):
        return parse_survey(source(question)).survey.design

    assert design({}) == design({"text": "Other words"}) == design({"epsilon": math.log(4)})
    others = [{}, {"epsilon": 1}, {"id": "x"}, {"optional": True}, choice([1, 2]), choice([2, 1])]
    assert len(set(map(design, others))) == len(others)


def test_a_device_works_out_epsilon_itself_and_refuses_more_than_ten():
    definition = to_definition(parse_survey(source({}, {})).survey) | {"epsilon": 0.1}
    for mechanism in definition["mechanisms"]:
        mechanism["truth"] = "99/100"
    with pytest.raises(Refusal, match="over 10"):
        from_definition(json.dumps(definition))


def test_a_device_refuses_a_question_with_no_coins():
    definition = to_definition(parse_survey(source({}, {})).survey)
    definition["mechanisms"].pop()
    with pytest.raises(Refusal, match="exactly one mechanism"):
        from_definition(json.dumps(definition))


labels = st.lists(st.text('aé"=,я😀', min_size=1, max_size=5), min_size=2, max_size=20, unique=True)
questions = st.tuples(
    st.one_of(
        st.just({}),
        st.builds(
            lambda t, o: {"type": t, "options": o},
            st.sampled_from(["choice", "scale", "checklist"]),
            labels,
        ),
        st.builds(
            lambda low, span: {"type": "number", "min": low, "max": low + span},
            st.floats(-1e6, 1e6),
            st.floats(0.01, 1e6),
        ),
    ),
    st.fixed_dictionaries(
        {}, optional={"optional": st.booleans(), "epsilon": st.floats(0.01, 0.2)}
    ),
).map(lambda pair: pair[0] | pair[1])


@given(st.lists(questions, min_size=1, max_size=8), st.floats(5, 10), st.randoms())
def test_any_survey_keeps_its_budget_and_makes_valid_responses_of_one_length(asked, budget, random):
    file = parse_survey(source(*asked, budget=budget, groups={"site": ["n", "söuth"]}))
    survey = from_definition(json.dumps(to_definition(file.survey)))
    assert survey == file.survey
    assert survey.epsilon <= budget + 1e-12
    for question in survey.questions:
        limit = file.entries[question.id].epsilon or math.log(4)
        assert survey.part(question.id).mechanism.epsilon <= limit
    drawn = set()
    for _ in range(5):
        answers = {
            q.id: None
            if q.optional and random.random() < 0.3
            else random.choice([o.id for o in q.options] or ["yes", "no"])
            for q in survey.questions
        }
        sizes, source_of_bytes = [], np.random.default_rng(1).bytes
        noisy = survey.draw(answers, lambda n, s=sizes, b=source_of_bytes: s.append(n) or b(n))
        drawn.add(tuple(sizes))
        body = encode(new_response(survey, noisy, {"site": "n"}), response_bytes(survey))
        assert len(body) == response_bytes(survey)
        assert Checker(survey).check(body)[0].answers == noisy
    assert len(drawn) == 1, "how much randomness is drawn must not depend on the answers"


junk = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "text", "truth", "en", "questions"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)


@settings(max_examples=200)
@given(st.data(), junk)
def test_any_value_in_any_place_is_accepted_or_refused(data, value):
    document = tomlkit.parse(EVERY_TYPE).unwrap()
    table = data.draw(st.sampled_from([document, *document["questions"]]))
    extra = ["linked", "closes", "language"] if table is document else ["coins", "epsilon", "max"]
    table[data.draw(st.sampled_from([*table, *extra]))] = value
    try:
        survey = parse_survey(tomlkit.dumps(document)).survey
    except Refusal:
        return
    assert survey.epsilon <= 10


@pytest.mark.parametrize(
    "wrong",
    [{"cheated": "maybe"}, {"drinks": "nevr"}, {"missed": "1,5"}, {"drinks": None}, {"x": 1}],
)
def test_a_mistyped_answer_is_caught_before_any_coin_is_flipped(wrong):
    answers = {"drinks": "never", "lonely": 3, "used": []} | wrong
    with pytest.raises(Refusal, match=next(iter(wrong))):
        parse_survey(EVERY_TYPE).survey.draw(answers, source=None)
