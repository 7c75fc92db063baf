"""Pages, grids, branches, scores, languages and sampling in the builder, and its mistakes."""

import io
import re
import tomllib
import zipfile
from dataclasses import replace

import pytest
from hatchling.builders.wheel import WheelBuilder

from client import limits, load_survey, parse_survey
from collector.web.dashboard.builder.presets import EXAMPLES
from collector.web.dashboard.wording import TYPES
from tests.researcher import Collector
from tests.support import ROOT

STUDY = """id = "study"
title = "Study"
series = "yearly"
wave = 2027
planned = 1_000_000
groups = { site = ["north", "south"] }
sampling = { strata = "q1", population = { q1 = { junior = 60, senior = 40 } } }
sections = [{ title = "You", questions = ["q1", "q2"] }, { questions = ["q3", "q4"] }]
scores = [{ id = "score1", text = "Low mood", sum_of = ["q3"], at_least = 4 }]

[[questions]]
id = "q1"
type = "choice"
text = "Your rank?"
options = ["junior", "senior"]
direct = true

[[questions]]
id = "q2"
text = "Ever cheated?"
show_if = { q1 = "senior" }

[[questions]]
id = "q3"
type = "scale"
text = "How often?"
options = [{ id = 0, text = "Never" }, { id = 3, text = "Daily" }]
items = [{ id = "q3_1", text = "Sad", hint = "At all" }, { id = "q3_2", text = "Tired" }]

[[questions]]
id = "q4"
text = "Did you report it?"
show_if = { q2 = "yes" }
"""


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "db")
    file = {"file": (io.BytesIO(STUDY.encode()), "study.toml")}
    collector.page = collector.signed_in()("/").press("Upload", file)
    return collector


def saved(collector, page, typed=None):
    page = page.press("Save", typed)
    assert page.status == 200, page.soup.select_one("#problem").text
    return tomllib.loads(collector.source("study"))


def test_an_untouched_questionnaire_is_saved_byte_for_byte(collector):
    routed = collector.store.surveys.save(load_survey(ROOT / "tests/routed.toml"), draft=True)
    assert "Saved." in collector.signed_in()(f"/surveys/{routed.survey.id}/edit").press("Save").text
    assert collector.source(routed.survey.id) == routed.source
    saved(collector, collector.page.press("Translate", {"new_language": "sw"}))
    assert collector.source("study") == STUDY


def test_all_that_names_a_question_or_an_option_follows_it(collector):
    typed = {"q0.id": "rank", "q0.options": ["junior", "Senior"], "q2.id": "mood"}
    data = saved(collector, collector.page, typed | {"q2.items": ["Sad", "Tired\r\nCold"]})
    margins = {"rank": {"junior": 60, "Senior": 40}}
    assert data["sampling"] == {"strata": "rank", "population": margins}
    assert data["questions"][1]["show_if"] == {"rank": "Senior"}
    assert (data["scores"][0]["sum_of"], data["sections"][1]["questions"][0]) == (["mood"], "mood")
    sad, _, cold = data["questions"][2]["items"]
    assert (sad["hint"], cold) == ("At all", {"id": "mood_3", "text": "Cold"})


def test_a_new_option_leaves_a_scales_scores_as_they_were(collector):
    saved(collector, collector.page, {"q2.options": ["Never", "Daily", "Hourly"]})
    assert collector.store.surveys.get("study").survey.question("q3_1").values == (0, 3, 4)


def test_questions_move_between_pages_and_outlast_theirs(collector):
    def pages(page):
        sections = saved(collector, page).get("sections", [])
        return [section["questions"] for section in sections]

    assert pages(collector.page.press("Move up question 3")) == [["q1", "q2", "q3"], ["q4"]]
    page = collector.signed_in()("/surveys/study/edit").press("Duplicate question 3")
    page = page.press("Move question 4", {"q3.number": "1"})
    assert pages(page) == [["q5", "q1", "q2", "q3"], ["q4"]]
    assert pages(collector.signed_in()("/surveys/study/edit").press("Remove page 1")) == []


def test_a_direct_question_is_marked_and_a_new_one_never_is(collector):
    page = collector.page.press("page:0:choice")
    marks = [pill.text for pill in page.soup.select(".question .pill")]
    assert marks == ["Direct", *["Protected"] * 4]
    assert "sampling" not in saved(collector, collector.page, {"q0.direct": ""})


def test_a_question_of_another_type_leaves_the_sampling_plan(collector):
    assert "sampling" not in saved(collector, collector.page, {"q0.type": "checklist"})


def test_no_change_of_type_or_protection_loses_anything_until_it_is_saved(collector):
    page = collector.page.press("Update question 2", {"q1.truth": "0.5", "q1.assume": "10%"})
    before = tomllib.loads(page.value("source"))
    for kind in TYPES:
        typed = {f"q{place}.type": kind for place in range(3)}
        page = page.press("Update question 1", typed | {"q0.direct": "", "q1.direct": "on"})
    typed = {"q0.type": "choice", "q1.type": "yes_no", "q2.type": "scale_grid"}
    before["questions"][1]["type"] = "yes_no"
    assert saved(collector, page, typed | {"q0.direct": "on", "q1.direct": ""}) == before


def test_a_follow_up_whose_gate_is_gone_is_not_saved_until_someone_says_who_is_asked(collector):
    page = collector.page.press("Remove question 2").press("page:0:yes_no")
    assert "follow-up of a removed question" in page.text
    page = page.press("Save", {"q1.text": "New?"})
    assert (page.status, page.soup.select_one("[aria-invalid]")["id"]) == (400, "q3.show_if")
    assert "show_if" not in saved(collector, page, {"q3.show_if": ""})["questions"][3]


def test_a_page_is_asked_directly_and_a_scale_labelled_with_one_press_each(collector):
    page = collector.page.press("page:0:scale").press("Agreement", {"q2.text": "Fair?"})
    first, second, scale, *rest = saved(collector, page.press("Ask all 3 on page 1 directly"))[
        "questions"
    ]
    assert [each.get("direct") for each in (first, second, scale, *rest)] == [True] * 3 + [None] * 2
    assert list(scale["labels"].values())[1:4] == [
        "Disagree",
        "Neither agree nor disagree",
        "Agree",
    ]


def test_conditions_ranges_and_an_early_exit_are_built_and_follow_their_questions(collector):
    page = (
        collector.page.press("Remove score 1").press("Move down question 2").press("page:0:number")
    )
    page = page.press("Update question 2", {"q1.text": "Age?", "q1.max": "99", "q1.direct": "on"})
    page = page.press("Update question 3", {"q2.show_if.1.gate": "q5", "page0.end_if": "q5"})
    typed = {"q2.show_if.1.min": "30", "page0.end_if.0.max": "17", "q2.show_if.2.gate": "q1"}
    page = page.press("Update question 3", typed)
    typed = {"q2.show_if.2.when": "junior", "q1.id": "age", "q0.options": ["Junior", "senior"]}
    data = saved(collector, page, typed)
    both = {"q1": "senior", "age": {"min": 30}}
    assert data["questions"][2]["show_if"] == [both, {"q1": "Junior"}]
    assert data["sections"][0]["end_if"] == {"age": {"max": 17}}
    page = collector.signed_in()("/surveys/study/edit")
    assert saved(collector, page) == data
    assert saved(collector, page, {"q2.show_if.2.gate": ""})["questions"][2]["show_if"] == both


def test_options_and_items_are_marked_and_their_points_shown(collector):
    typed = {"q2.options": ["Never", "Daily", "Do not know"], "q2.items.reverse.1": "on"}
    page = collector.page.press("Save", typed)
    assert "“Do not know” would get points" in page.soup.select_one("#problem").text
    page = page.press("Save", {"q2.options.missing.2": "on", "q2.options.points.1": "2"})
    assert "Points: “Never” 0, “Daily” 2, “Do not know” none" in page.text
    page = page.press("Update question 1", {"q0.shuffle": "on"})
    data = saved(collector, page, {"q0.options.last.0": "on"})
    assert data["questions"][0]["options"][0] == {"id": "junior", "text": "junior", "last": True}
    assert [item.get("reverse") for item in data["questions"][2]["items"]] == [None, True]


def test_a_control_arm_has_only_direct_questions(collector):
    typed = {"title": "Control", "q0.text": "Ever?", "q0.direct": "on"}
    page = collector.signed_in()("/new").press("Save as draft", typed)
    assert page.status == 400
    page = page.press("Save as draft", {"experiment": "trial"})
    assert (page.status, "promises no coins" in page.text) == (200, True)


def test_a_follow_up_that_sets_the_sample_size_is_named(collector):
    assert "The follow-up “ Did you report it? ” needs the most" in collector.page.text


def test_a_plan_says_what_it_cannot_show_and_what_would_help(collector):
    page = collector.page.press("Save", {"planned": "600", "q1.assume": "2%"})
    changes = [item.text for item in page.soup.select("#alternatives li")]
    assert "more than the 600 that you plan for" in page.text
    assert any(each.startswith("Drop the follow-up “Did you report it?”") for each in changes)
    foot = page.soup.find(id="q1.odds").text
    assert "the assumed 2% cannot" in foot
    assert "For each label of 'site', with about 300 people" in foot
    assert re.search("you expect for “Ever cheated.”.* is too rare", page.text)


def test_a_form_that_is_full_stays_a_form(collector, monkeypatch):
    page = collector.page.press("Add a page").press("Add a page")
    monkeypatch.setattr(limits, "QUESTIONS", 4)
    for button in ("Add a page", "Yes or no"):
        refused = page.press(button)
        assert (refused.status, refused.value("source")) == (400, page.value("source"))


def test_a_score_is_built_from_ticks(collector):
    page = collector.page.press("Remove score 1").press("Add a score")
    saved(collector, page, {"score0.sum_of": ["q3", "q3_1"], "score0.at_least": "3"})
    [score] = collector.store.surveys.get("study").survey.scores
    assert (score.items, score.at_least) == (("q3_1", "q3_2"), "3")


def test_a_language_that_we_lack_brings_its_strings_and_its_groups_labels(collector):
    page = collector.page.press("Translate", {"new_language": "Amharic"})
    assert "does not speak Amharic" in page.text
    refused = page.press("Save", {"strings.outOf": "kati ya 100"})
    assert refused.soup.select_one("[aria-invalid]")["id"] == "strings.outOf"
    typed = {"strings.yes": "Ndiyo", "group0.label0": "Kaskazini", "page0.title": "Wewe"}
    data = saved(collector, page, typed | {"q2.items": ["Huzuni", ""]})
    assert data["strings"] == {"am": {"yes": "Ndiyo"}}
    assert data["group_text"]["site"]["labels"] == {"north": {"en": "north", "am": "Kaskazini"}}
    assert data["questions"][2]["items"][0]["text"] == {"en": "Sad", "am": "Huzuni"}


def test_a_language_that_lacks_its_promise_is_listed_and_can_be_removed(collector):
    page = collector.page.press("Translate", {"new_language": "Zulu"}).press("Save", {"title": "Z"})
    assert re.search(
        r"Zulu lacks \d+ texts \(“You”, .*\) and \d+ of .* cannot be opened", page.text
    )
    refused = page.press("Open survey").soup.select_one("#problem").text
    assert refused.endswith("Translate that, or remove the language.")
    saved(collector, page.press("Remove Zulu"))
    assert collector.source("study") == STUDY


def test_an_import_shows_each_choices_cost_and_its_changes_before_it_makes_a_draft(collector):
    def upload(content, name):
        return collector.signed_in()("/").press("Upload", {"file": (io.BytesIO(content), name)})

    assert upload(b"{}", "a.qsf").soup.select_one("#problem").text.startswith("The file")
    page = upload((ROOT / "examples/work.xlsx").read_bytes(), "Work.XLSX")
    costs = [page.soup.find(value=id).parent.small.text for id in ("harassed", "stole")]
    assert ["with its follow-ups" in cost for cost in costs] == [True, False]
    assert "Tick at least one sensitive" in page.press("Create the draft").text
    one = page.press("Create the draft", {"protect": ["harassed"]})
    assert ("Left out or changed" in one.text, len(collector.store.surveys.all())) == (True, 1)
    promised = one.soup.find(value="shift").parent.small.text
    both = one.press("Update", {"protect": ["harassed", "shift"]})
    before, after = (int(p.soup.select("dd b")[1].text.replace(",", "")) for p in (one, both))
    assert f"adds {after - before:,} respondents" in promised
    built = both.press("Create the draft")
    assert built.soup.select_one('[data-announce="Respondents needed"]').text == f"{after:,}"
    survey = collector.store.surveys.get(built.path.split("/")[-2]).survey
    assert {"harassed", "shift"} <= {question.id for question in survey.questions}


def test_a_sampling_plan_is_typed_in(collector):
    typed = {"sampling.strata": "site", "sampling.size0.0": "1,000", "sampling.size0.1": "500"}
    data = saved(collector, collector.page, typed | {f"sampling.size1.{n}": "" for n in (0, 1)})
    assert data["sampling"] == {
        "strata": "site",
        "population": {"site": {"north": 1000, "south": 500}},
    }


MISTAKES = [
    ({"title": ""}, "title", "a title"),
    ({"q1.text": ""}, "q1.text", "“Question 2”: Type"),
    ({"q1.id": "q1"}, "q1.id", "“Ever cheated?”"),
    ({"q1.show_if.0.when": ""}, "q1.show_if", "Choose among the answers"),
    ({"q3.direct": "on"}, "q3.show_if", "protected question “Ever cheated?”"),
    ({"q1.truth": "7"}, "q1.truth", "between 0 and 1"),
    ({"q0.options": ["junior", "senior", "junior"]}, "q0.options", "each once"),
    ({"q0.options": ["junior", "senior", "prefer_not_to_say"]}, "q0.options", "tick its box"),
    ({"q2.options": ["Never", ""]}, "q2.options", "“How often?”"),
    ({"q2.items": ["", ""]}, "q2.items", "1 to 500 items"),
    ({"score0.at_least": "9"}, "score0.at_least", "“Low mood”"),
    ({"score0.sum_of": ""}, "score0.sum_of", "Tick the questions"),
    ({"group1.id": "year"}, "group1.labels", "its labels"),
    ({"budget": "1", "q1.epsilon": "2"}, "budget", "Choose a level"),
    ({"budget": "99"}, "budget", "from 0.001 to 10"),
    ({"sampling.size0.0": "5"}, "sampling.population", "same total"),
    ({"group0.id": "q1"}, "group0.id", "up to 64 letters"),
    ({"planned": "many"}, "planned", "whole number"),
    ({"sampling.cluster": "q1"}, "sampling.cluster", "neither the strata"),
    ({"language": "Klingonese"}, "language", "such as Spanish"),
]


def test_a_mistake_stands_at_its_field_in_the_forms_own_words(collector):
    for typed, control, words in MISTAKES:
        page = collector.page.press("Save", typed)
        [field], problem = page.soup.select("[autofocus]"), page.soup.select_one("#problem")
        assert (page.status, field["id"], words in problem.text) == (400, control, True), problem
        assert "problem" in field["aria-describedby"]
        assert all(fold.has_attr("open") for fold in field.find_parents("details"))
        assert not re.search(r"\bkey\b|TOML|\bq\d|--|_\w| = ", problem.text)


def test_what_keeps_the_figures_from_being_known_leads_to_its_field(collector):
    link = collector.page.press("Save", {"q1.assume": "7"}).soup.select_one("#plan .notice a")
    assert (link["href"], link.text.startswith("“Ever cheated?”")) == ("#q1.assume", True)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_and_its_copy_have_its_design(collector, name):
    visit, design = collector.signed_in(), load_survey(ROOT / f"examples/{name}.toml").survey.design
    visit(f"/new?example={name}").press("Save as draft", {"id": "one"})
    visit("/surveys/one/settings").press("Copy survey", {"new": "two"})
    visit("/surveys/two/edit").press("Save", {"title": "Again"})
    assert {collector.store.surveys.get(id).survey.design for id in ("one", "two")} == {design}


def test_the_wheel_has_the_examples(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    wanted = {f"collector/examples/{name}.toml" for name in EXAMPLES}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_a_mailing_list_is_shown_as_it_was_read_and_not_kept(collector, tmp_path):
    people = "name;site\n" + "".join(f"Zoë <{n}>;north\n" for n in range(1, 21))
    share = collector.signed_in()("/surveys/study/share")
    page = share.press("Create invitations", {"people": (io.BytesIO(people.encode()), "a.csv")})
    shown = [[cell.text for cell in row("td")] for row in page.soup.select(".listing tbody tr")]
    assert shown == [[f"Zoë <{n}>", "north"] for n in (1, 2, 3, 4, 5, 20)]
    assert not collector.store.surveys.get("study").has_invitations
    assert "no-store" in page.reply.headers["Cache-Control"]
    page.press("Download the links")
    assert not any(b"Zo\xc3\xab" in file.read_bytes() for file in tmp_path.glob("db*"))


def test_stored_coins_are_kept_and_shown_as_such_until_a_level_is_chosen(collector):
    questions = "".join(f'[[questions]]\nid = "q{n}"\ntext = "{n}?"\n' for n in range(5))
    source = f'id = "old"\ntitle = "Old"\n{questions}'
    earlier = replace(parse_survey(f"budget = 10\n{source}"), source=source)
    surveys = collector.store.surveys
    surveys.save(earlier, draft=True)
    page = collector.signed_in()("/surveys/old/edit").press("Save", {"q0.text": "Zero?"})
    assert ("Coins kept" in page.text, page.soup.select("[aria-pressed=true]")) == (True, [])
    assert surveys.get("old").survey.design == earlier.survey.design
    assert "Coins kept" not in page.press("level:standard").press("Save").text
    assert surveys.get("old").survey.epsilon <= 3
