"""Direct questions, pages, grids, branches and scores, wherever a survey is shown."""

import gzip
import json
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from client import parse_survey
from client.definition import to_definition
from client.languages import interface, translations
from estimator.output.explanation import most_sure
from tests.browser.support import (
    EVERY_FEATURE,
    fill,
    load_coins,
    posts,
    press,
    says,
    send,
    stored,
)
from tests.support import ROOT, YES_NO, fetch

ABOUT = {"shift": "day", "tools": ["saw", "van"], "years": "10", "heard": "1", "paid": "7"}
SPARED = {"harassed": "no", "tired": "0", "tense": "1"}
HARASSED = {"harassed": "yes", "where": "on the road", "tired": "2", "tense": "2"}
BRANCHES = [[ABOUT, SPARED], [ABOUT, HARASSED, {"reported": "yes"}]]
SURVEY = parse_survey(EVERY_FEATURE).survey


def drawn(pages, byte):
    answers = {id: answer for page in pages for id, answer in page.items()}
    return SURVEY.draw(answers, lambda count: bytes([byte]) * count)


def test_requests_storage_and_history_are_alike_on_every_branch(device, collector):
    work, traces = collector.publish(EVERY_FEATURE), []
    for pages, byte in zip(BRANCHES, (0xC8, 0x70), strict=True):
        page, requests, held = device(), [], []
        load_coins(page, byte)
        page.on("request", requests.append)
        page.route("**/reports", lambda route, _, held=held: held.append(route))
        page.goto(work.link)
        for answers in pages:
            assert (stored(page), len(requests)) == ({}, 1)
            send(page, answers)
        says(page, "Sending")
        while not held:
            page.wait_for_timeout(10)
        waiting = stored(page)
        held[0].continue_()
        says(page, "was counted")
        [kept] = waiting.values()
        sent = json.loads(requests[-1].post_data)["answers"]
        assert sent == kept["report"]["answers"] == drawn(pages, byte)
        assert not sent.keys() & SURVEY.items
        shapes = [(r.method, r.url, r.headers, len(r.post_data or "")) for r in requests]
        history = page.evaluate("[history.length, location.href]")
        traces.append((shapes, history, list(waiting), len(json.dumps(waiting)), stored(page)))
    assert traces[0] == traces[1]
    assert work.counted == 2


def test_pages_keep_answers_and_corrected_errors_leave_the_summary(page, collector):
    sent = posts(page)
    load_coins(page, 0)
    page.goto(collector.publish(EVERY_FEATURE).link)
    expect(page.get_by_role("group", name="many years")).to_contain_text("in steps of 5")
    send(page, ABOUT | {"shift": "night", "years": "12"})
    expect(page.locator(".summary li")).to_have_count(2)
    expect(page.locator(".error:visible").last).to_contain_text("in steps of 5")
    fill(page, {"shift": "day"})
    expect(page.locator(".summary li")).to_have_count(1)
    fill(page, {"years": "10"})
    expect(page.locator(".summary")).to_be_hidden()
    boxes = page.locator("[name=tools]")
    order = boxes.evaluate_all("all => all.map((box) => box.value)")
    assert order[:6] != list(SURVEY.question("tools").choices)
    page.locator("form .primary").dblclick()
    expect(page.get_by_text("Page 2 of 3")).to_be_visible()
    expect(page.locator("input:checked:visible")).to_have_count(0)
    expect(page.locator(".summary")).to_be_hidden()
    send(page, HARASSED)
    expect(page.locator(":focus")).to_contain_text("Page 3 of 3")
    fill(page, {"reported": "yes"})
    page.get_by_role("combobox").select_option("am")
    expect(page.locator("main[lang=am] [name=reported][value=yes]")).to_be_checked()
    assert boxes.evaluate_all("all => all.map((box) => box.value)") == order
    press(page, "Back")
    expect(page.get_by_role("button", name="ቀጥል")).to_be_visible()
    send(page, {"harassed": "no"})
    says(page, "was counted")
    answers = json.loads(sent[0])["answers"]
    assert answers == drawn([ABOUT, HARASSED | {"harassed": "no"}], 0)
    assert (answers["tools"], answers["reported"]) == (["van", "saw"], "no")


def test_each_question_says_how_it_is_treated(page, collector):
    page.goto(collector.publish(EVERY_FEATURE).link)
    expect(page.locator(".promise h2")).to_contain_text("your protected answers")
    marks = page.locator("fieldset.card > legend .mark").all_text_contents()
    kinds = ["direct"] * 5 + ["protected", "protected", "scored", "protected"]
    assert [mark.strip() for mark in marks] == [interface("en")[kind] for kind in kinds]
    send(page, ABOUT)
    gate = page.get_by_role("group", name="Have you been harassed")
    gate.locator("summary").click()
    sure = most_sure(SURVEY.answer_odds("harassed"))
    expect(gate).to_contain_text(f"at most {sure} out of 100 sure")


def test_leaving_warns_only_while_there_are_answers_to_lose(page, collector):
    link, warnings = collector.publish(YES_NO).link, []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.goto(link)
    page.locator("h1").click()
    page.reload()
    assert warnings == []
    fill(page)
    page.reload()
    send(page)
    says(page, "was counted")
    page.reload()
    assert warnings == ["beforeunload"]


def test_markdown_gives_only_links_emphasis_and_lists(page, collector):
    text = "*a* **b *c* d** 2 * 3\n- [e](https://e.test/f_(g))\n- <b>h</b>\n\n3. [i](javascript:j)"
    page.goto(collector.publish(YES_NO, f"description = {json.dumps(text)}").link)
    assert page.locator(".prose").inner_html() == (
        "<p><em>a</em> <strong>b <em>c</em> d</strong> 2 * 3</p><ul><li>"
        '<a href="https://e.test/f_(g)" target="_blank" rel="noreferrer">e</a></li>'
        '<li>&lt;b&gt;h&lt;/b&gt;</li></ul><ol start="3"><li>[i](javascript:j)</li></ol>'
    )


def test_a_survey_brings_its_strings_their_direction_and_its_groups_labels(page, collector):
    top = """language = "pa"
    strings.pa = { yes = "ہاں", send = "گھلو" }
    groups.site = ["north"]
    group_text.site = { name = "تھاں", labels = { north = "اتر" } }"""
    page.goto(f"{collector.publish(YES_NO, top).link}?site=north")
    expect(page.locator("html[lang=pa][dir=rtl] form .primary")).to_have_text("گھلو")
    expect(page.locator(".chip")).to_have_text("تھاں: اتر")
    page.get_by_role("radio", name="ہاں").check()
    press(page, "گھلو")
    says(page, "was counted")


@pytest.mark.parametrize(
    ("language", "scheme", "width"), [("en", "light", 320), ("ar", "dark", 1000)]
)
def test_every_page_is_accessible(device, collector, axe, language, scheme, width):
    page = device(color_scheme=scheme, viewport={"width": width, "height": 700})
    page.goto(f"{collector.publish(EVERY_FEATURE).link}?lang={language}")
    row = page.get_by_role("group", name="How often").get_by_role("group", name="paid on time")
    expect(row.get_by_role("radio", name="7: Always")).to_be_visible()
    expect(page.locator(".heads").first).to_be_visible(visible=width > 320)
    for answers in BRANCHES[1]:
        page.locator("form .primary").click()
        page.locator("fieldset summary:visible").evaluate_all("a => a.forEach(e => e.click())")
        assert axe(page) == []
        send(page, answers)


def test_the_page_is_under_32_kb_with_every_feature_in_every_language(collector):
    integrity = (ROOT / "examples/integrity.toml").read_text(encoding="utf-8")
    for source in f"shared_device = true\n{EVERY_FEATURE}", integrity:
        link = collector.publish(source).link
        for tag in translations():
            body = fetch(f"{link}?lang={tag}", headers={"Accept-Encoding": "gzip"})[2]
            assert b"function drawResponse(survey,answers" in gzip.decompress(body)
            assert len(body) < 32_000


def test_a_tablet_starts_each_person_on_an_empty_first_page(page, collector):
    work = collector.publish(EVERY_FEATURE, "shared_device = true")
    page.goto(f"{work.link}?shared=1")
    send(page, ABOUT)
    fill(page, HARASSED)
    press(page, "Clear the answers")
    for pages in BRANCHES:
        expect(page.get_by_text("Page 1 of 3")).to_be_visible()
        expect(page.locator("input:checked")).to_have_count(0)
        for answers in pages:
            send(page, answers)
        press(page, "Next person")
    expect(page.get_by_text("waiting to be sent: 0")).to_be_visible()
    assert work.counted == 2


def test_the_pin_covers_what_is_direct_and_how_it_is_worded_and_marked(page, collector, site):
    work = collector.publish(EVERY_FEATURE)
    link, served = site.show(collector.tag(work)), {}
    cors = {"Access-Control-Allow-Origin": "*"}
    page.route("**/api/v1/surveys/*", lambda route: route.fulfill(json=served, headers=cors))

    def visit(right, wrong):
        assert right in EVERY_FEATURE
        served.update(to_definition(parse_survey(EVERY_FEATURE.replace(right, wrong)).survey))
        page.goto(link)

    for change in [
        ('harassed at work?"', 'harassed at work?"\ndirect = true'),
        ("Which shift do you work?", "Have you stolen by day or by night?"),
        ('7 = "Always"', '7 = "I stole"'),
        ("How often is each of these true?", "How often did you steal when this was true?"),
        ("as you give them", "only after the coins"),
        ("[strings.am]", '[strings.en]\ndirect = "Protected by the coins"\n[strings.am]'),
        ("at_least = 3", "at_least = 2"),
    ]:
        visit(*change)
        says(page, "cannot be shown")
    visit("harassed at work?", "harassed while at work?")
    for answers in BRANCHES[1]:
        send(page, answers)
    says(page, "was counted")


def test_a_hosts_form_shows_protected_follow_ups_to_all(page, site, tmp_path):
    tag = site.add_package("prototype-js-core/prototype.js")
    tag += site.add_form_script(EVERY_FEATURE, tmp_path)
    load_coins(page, 0xC8)
    page.goto(site.show(f'<form method="post" action="/next">{tag}<button>Done</button></form>'))
    expect(page.get_by_text("This site may keep results")).to_be_visible()
    expect(page.get_by_text("finish after midnight")).to_be_hidden()
    send(page, {"shift": "day"})
    fill(page, ABOUT)
    press(page, "Done")
    expect(page.get_by_text("Please finish this part first")).to_be_visible()
    press(page, "Next")
    follow_up = page.get_by_role("group", name="Where did it happen")
    expect(follow_up).to_contain_text("Everyone is shown this question")
    send(page, SPARED | {"where": "office"})
    page.get_by_role("radio", name="Does not apply").check()
    press(page, "Done")
    page.wait_for_url("**/next")
    noisy = drawn(BRANCHES[0], 0xC8) | {"twocoin_design": SURVEY.design}
    posted = {k: json.loads(v) if v[0] == "[" else v for k, v in parse_qsl(site.posted[0])}
    assert posted == noisy


def test_the_function_gives_direct_answers_and_scores_but_no_item(page, site, tmp_path):
    site.add_form_script(EVERY_FEATURE, tmp_path)
    page.goto(site.show('<div></div><script src="/work.js"></script>'))
    page.evaluate("() => { window.asked = twocoin.ask('work', document.querySelector('div')); }")
    for answers in BRANCHES[1]:
        send(page, answers)
    fields = page.evaluate("window.asked")
    assert list(fields) == [*(question.id for question in SURVEY.reported), "twocoin_design"]
    assert (fields["late"], fields["tools"]) == ("not_asked", '["van","saw"]')
