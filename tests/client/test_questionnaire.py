"""Direct questions, layout, branches and scores, in the file and on the device."""

import json
import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from client import Refusal, parse_survey
from client.definition import from_definition, to_definition
from collector.store.renaming import renaming
from tests.fieldwork import source_of, survey_of

DIRECT, LN4 = "direct = true", math.log(4)
GRID = 'type = "scale"\nmin = 0\nmax = 3\nitems = [{id = "a", text = "A"}, {id = "b", text = "B"}]'
KINDS = {
    "": ("yes", ["yes", "no"]),
    'type = "choice"\noptions = ["x", "y"]': ("x", ["x", "y"]),
    'type = "checklist"\noptions = ["x", "y"]': ("x", [[], ["x"], ["y"], ["x", "y"]]),
}


def score(keys, id="total"):
    return f'\n[[scores]]\nid = "{id}"\n{keys}'


def real_epsilon(survey, choices, id):
    """By enumerating every response, for every two profiles that differ in one answer or box."""
    profiles = [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
    truths = survey.resolve({q.id: [q.read(each[q.id]) for each in profiles] for q in survey.asked})
    seen = {name: np.repeat(values[:1], 4000, axis=0) for name, values in truths.items()}
    reports = np.unique(survey.randomize(seen, np.random.default_rng(0).bytes), axis=0)
    logs = np.zeros((len(profiles), len(reports)))
    for row, part in product(range(len(profiles)), survey.parts):
        marks = np.hstack([reports[:, survey.columns[name]] for name in part.places])
        true = [np.full(len(marks), x) for name in part.places for x in np.ravel(truths[name][row])]
        logs[row] += part.mechanism.log_chances(marks, true)

    def neighbours(one, other):
        boxes = len(set(one[id]) ^ set(other[id])) if isinstance(one[id], list) else 1
        return boxes == 1 and one | {id: None} == other | {id: None}

    pairs = product(enumerate(profiles), repeat=2)
    return max(np.max(logs[i] - logs[j]) for (i, x), (j, y) in pairs if neighbours(x, y))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(list(KINDS)), min_size=3, max_size=3), st.data())
def test_a_gates_stated_limit_covers_its_follow_ups_and_is_within_its_epsilon(kinds, data):
    keys = dict(zip("abc", kinds, strict=True))
    choices = {id: KINDS[kind][1] for id, kind in keys.items()} | {"d": ["yes", "no"]}
    for id, gate in (("b", "a"), ("c", data.draw(st.sampled_from("ab")))):
        keys[id] += f'\nshow_if = {{ {gate} = "{KINDS[kinds["abc".index(gate)]][0]}" }}'
    survey = survey_of(f"budget = {data.draw(st.sampled_from([1, 2, 5]))}", **keys, d="")
    for id in "abc":
        assert real_epsilon(survey, choices, id) - 1e-9 <= survey.answer_epsilon(id) <= LN4 + 1e-9


def test_an_item_in_two_scores_is_limited_over_both():
    source = source_of(a="", b="", c="") + score('any_of = ["a", "b"]', "one")
    survey = parse_survey(source + score('any_of = ["a", "c"]')).survey
    assert real_epsilon(survey, dict.fromkeys("abc", ("yes", "no")), "a") == pytest.approx(LN4)
    assert survey.answer_epsilon("a") == pytest.approx(LN4)


def test_only_the_score_is_sent_and_a_declined_item_is_its_lowest_value():
    keys = 'sum_of = ["mood"]\nat_least = 3\ncoins = { truth = 0.9999 }'
    survey = parse_survey(
        source_of("budget = 10", mood=f"{GRID}\noptional = true") + score(keys)
    ).survey
    source = np.random.default_rng(0).bytes
    profiles = [{"a": 1, "b": 2}, {"a": 1, "b": 1}, {"a": 3}, {"a": 2}]
    assert [survey.draw(each, source) for each in profiles] == [
        {"total": "yes"},
        {"total": "no"},
    ] * 2


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (
            source_of(a="", b=f'{DIRECT}\nshow_if = {{ a = "yes" }}'),
            "cannot depend on the protected",
        ),
        (source_of(a=DIRECT), "at least one protected"),
        (source_of(a=f"{DIRECT}\nepsilon = 1", b=""), "takes no coins"),
        (source_of(a='show_if = { b = "yes" }', b=""), "asked before it"),
        (source_of(a="", b='show_if = { a = "Yes" }'), "Did you mean 'yes'"),
        (source_of(a="", b='show_if = { a = "yes" }\ncoins = {}'), "too little"),
        (source_of(g=GRID) + score('sum_of = ["g"]\nat_least = 7'), "between 0 and 6"),
        (source_of(g=GRID) + score('any_of = ["g"]'), "takes yes/no"),
        (source_of(g=GRID, a=""), "same id"),
        (source_of('[[sections]]\nquestions = ["a"]', a="", b=""), "No section holds 'b'"),
        (source_of('[[sections]]\nquestions = ["a", "c", "b"]', g=GRID, c=""), "stay together"),
        (source_of(a="", n=f'type = "number"\nmin = 0\nmax = 999\n{DIRECT}'), "up to 256 values"),
        (source_of('[strings.sw]\noutOf = "kati ya 100"', a=""), "must hold '{n}'"),
        (source_of('[strings.sw]\nyess = "Ndiyo"', a=""), "Did you mean 'yes'"),
        (source_of("[group_text.site]", a=""), "no such group"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(source, problem):
    with pytest.raises(Refusal) as refusal:
        parse_survey(source)
    assert problem in str(refusal.value)


def test_the_pin_covers_the_wording_that_no_coins_cover():
    top = '[[sections]]\ntitle = "Open"\nquestions = ["g"]\n[[sections]]\nquestions = ["secret"]'
    source = source_of(top, g=f"{GRID}\n{DIRECT}", secret="")
    survey = parse_survey(source).survey
    assert from_definition(json.dumps(to_definition(survey))) == survey
    changes = {'"A"': '"Did you steal?"', "g?": "Thefts?", "Open": "Safe", "secret?": "Secret?"}
    changes['title = "A survey"'] = 'title = "A survey"\nstrings.en.yes = "No"'
    changed = [parse_survey(source.replace(*each)).survey for each in changes.items()]
    assert {each.design for each in changed} == {survey.design}
    assert [each.pin == survey.pin for each in changed] == [False, False, False, True, False]


def test_an_early_response_counts_after_a_new_layout_but_not_a_new_branch_or_marking():
    keys = {"a": DIRECT, "b": 'show_if = { a = "yes" }', "c": ""}
    old = survey_of(**keys)
    assert renaming(old, survey_of('[[sections]]\nquestions = ["c", "a", "b"]', **keys))
    assert not renaming(old, survey_of(**keys | {"b": 'show_if = { a = "no" }'}))
    assert not renaming(old, survey_of(**keys | {"c": DIRECT}))


def test_a_sampling_plan_names_direct_answers_as_results_do():
    questions = {
        "views": 'items = [{ id = "safe", text = "Safe?" }]\ndirect = true',
        "tools": 'type = "checklist"\noptions = ["saw", "axe"]\ndirect = true',
        "secret": "",
    }
    assert survey_of('sampling = { strata = "safe", cluster = "tools.saw" }', **questions)
    for plan in ('strata = "views"', 'strata = "tools"', "population.safe = { yes = 1, nope = 1 }"):
        with pytest.raises(Refusal, match="sampling"):
            survey_of(f"sampling.{plan}", **questions)


def test_an_item_takes_no_coins():
    with pytest.raises(Refusal, match="Give them to the score"):
        survey_of('scores = [{ id = "any", any_of = ["a", "b"] }]', a="coins.truth = 0.1", b="")
