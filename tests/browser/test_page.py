"""What the page shows and accepts: every type of question, in every language, for everyone."""

import json
import re

import pytest
from playwright.sync_api import expect

from client.languages import translations
from tests.browser.support import EVERY_ANSWER, fill, load_coins, posts, says, send, stored
from tests.support import EVERY_TYPE, YES_NO, run

SKIP = "prefer_not_to_say"
NARROW = {"viewport": {"width": 320, "height": 640}}
CONSENT = 'consent = "Taking part is voluntary."'

ODDS = f"""{YES_NO}coins = {{ truth = "2/3", yes = 0.25 }}
[[questions]]
id = "weak"
text = "Weak"
epsilon = 5.5
[[questions]]
id = "long"
text = "Long"
type = "choice"
options = {list(range(32))}
epsilon = 1
[[questions]]
id = "boxes"
text = "Boxes"
type = "checklist"
options = {list(range(10))}
epsilon = 0.5
total_epsilon = 0.8
"""


def test_the_odds_come_from_the_real_coins(page, collector):
    published = collector.publish(ODDS)
    page.goto(published.link)
    expect(page.locator("fieldset")).to_have_count(4)
    page.locator("fieldset summary").evaluate_all("all => all.forEach(e => e.click())")
    cards = page.locator("fieldset .odds")
    expect(cards).to_have_count(4)
    shown = [re.findall(r"([\d.]+) out of 100", text) for text in cards.all_text_contents()]
    assert shown[:2] == [["75", "8.3"], ["99.59", "0.41"]]
    assert shown[2] == [
        f"{float(100 * r):.0f}" for r in published.survey.part("long").mechanism.rates
    ]
    expect(cards.nth(2)).to_contain_text("list of 9 options is recorded. Any list is at most 2.8 ")
    linked = published.survey.part("boxes").mechanism
    assert shown[3] == ["62", "38"]  # e**0.5 to 1, though a box alone is kept less often.
    assert linked.rates[0] < 0.6
    expect(cards.nth(3)).to_contain_text("knows all your other answers")


@pytest.mark.parametrize("byte", [0, 0xC8])
def test_practice_rounds_run_the_real_mechanisms(page, collector, byte):
    wellbeing = collector.publish(EVERY_TYPE)
    pretend = {"cheated": "yes", "drinks": "never", "lonely": "1", "used": "cannabis", "missed": 6}
    noisy = wellbeing.survey.draw(pretend, lambda count: bytes([byte]) * count)
    load_coins(page, byte)
    page.goto(f"{wellbeing.link}?site=north")
    for place, question in enumerate(wellbeing.survey.questions):
        card = page.locator("fieldset").nth(place)
        card.locator("summary").click()
        card.get_by_role("button").first.click()
        recorded = card.locator(".result b").inner_text().lower().replace("study ", "")
        cells = noisy[question.id] if place == 3 else [noisy[question.id]]
        assert recorded == (" · ".join(cells).replace("_", " ") or "nothing")
    coins = ["Use a random answer", "No"] if byte else ["Keep the answer", "Yes (not needed)"]
    assert page.locator("fieldset .step b").all_inner_texts()[:2] == coins


def test_linked_questions_of_every_type_show_their_odds_practise_and_are_counted(page, collector):
    source = EVERY_TYPE.replace("budget = 10", "budget = 3").replace("epsilon = 1.5", "")
    published = collector.publish(source)
    page.goto(f"{published.link}?site=north")
    for place, question in enumerate(published.survey.questions):
        card = page.locator("fieldset").nth(place)
        card.locator("summary").click()
        shown = re.findall(r"([\d.]+) out of 100", card.locator(".odds").inner_text())
        worst = published.survey.channel(question.id).worst_rates
        assert list(map(float, shown)) == pytest.approx([100 * r for r in worst], abs=0.51)
        card.get_by_role("button").first.click()
        *_, verdict, recorded = card.locator(".step b").all_inner_texts()
        assert verdict in ("Keep the answer", "Change the answer")
        if question.type == "yes_no":
            assert (recorded == "Yes") == (verdict == "Keep the answer")
    send(page, EVERY_ANSWER)
    says(page, "Thank")


def test_mistyped_numbers_are_caught_and_other_scripts_are_read(page, collector):
    source = f'{YES_NO}type = "number"\nmin = -5\nmax = 5'
    page.goto(f"{collector.publish(source).link}?preview=1")
    for typed in ["", "abc", "1o", "6", "-5.1", "1,000", "1e0", "0x1", "1.2.3", "1 2", "-", "NaN"]:
        page.get_by_role("textbox").fill(typed)
        page.locator("form .primary").dispatch_event("click")
        assert "Enter a number" in page.locator(".error").inner_text(), typed
    for typed in [" 2.5 ", "2,5", "٢٫٥", "−５", "1.125"]:
        page.get_by_role("textbox").fill(typed)
        page.locator("form .primary").dispatch_event("click")
        page.get_by_role("button", name="Start again").dispatch_event("click")


def test_declining_goes_through_the_coins(page, collector):
    source = EVERY_TYPE.replace('type = "checklist"', 'type = "checklist"\noptional = true')
    wellbeing, sent = collector.publish(source), posts(page)
    declined = {"cheated": SKIP, "used": SKIP, "missed": SKIP}
    load_coins(page, 0xC8)
    page.goto(f"{wellbeing.link}?site=south")
    expect(page.locator("form .last")).to_contain_text("site: south")
    fill(page, EVERY_ANSWER)
    send(page, declined)
    says(page, "was counted")
    noisy = wellbeing.survey.draw(EVERY_ANSWER | declined, lambda count: b"\xc8" * count)
    assert json.loads(sent[0])["answers"] == noisy


def test_problems_with_a_link_are_told_before_any_question(page, collector, axe):
    closed = collector.publish(YES_NO)
    run("survey", "close", closed.survey.id, "--db", collector.db)
    grouped = collector.publish(EVERY_TYPE).link
    for link, message in {
        grouped: "link is incomplete",
        f"{grouped}?site=east": "link is incomplete",
        closed.link: "is closed",
        collector.publish(YES_NO, "opens = 2999-01-01T00:00:00Z").link: "not open yet",
        collector.publish(YES_NO, draft=True).link: "no survey here",
        f"{collector.url}/x/unknown": "no survey here",
    }.items():
        page.goto(link)
        says(page, message)
    assert axe(page) == []


def test_the_whole_survey_works_by_keyboard(page, collector):
    wellbeing, sent = collector.publish(EVERY_TYPE, CONSENT), posts(page)
    load_coins(page, 0)
    page.goto(f"{wellbeing.link}?site=north")

    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)

    expect(page.get_by_text("Taking part is voluntary.")).to_be_visible()
    press("Tab " * 5 + "Enter")
    says(page, "Nothing was sent")
    press("Tab Enter Tab Tab Enter")
    expect(page.locator(".promise > summary")).to_be_focused()
    press("Tab Space Enter")
    expect(page.locator(".summary")).to_be_hidden()
    press("Tab " * 13 + "Enter")
    expect(page.locator(".summary")).to_be_focused()
    press("Tab Enter ArrowDown Tab Tab Space Tab Tab Space Tab Tab Tab Tab 2 0 Tab Tab Tab Enter")
    says(page, "was counted")
    true = {"cheated": "yes", "drinks": "monthly", "lonely": "1", "used": ["cannabis"]}
    assert json.loads(sent[0])["answers"] == true | {"missed": "20"}


@pytest.mark.parametrize(("scheme", "language"), [("light", "ar"), ("dark", "de")])
def test_every_screen_is_accessible_at_320_pixels(device, collector, axe, scheme, language):
    top = f'{CONSENT}\ncompletion_code = "C7Q2"\ncompletion_url = "https://panel.test/"'
    page = device(color_scheme=scheme, **NARROW)
    page.goto(f"{collector.publish(EVERY_TYPE, top).link}?site=north&shared=1&lang={language}")
    expect(page.locator(".note")).to_be_visible()
    assert axe(page) == []
    page.locator(".primary").click()
    page.locator("form .primary").click()
    for closed in ("summary", ".practice button"):
        page.locator(closed).evaluate_all("all => all.forEach(e => e.click())")
    expect(page.locator(".result:visible")).to_have_count(6)
    assert axe(page) == []
    send(page, EVERY_ANSWER)
    says(page, "C7Q2")
    assert axe(page) == []


def test_language_follows_the_browser_or_link_and_switches_in_place(device, collector):
    link = f"{collector.publish(EVERY_TYPE).link}?site=north"
    strings = translations()
    page = device(locale="pt-BR")
    page.goto(link)
    expect(page.locator(".promise h2")).to_have_text(strings["pt"]["promiseLittle"])
    expect(page).to_have_title("Bem-estar dos estudantes")
    page.goto(f"{link}&lang=ar")
    expect(page.locator(".promise h2")).to_have_text(strings["ar"]["promiseLittle"])
    expect(page.locator("html[lang=ar][dir=rtl] h1 [lang=pt]")).to_be_visible()
    yes, no = (page.locator(f"[value={id}]").bounding_box()["x"] for id in ("yes", "no"))
    assert yes > no
    fill(page, EVERY_ANSWER)
    menu = page.get_by_role("combobox")
    expect(menu.locator("option")).to_have_text(["English", "Português", "العربية"])
    menu.select_option("en")
    heading = page.locator("html[lang=en][dir=ltr] .promise h2")
    expect(heading).to_have_text(strings["en"]["promiseLittle"])
    expect(page.locator("input:checked")).to_have_count(5)
    expect(page.get_by_role("textbox")).to_have_value("13.37")
    page.reload()
    expect(heading).to_be_visible()


def test_a_language_without_a_translation_still_sets_the_direction(page, collector):
    source = YES_NO.replace('"Campus life"', '{ en = "Campus life", he = "חיי הקמפוס" }')
    page.goto(f"{collector.publish(source).link}?lang=he")
    expect(page.locator("html[lang=he][dir=rtl] h1")).to_have_text("חיי הקמפוס")
    expect(page.locator("main[lang=en]")).to_contain_text("Flip the coins and send")


def test_direction_follows_the_texts_language_and_not_its_first_letter(page, collector):
    text = '{ ar = "ChatGPT هل استخدمته في الامتحان؟", en = "غش means cheating. Have you?" }'
    source = YES_NO.replace('"Have you ever cheated in an exam?"', text)
    link = collector.publish(source.replace("Campus life", "استبيان!")).link
    for language, direction in (("ar", "rtl"), ("en", "ltr")):
        page.goto(f"{link}?lang={language}")
        expect(page.locator("legend bdi")).to_have_css("direction", direction)
        expect(page.locator("h1 bdi")).to_have_css("direction", "rtl")


def test_markup_stays_text(page, collector):
    text = "</script><!--<img src=x onerror=alert(1)>{n}$&{{7*7}}"
    top = "\n".join(f'{key} = "{text}"' for key in ("description", "consent", "completion_code"))
    source = f"""id = ""
    title = "{text}"
    groups = {{ constructor = ["{text}"] }}
    questions = [{{ id = "append", type = "choice", text = "{text}", options = ["{text}", 2] }}]"""
    published = collector.publish(source, top)
    page.goto(f"{published.link}?constructor={text.replace('&', '%26')}")
    expect(page).to_have_title(text)
    page.get_by_role("button", name="I agree").wait_for()
    assert page.locator("main").inner_text().count(text) == 4
    page.get_by_role("button", name="I agree").click()
    assert page.locator("main").inner_text().count(text) == 4
    send(page, {"append": text})
    says(page, text)
    assert (page.locator("img").count(), published.counted) == (0, 1)


def test_a_panel_gets_its_redirect_with_the_acknowledgement_and_no_id(page, collector, site):
    campus = collector.publish(YES_NO, f'completion_url = "{site.url}/done?cc=SECRET"')
    assert "SECRET" not in page.goto(f"{campus.link}?PROLIFIC_PID=panelist").text()
    with page.expect_request(f"{site.url}/done?cc=SECRET") as leaving:
        send(page)
    assert "referer" not in leaving.value.all_headers()
    page.wait_for_url("**/done?*")
    page.goto(campus.link)
    says(page, "already answered")
    expect(page.get_by_role("link", name="Continue")).to_be_visible()
    assert "panelist" not in json.dumps(stored(page))


def test_an_experiment_draws_one_open_arm_and_does_not_name_it(device, collector):
    arms = [
        collector.publish(YES_NO.replace("cheated in", words), 'experiment = "trial"', id=id)
        for id, words in (("arm-a", "cheated in"), ("arm-b", "copied in"), ("arm-c", "failed"))
    ]
    run("survey", "close", "arm-c", "--db", collector.db)
    for byte, words in ((0, "cheated in"), (0xC8, "copied in")):
        page = device()
        page.add_init_script(
            f"crypto.getRandomValues = (b) => b.fill(history.state ? {0xC8 - byte} : {byte})"
        )
        page.goto(f"{collector.url}/x/trial")
        expect(page.locator("legend")).to_contain_text(words)
        page.evaluate("history.replaceState('A second draw would give the other arm.', '')")
        page.reload()
        expect(page.locator("legend")).to_contain_text(words)
        assert "arm-" not in page.url + page.content()
        send(page)
        says(page, "was counted")
    assert [arm.counted for arm in arms] == [1, 1, 0]
