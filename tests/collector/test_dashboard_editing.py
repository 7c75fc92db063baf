"""What is saved in the dashboard is what was meant, once, and with no surprise."""

import random
import tomllib
from fractions import Fraction

import pytest

from client import parse_survey
from collector.web.dashboard.frame import COOKIE
from collector.web.server import first_sign_in
from tests.researcher import Collector
from tests.support import YES_NO, report, rows

SPANISH = {"Daily": "A diario", "Monthly": "Cada mes", "Never": "Nunca"}
OFTEN = """id = "often"
title = "Habits"

[[questions]]
id = "drink"
type = "choice"
text = "How often?"
options = ["Daily", "Monthly", "Never"]
assume = [0.1, 0.3, 0.6]

[[questions]]
id = "mood"
type = "scale"
text = "How are you?"
min = 1
max = 3
"""


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "db", YES_NO)
    collector.store.surveys.save(parse_survey(OFTEN), draft=True)
    return collector


@pytest.fixture
def visit(collector):
    return collector.signed_in()


@pytest.fixture
def translated(visit):
    page = visit("/surveys/often/edit").press("Translate", {"new_language": "Spanish"})
    page = page.press("Save", {"title": "Hábitos", "q0.options": list(SPANISH.values())})
    assert page.value("title") == "Hábitos"
    return page.press("English")


def survey(collector, id="often"):
    return collector.store.surveys.get(id).survey


def options(collector, place=0):
    return [(option.id, option.text) for option in survey(collector).questions[place].options]


def bilingual(*ids):
    return [(id, {"en": id, "es": SPANISH[id]}) for id in ids]


def send(collector, asked):
    body = report(asked) | {"answers": {"drink": "Monthly", "mood": "1"}}
    return collector.app.test_client().post("/api/v1/surveys/often/reports", json=body).status_code


def test_ids_translations_and_shares_follow_retyped_options(collector, translated):
    page, chance = translated, random.Random(1)
    for order in (chance.sample(list(SPANISH), 3) for _ in range(4)):
        page = page.press("Save", {"q0.options": order})
        assert options(collector) == bilingual(*order)
        shares = tomllib.loads(collector.source("often"))["questions"][0]["assume"]
        assert dict(zip(order, shares, strict=True)) == {"Daily": 0.1, "Monthly": 0.3, "Never": 0.6}


def test_a_new_option_among_retyped_ones_inherits_nothing(collector, translated):
    translated.press("Save", {"q0.options": ["Hourly", "Daily", "monthly"], "q0.assume": ""})
    monthly = ("monthly", {"en": "monthly", "es": "Cada mes"})
    assert options(collector) == [("Hourly", "Hourly"), *bilingual("Daily"), monthly]


def test_a_reworded_option_keeps_its_translation_with_a_reminder(collector, translated):
    page = translated.press("Save", {"q0.options": ["Every day", "Monthly", "Never"]})
    assert options(collector)[0] == ("Every day", {"en": "Every day", "es": "A diario"})
    assert "check that they still fit" in page.text


def test_an_option_is_moved_by_its_buttons(collector, translated):
    page = translated.press("Move up question 1, option 1").press("Move down question 1, option 1")
    typed = {"q0.options": ["", "Daily", "Never"], "q0.assume": ""}
    page.press("Move up question 1, option 3", typed).press("Save")
    assert options(collector) == bilingual("Never", "Daily")


def test_those_who_are_answering_count_after_a_typo_or_a_move(collector, visit):
    asked = collector.store.surveys.open("often").survey
    page = visit("/surveys/often/edit").press("Save", {"q0.options": ["Daily", "monthly", "Never"]})
    assert (survey(collector).design, options(collector)[1][1]) == (asked.design, "monthly")
    page.press("Move up question 1, option 3").press("Move up question 2").press("Save")
    assert survey(collector).questions[1].cells == ("Daily", "Never", "Monthly")
    assert send(collector, asked) == 201


def test_a_change_that_shuts_them_out_is_confirmed_first(collector, visit):
    asked = collector.store.surveys.open("often").survey
    page = visit("/surveys/often/edit").press("Save", {"q0.epsilon": "1"})
    assert ("cannot be counted" in page.text, survey(collector)) == (True, asked)
    page.press("Confirm and save")
    assert send(collector, asked) == 409


def test_after_responses_a_typo_is_saved_a_rewording_confirmed_and_a_new_meaning_refused(
    collector, visit
):
    send(collector, collector.store.surveys.open("often").survey)
    page = visit("/surveys/often/edit")
    for typed, words in (
        (["Monthly", "Daily", "Never"], "not swapped"),
        (["Daily", "Monthly", "Hourly"], "“Never”, so it cannot become “Hourly”"),
        (["Daily", "Monthly", ""], "Undo this change"),
    ):
        refused = page.press("Save", {"q0.options": typed})
        problem = refused.soup.select_one("#problem").text
        assert (refused.status, words in problem, "drink" in problem) == (409, True, False)
        assert refused.press("Undo").value("source") == OFTEN
    page = page.press("Save", {"q0.options": ["Daily", "Monthly", "never"]})
    assert options(collector)[2] == ("Never", "never")
    page = page.press("Save", {"q1.text": "Are you in debt?"})
    assert "“How are you?” would become “Are you in debt?”" in page.text
    assert collector.source("often") != page.value("source")
    assert "Saved." in page.press("Confirm and save").text


def test_a_scales_labels_keep_its_numbers_and_their_translations(collector, visit):
    page = visit("/surveys/often/edit").press("Save", {"q1.label.1": "Bad", "q1.label.3": "Good"})
    assert survey(collector).design == parse_survey(OFTEN).survey.design
    page = page.press("Translate", {"new_language": "es"}).press("Save", {"q1.label.1": "Mal"})
    page = page.press("English")
    page = page.press("Save", {"q1.label.1": "Good", "q1.label.3": "Bad", "q1.max": "2,5"})
    assert "A scale runs in whole numbers" in page.text
    page = page.press("Save", {"q1.max": "4"})
    bad = {"en": "3: Bad", "es": "3: Mal"}
    assert options(collector, 1) == [("1", "1: Good"), ("2", "2"), ("3", bad), ("4", "4")]
    page.press("Save", {"q1.label.1": "", "q1.label.3": "", "q1.max": "3"})
    assert tomllib.loads(collector.source("often")) == tomllib.loads(OFTEN)


def test_the_main_language_moves_the_wording_that_was_filed_wrongly(collector, translated):
    page = translated.press("Save", {"language": "German"})
    assert (page.value("title"), page.value("q0.options")) == ("Habits", "Daily")
    assert survey(collector).languages == ["de", "es"]
    assert survey(collector).title == {"de": "Habits", "es": "Hábitos"}


def test_what_people_type_is_understood(collector, visit):
    typed = {"budget": "2,5", "planned": "1,000", "min_group": "10", "prevalence": "7,5 %"}
    page = visit("/surveys/often/edit")
    page.press("Save", typed | {"group0.id": "Year of study", "group0.labels": "1\r\n2"})
    settings = collector.store.surveys.get("often").settings
    assert (settings.budget, settings.planned, settings.min_group) == (2.5, 1000, 10)
    assert (settings.prevalence, list(survey(collector).groups)) == (0.075, ["year_of_study"])
    assert "It counts as no" in visit("/new").text


def test_the_expected_share_and_margin_last_and_hold_everywhere(collector, visit, tmp_path):
    def needed(page):
        return page.soup.select_one('[data-announce="Respondents needed"]').text.replace(",", "")

    aim = {"prevalence": "10", "margin": "2"}
    chosen = visit("/surveys/campus/edit").press("level:low", aim)
    chosen.press("Save").press("Confirm and save")
    page = visit("/surveys/campus/edit")
    assert ({key: page.value(key) for key in aim}, needed(page)) == (aim, needed(chosen))
    (tmp_path / "s.toml").write_text(source := collector.source("campus"))
    checked = collector.api().post("/api/v1/check", data=source).json["rows"]
    assert rows("tune", tmp_path / "s.toml")[0]["n"] == checked[0]["n"] == int(needed(page))
    assert "a margin from 0.1 to 50" in page.press("Save", {"margin": "80"}).text


def test_every_title_gets_a_free_id_and_a_double_click_one_survey(collector, visit):
    collector.store.surveys.delete("campus")
    for title in ("Опрос", "استبيان", "Often", "Campus", "A b c d one", "A b c d two"):
        page, typed = visit("/new"), {"title": title, "q0.text": "?"}
        first, second = (page.press("Save as draft", typed) for _ in range(2))
        assert (first.status, second.status, first.path) == (200, 200, second.path)
    ids = {stored.survey.id for stored in collector.store.surveys.all()}
    assert ids == {"often", "opros", "stbyn", "often-2", "campus-2", "a-b-c-d", "a-b-c-d-2"}
    assert [first.press("Save", {"title": "New"}).status for _ in range(2)] == [200, 200]


def test_a_form_makes_one_token_however_often_it_is_sent(collector, visit):
    tokens, page = collector.store.tokens, visit("/tokens")
    first, again = (page.press("Create token", {"name": "Script"}) for _ in range(2))
    assert (first.value("secret"), len(tokens.all())) == (again.value("secret"), 2)
    tokens.revoke(first.value("secret"))
    assert (page.press("Create token", {"name": "Script"}).status, len(tokens.all())) == (409, 1)
    assert tokens.check(again.press("Create token", {"name": "Script"}).value("secret"))


def test_a_schedule_keeps_its_zone(collector, visit):
    typed = {"opens": "2099-01-10T09:00", "zone": "America/New_York"}
    visit("/surveys/often/settings").press("Save schedule", typed)
    page = visit("/surveys/often/settings")
    assert {name: page.value(name) for name in typed} == typed
    page = page.press("Save schedule", {"closes": "2099-07-10T09:00"})
    assert "10 Jan 2099, 09:00 UTC-05:00 (America/New York)" in page.text
    assert "10 Jul 2099, 09:00 UTC-04:00 (America/New York)" in page.text
    collector.api().put("/api/v1/surveys/often/schedule", json={"opens": "2099-01-10T15:00:30Z"})
    source = collector.source("often")
    assert visit("/surveys/often/settings").press("Save schedule").value("opens")[-5:] == "10:00"
    assert collector.source("often") == source


def test_every_button_of_the_settings_keeps_a_typed_schedule(collector, visit):
    stale = visit("/surveys/often/settings")
    stale.press("Save series", {"series": "habits", "closes": "2099-07-10T09:00"})
    stale.press("Open survey", {"opens": "2099-01-10T09:00"})
    stored = collector.store.surveys.get("often")
    assert (stored.status, stored.settings.series) == ("scheduled", "habits")
    assert (stored.settings.opens.month, stored.settings.closes.month) == (1, 7)


def test_a_closing_time_in_the_past_is_confirmed_first(collector, visit):
    source = f"closes = 2020-01-01T00:00:00Z\n{YES_NO}"
    for page in (
        visit("/surveys/campus/edit").press("Edit as file").press("Save", {"source": source}),
        visit("/surveys/campus/settings").press("Save schedule", {"closes": "2020-01-01T00:00"}),
    ):
        assert "this closes the survey now" in page.text
        assert collector.store.surveys.get("campus").status == "open"
    assert "so the survey is closed" in page.press("Confirm and save").text
    assert collector.store.surveys.get("campus").status == "closed"


def test_a_charge_is_confirmed_first_and_an_overdraft_shows_before_that(collector, visit):
    ledger = collector.store.ledger
    for name, epsilon in (("small", 1), ("staff", 2), ("students", 2)):
        ledger.set(name, Fraction(epsilon))
    page = visit("/surveys/campus/edit").press("Save", {"charge_to": "small"})
    assert (page.status, "overdraft" in page.text, "Confirm" in page.text) == (409, True, False)
    page = page.press("Save", {"charge_to": "staff"})
    page = page.press("Confirm and save", {"charge_to": "students"})
    assert "epsilon 1.3863 to the budget “students”" in page.text
    assert not any(budget.charges for budget in ledger.all())
    assert all("Saved." in page.press("Confirm and save").text for _ in range(2))
    assert [len(budget.charges) for budget in ledger.all()] == [0, 0, 1]


@pytest.mark.parametrize("size", [1, 6])
def test_a_token_for_one_survey_cannot_change_the_smallest_group(collector, size):
    source = f"min_group = {size}\n{YES_NO}"
    page = collector.signed_in(editor=True, survey="campus")("/surveys/campus/edit")
    assert page.soup.select_one("#min_group[disabled]")
    assert page.press("Edit as file").press("Save", {"source": source}).status == 403
    for scope, status in (
        ({"editor": True, "survey": "campus"}, 403),
        ({"analyst": True}, 403),
        ({}, 200),
    ):
        reply = collector.api(**scope).put("/api/v1/surveys/campus/file", data=source)
        assert reply.status_code == status


def test_a_double_click_on_the_first_sign_in_loses_no_token(tmp_path):
    collector = Collector(tmp_path / "empty")
    visit = collector.visitor()
    page = visit(first_sign_in(collector.store, "").removeprefix("/dashboard"))
    cookie = page.client.get_cookie(COOKIE, path="/dashboard").value
    first = page.press("Sign in")
    page.client.set_cookie(COOKIE, cookie, path="/dashboard")  # The first reply was never read.
    assert page.press("Sign in").value("secret") == first.value("secret")
    assert len(collector.store.tokens.all()) == 1
