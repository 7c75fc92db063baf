"""The top of the page: short, drawn from the real coins, and honest about the worst case."""

import json
import re
import secrets

import numpy as np
import pytest
from playwright.sync_api import expect

from client import parse_survey
from client.languages import interface
from estimator.output.explanation import most_sure
from tests.browser.support import EVERY_FEATURE, fill, press, says, send
from tests.support import ROOT, YES_NO, run

PHONE = {"viewport": {"width": 390, "height": 700}}
ENGLISH = interface("en")
CAMPUS = (ROOT / "examples/campus.toml").read_text(encoding="utf-8")
DIRECT = '[[questions]]\nid = "staff"\ntext = "Are you on the staff?"\ndirect = true\n'


def more(*ids, keys=""):
    return "".join(f'[[questions]]\nid = "{id}"\ntext = "?"\n{keys}\n' for id in ids)


@pytest.mark.parametrize("language", ["en", "de"])
def test_the_first_of_three_questions_is_on_a_phones_first_screen(device, collector, language):
    page = device(**PHONE)
    standard = re.sub("coins = .*", "", CAMPUS)
    for source in (standard, CAMPUS):
        page.goto(f"{collector.publish(source).link}?lang={language}")
        assert page.locator("fieldset legend").first.bounding_box()["y"] < 600
        assert len(page.locator(".promise").inner_text().split()) <= 60


@pytest.mark.parametrize(
    ("epsilon", "heading"),
    [(0.5, "Nobody, not even"), (1, "Nobody, not even"), (2, "only partly"), (3.3, "hides little")],
)
def test_the_worst_case_is_one_tap_away_or_on_show_where_it_is_weak(
    page, collector, epsilon, heading
):
    keys = f"epsilon = {epsilon}"
    published = collector.publish(f"{YES_NO}{keys}\n{more(*'ab', keys=keys)}", 'consent = "Agree?"')
    figure = f"{most_sure(published.survey.odds)} out of 100"
    page.goto(published.link)
    expect(page.locator(".promise h2")).to_contain_text(heading)
    text = page.locator("main").inner_text()
    assert (figure in text, "proves nothing" in text) == (epsilon > 1, epsilon <= 1)
    assert text.index("flips coins") < text.index("without your name") < text.index("Agree?")
    page.get_by_text("More details").click()
    expect(page.locator(".spread b")).to_have_text(figure)
    expect(page.get_by_text(ENGLISH["notKept"])).to_be_visible()


def test_the_page_says_that_a_yes_is_swapped_too_unless_the_survey_words_that_itself(
    page, collector
):
    for source, sentence in [
        (YES_NO, "swapping some Yeses and Nos"),
        (f"{YES_NO}\n{DIRECT}", "swapping some protected Yeses and Nos"),
        (f'{YES_NO}type = "choice"\noptions = ["a", "b", "c"]', "swap some answers"),
        (f'{YES_NO}\n[strings.en]\nhow = "Chance hides you."', "Chance hides you."),
    ]:
        page.goto(collector.publish(source).link)
        expect(page.locator(".promise")).to_contain_text(sentence)


PICTURES = {
    "two coins": (f"{YES_NO}coins = {{ truth = 0.6, yes = 0.5 }}", "answering No"),
    "rare swaps": (f"{YES_NO}epsilon = 6", "answering No"),
    "unequal coins": (f"{YES_NO}epsilon = 0.3\n{more('a', keys='epsilon = 2')}", "answering No"),
    "linked coins": (YES_NO + more(*"abcdefghi"), "answering No"),
    "choice": (f'{YES_NO}type = "choice"\noptions = ["a", "b", "c", "d"]', "an option"),
    "subset": (f'{YES_NO}type = "choice"\noptions = {[*range(20)]}\nepsilon = 1', "an option"),
    "checklist": (f'{YES_NO}type = "checklist"\noptions = {[*"abcdefgh"]}', "an option"),
    "linked dice": (
        f'budget = 2{YES_NO}type = "scale"\nmin = 1\nmax = 5\n'
        + more(*"abc", keys='type = "scale"\nmin = 1\nmax = 5'),
        "an option",
    ),
    "number": (f'{YES_NO}type = "number"\nmin = 0\nmax = 30', "lowest number"),
    "score": (
        f'{YES_NO}{more("a")}[[scores]]\nid = "s"\nany_of = ["cheated", "a"]',
        "lowest score",
    ),
}


def test_the_picture_shows_how_often_an_answer_that_was_not_given_is_recorded(page, collector):
    for name, (source, subject) in PICTURES.items():
        published = collector.publish(source)
        survey = published.survey
        rate = min(float(survey.channel(question.id).rates[1]) for question in survey.questions)
        page.goto(published.link)
        caption = page.locator("figcaption").inner_text()
        total, n = map(int, re.findall(r"\d+", caption))
        assert subject in caption, name
        assert 0.8 * rate <= n / total <= rate + 1e-6, name
        drawn, swapped = (page.locator(f".people {kind}").count() for kind in ("i", ".swapped"))
        assert swapped == n * drawn // total, name
        if name == "two coins":
            assert (total, n) == (10, 2)


def test_the_rate_in_the_picture_of_linked_coins_is_the_one_that_people_meet():
    """The page's figure is held to `rates` above. Five standard errors: it fails by chance 6e-7."""
    survey, people = parse_survey(PICTURES["linked coins"][0]).survey, 40_000
    rng = np.random.default_rng(0)
    truths = {q.id: rng.random(people) < 0.8 for q in survey.questions} | {"a": np.zeros(people)}
    recorded = survey.randomize(truths, rng.bytes)[:, survey.columns["a"]].mean()
    assert recorded == pytest.approx(float(survey.channel("a").rates[1]), abs=0.0125)


def test_the_page_says_where_most_people_would_be_unique_by_their_direct_answers(page, collector):
    for source, top, unique in [
        (YES_NO + DIRECT, "", False),
        (EVERY_FEATURE, "planned = 300", True),
        (EVERY_FEATURE, "planned = 1000000", False),
    ]:
        page.goto(collector.publish(source, top).link)
        text = page.locator(".promise").inner_text()
        assert (ENGLISH["identifying"] in text, "without your name" in text) == (unique, not unique)
        assert len(text.split()) <= 60


def test_a_surveys_strings_reword_the_marks_and_figures_but_cannot_remove_them(page, collector):
    def shown(**strings):
        table = ", ".join(f"{key} = {json.dumps(text)}" for key, text in strings.items())
        source = f"{YES_NO}epsilon = 4\n{DIRECT}"
        page.goto(collector.publish(source, f"strings.en = {{ {table} }}").link)
        expect(page.locator("fieldset")).to_have_count(2)
        found = page.locator("legend .mark, figcaption, .worst").all_inner_texts()
        return [text.strip() for text in found]

    usual = shown(yes="Aye")
    assert usual[2:] == [ENGLISH["protected"], ENGLISH["direct"]]
    assert shown(direct="Open", pictureYes="{n} in {total}")[1:] == ["17 in 1000", usual[2], "Open"]
    assert shown(direct="\u200b\u3164", protected="-", worstMixed="\u202e{n}") == usual
    assert shown(direct="Protected by the coins.") == shown(direct="a", protected="A") == usual


def test_the_promise_follows_the_waves_that_this_device_has_answered(device, collector):
    series, heading = f'series = "{secrets.token_hex(4)}"', ".promise h2"
    first = collector.publish(YES_NO + DIRECT)
    later = [collector.publish(YES_NO + DIRECT, series) for _ in range(3)]
    regular, newcomer = device(), device()
    regular.goto(first.link)
    send(regular, {"cheated": "yes", "staff": "no"})
    says(regular, "was counted")
    collector.publish(YES_NO + DIRECT, series, id=first.survey.id)
    for count, wave in enumerate(later, 2):
        regular.goto(wave.link)
        expect(regular.locator(heading)).to_contain_text("Nobody" if count == 2 else "only partly")
        sure = most_sure(wave.survey.odds**count)
        expect(regular.locator(".spread b")).to_have_text(f"{sure} out of 100")
        expect(regular.get_by_text("earlier rounds")).to_be_visible(visible=count > 2)
        send(regular, {"cheated": "yes", "staff": "no"})
        says(regular, "was counted")
        if count == 2:  # Its export may outlive it.
            run("survey", "delete", wave.survey.id, "--yes", "--db", collector.db)
    newcomer.goto(later[-1].link)
    expect(newcomer.locator(".spread b")).to_have_text("80 out of 100")
    regular.goto(collector.publish(YES_NO, series).link)
    expect(regular.locator(".spread b")).to_have_text("80 out of 100")


def test_in_a_hosts_form_every_wave_can_be_linked(page, site, tmp_path):
    for wave, sure in (("one", 80), ("two", 95)):
        source = 'series = "climate"' + YES_NO.replace("campus", wave)
        page.goto(site.show(f"<form>{site.add_form_script(source, tmp_path)}</form>"))
        expect(page.locator(".spread b")).to_have_text(f"{sure} out of 100")
        fill(page)
        press(page, "Flip the coins and save")
        says(page, "is ready")


def test_a_scores_odds_and_practice_speak_of_the_score(page, collector):
    page.goto(f"{collector.publish(EVERY_FEATURE).link}?preview=1")
    card = page.locator("fieldset.grid").last
    card.locator("summary").dispatch_event("click")
    expect(card.locator("button")).to_have_text(["Pretend: High score", "Pretend: Low score"])
    assert not re.search(r"\byes\b", card.text_content(), re.IGNORECASE)
