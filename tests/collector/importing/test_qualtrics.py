import copy
import json
import random
import tomllib

import pytest

from client import Refusal
from collector.importing import import_form, read_form
from tests.source_forms import listed, logic, qsf, question, selected

LAST = question(99, "Yes", "No")
MATRIX = question(
    1,
    "I feel safe.",
    "I am heard.",
    "I am paid.",
    QuestionType="Matrix",
    Selector="Likert",
    Answers=listed("Disagree", "Agree", "Not applicable"),
)


@pytest.fixture
def imported(tmp_path):
    def convert(*blocks, protect="Q99", flow=None):
        found = import_form(read_form(qsf(tmp_path / "a.qsf", *blocks, flow=flow)), [protect])
        data = tomllib.loads(found.source)
        return data | {each["id"]: each for each in data["questions"]}, "\n".join(found.notes)

    return convert


def skip(locator, to, operator="Selected"):
    test = selected(locator)
    return {"Locator": test["LeftOperand"], "Condition": operator, "SkipToDestination": to}


def block(number):
    return {"Type": "Standard", "ID": f"BL{number}"}


def test_a_choice_keeps_its_order_codes_and_translations(imported):
    role = question(
        1,
        *("Nurse", "Cook", "Other"),
        QuestionText="<p>Your&nbsp;<b>role</b>, &lt;b&gt;?</p><img src=a.png><script>go()</script>",
        DataExportTag="Q1.1",
        ChoiceOrder=["2", 1, 3],
        RecodeValues={"1": "10", "2": "20", "3": "30"},
        Randomization={"Type": "Advanced", "Advanced": {"FixedOrder": ["{~R~}", "{~R~}", "3"]}},
        Language={"PT-BR": {"QuestionText": "Função?", "Choices": {"2": {"Display": "Cozinha"}}}},
        forced=False,
    )
    data, notes = imported([role, LAST])
    assert data["Q1_1"] == {
        "id": "Q1_1",
        "text": {"en": "Your role, <b>?", "pt-BR": "Função?"},
        "type": "choice",
        "options": [
            {"id": "20", "text": {"en": "Cook", "pt-BR": "Cozinha"}},
            {"id": "10", "text": "Nurse"},
            {"id": "30", "text": "Other", "last": True},
        ],
        "shuffle": True,
        "optional": True,
        "direct": True,
    }
    assert "'Q1.1' is Q1_1" in notes
    assert "Q1_1. It lost its picture" in notes


def test_blocks_and_page_breaks_are_pages_and_descriptive_text_heads_them(imported):
    text = question(5, QuestionType="DB", QuestionText="Now about work.")
    data, _ = imported([question(1, "A", "B"), None, text, question(2, "A", "B")], [LAST])
    assert data["sections"] == [
        {"questions": ["Q1"]},
        {"text": "Now about work.", "questions": ["Q2"]},
        {"questions": ["Q99"]},
    ]


def test_a_matrix_is_a_grid_until_one_of_its_rows_is_protected(imported):
    after = [question(n, "A", "B", DisplayLogic=logic(selected(f"1/{n}/2"))) for n in (2, 3)]
    data, _ = imported([MATRIX, *after], protect="Q1_3")
    assert [item["id"] for item in data["Q1"]["items"]] == ["Q1_1", "Q1_2"]
    assert (data["Q1"]["type"], data["Q1"]["options"][2]["missing"]) == ("scale", True)
    assert data["Q1_3"]["text"] == "Question 1? – I am paid."
    assert [data[id].get("direct") for id in ("Q1", "Q1_3", "Q2", "Q3")] == [True, None, True, None]
    assert data["Q3"]["show_if"] == {"Q1_3": "2"}
    assert "direct" not in imported([MATRIX], protect="Q1")[0]["Q1"]


@pytest.mark.parametrize("codes", [{"AnswerOrder": [1, 3, 2]}, {"RecodeValues": {"3": "99"}}])
def test_a_scale_whose_codes_are_uneven_gets_no_mean(imported, codes):
    data, _ = imported([MATRIX | {"Answers": listed("Low", "High", "Other")} | codes, LAST])
    assert data["Q1"]["type"] == "choice"


def test_sliders_and_checked_numbers_are_numbers(imported):
    setup = {"CSSliderMin": 0, "CSSliderMax": 1000, "NumDecimals": "0"}
    slider = question(1, "Hours", QuestionType="Slider", Configuration=setup)
    rules = {"ContentType": "ValidNumber", "ValidNumber": {"Min": "18", "Max": "99"}}
    age = question(2, QuestionType="TE", Validation={"Settings": rules})
    older = {"LogicType": "Question", "LeftOperand": "q://QID2/ChoiceTextEntryValue"}
    older |= {"Operator": "GreaterThan", "RightOperand": "64"}
    data, notes = imported([slider, age, LAST | {"DisplayLogic": logic(older)}])
    assert [data["Q1_1"][key] for key in ("min", "max", "step")] == [0, 1000, 10]
    assert "Q1_1. It takes numbers in steps of 10" in notes
    assert data["Q99"]["show_if"] == {"Q2": {"min": 65}}


def test_skips_become_conditions_and_never_end_the_survey(imported):
    skips = [skip("1/1", "QID3"), skip("1/2", "ENDOFBLOCK"), skip("1/3", "ENDOFSURVEY")]
    gate = question(1, *"ABCD", forced=False, SkipLogic=skips)
    data, notes = imported([gate, question(2, "A", "B"), question(3, "A", "B")], [LAST])
    assert [data[id]["show_if"]["Q1"] for id in ("Q2", "Q3", "Q99")] == [
        ["4", "prefer_not_to_say"],
        ["1", "4", "prefer_not_to_say"],
        ["1", "2", "4", "prefer_not_to_say"],
    ]
    assert "end_if" not in json.dumps(data)
    assert "cannot keep" not in notes


def test_whatever_a_protected_question_skips_is_protected(imported):
    gate = question(1, "Yes", "No", SkipLogic=[skip("1/2", "QID99")])
    data, _ = imported([gate, question(2, "A", "B"), LAST], protect="Q1")
    assert (data["Q2"]["show_if"], "direct" in data["Q2"]) == ({"Q1": "yes"}, False)
    assert data["Q99"]["direct"]


def test_and_binds_more_tightly_than_or(imported):
    tests = selected("1/1"), selected("2/1", joint="Or"), selected("3/1", "NotSelected")
    gates = [question(n, "A", "B") for n in (1, 2, 3)]
    data, _ = imported([*gates, LAST | {"DisplayLogic": logic(*tests)}])
    assert data["Q99"]["show_if"] == [{"Q1": "1"}, {"Q2": "1", "Q3": "2"}]


def test_the_flow_orders_branches_and_ends(imported):
    branch = {"Type": "Branch", "BranchLogic": logic(selected("2/1"))}
    flow = [block(2), branch | {"Flow": [block(1), {"Type": "EndSurvey"}]}, block(3)]
    data, _ = imported([question(1, "A", "B")], [question(2, "A", "B")], [LAST], flow=flow)
    assert [each["id"] for each in data["questions"]] == ["Q2", "Q1", "Q99"]
    assert (data["Q1"]["show_if"], data["Q99"]["show_if"]) == ({"Q2": "1"}, {"Q2": "2"})


def test_a_secret_is_followed_through_embedded_data(imported):
    field = {"Field": "risk", "Value": "${q://QID1/ChoiceGroup/SelectedChoices}"}
    test = {"LogicType": "EmbeddedField", "LeftOperand": "risk", "Operator": "NotEmpty"}
    flow = [block(1), {"Type": "EmbeddedData", "EmbeddedData": [field]}]
    flow.append({"Type": "Branch", "BranchLogic": logic(test), "Flow": [block(2)]})
    data, notes = imported([question(1, "A", "B")], [LAST], protect="Q1", flow=flow)
    assert "direct" not in data["Q99"]
    assert "Q99. It is asked of everyone" in notes


def test_random_arms_and_blocks_outside_the_flow_are_listed(imported):
    flow = [{"Type": "BlockRandomizer", "SubSet": 1, "Flow": [block(1), block(2)]}]
    _, notes = imported([question(1, "A", "B")], [LAST], [question(3, "A", "B")], flow=flow)
    assert "Q1, Q99. Each is asked of everyone" in notes
    assert "Left out: Q3. It is shown to nobody" in notes


def test_rows_that_are_carried_forward_are_shown_if_they_were_chosen(imported):
    carried = {"Locator": "q://QID2/ChoiceGroup/SelectedChoices"}
    boxes = question(2, "Saw", "Axe", Selector="MAVR")
    data, _ = imported([boxes, MATRIX | {"Choices": [], "DynamicChoices": carried}, LAST])
    assert (data["Q1_x2"]["text"], data["Q1_x2"]["show_if"]) == ("Question 1? – Axe", {"Q2": "2"})


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


def test_a_damaged_file_is_imported_or_refused(tmp_path):
    gate = question(2, "A", "B", SkipLogic=[skip("2/1", "ENDOFBLOCK")])
    follow_up = question(3, "A", "B", DisplayLogic=logic(selected("1/1/2")))
    path = qsf(tmp_path / "a.qsf", [MATRIX, gate, follow_up], [LAST])
    whole, draw, written = json.loads(path.read_text()), random.Random(1), 0
    for _ in range(120):
        holder, key = draw.choice(list(places(damaged := copy.deepcopy(whole))))
        holder[key] = draw.choice([None, False, [], {}, "", 7, "\ud800\0", [[]]])
        path.write_text(json.dumps(damaged))
        try:
            written += bool(import_form(read_form(path), ["Q99"]).source.encode())
        except Refusal:
            continue
    assert 60 < written < 120
