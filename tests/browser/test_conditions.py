"""Several conditions, early exits, special options and a control arm, wherever they are shown."""

import json
import secrets
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from client import parse_survey
from tests.browser.support import fill, load_coins, posts, press, says, send, stored
from tests.support import ROOT

ROUTED = (ROOT / "tests/routed.toml").read_text(encoding="utf-8")
CONTROL = (ROOT / "examples/validation-direct.toml").read_text(encoding="utf-8")
PAGES = [
    {"consents": "yes", "age": "30"},
    {"role": "staff", "tense": "Always", "calm": "dk", "tools": ["none"]},
    {"padded": "yes", "caught": "no", "marked": "no", "used": ["neither"], "flat": "4"}
    | {"hopeful": "9"},
]
DRAWN = parse_survey(ROUTED).survey.draw(
    {id: answer for page in PAGES for id, answer in page.items()}, lambda count: b"\x70" * count
)


@pytest.mark.parametrize("embedded", [False, True])
def test_every_key_gives_the_same_response_as_python(page, collector, site, axe, embedded):
    published, sent = collector.publish(ROUTED), posts(page)
    load_coins(page, 0x70)
    page.goto(site.show(collector.tag(published)) if embedded else published.link)
    send(page, PAGES[0])
    expect(page.locator("[name=role]").last).to_have_value("other")
    fill(page, {"role": "student", "tools": ["mail", "chat"]})
    expect(page.get_by_text("Do you teach?")).to_be_visible()
    fill(page, PAGES[1])
    expect(page.get_by_text("Do you teach?")).to_be_hidden()
    expect(page.locator("[name=tools]:checked")).to_have_value("none")
    send(page, PAGES[1])
    fill(page, {"used": ["neither", "pills"]})
    expect(page.locator("[name=used]:checked")).to_have_value("pills")
    assert axe(page) == []
    send(page, PAGES[2])
    says(page, "was counted")
    assert json.loads(sent[0])["answers"] == DRAWN


@pytest.mark.parametrize("query", ["", "?shared=1"])
def test_whoever_is_not_eligible_sends_and_keeps_nothing(page, collector, query):
    published, sent = collector.publish(ROUTED, "shared_device = true"), posts(page)
    page.goto(published.link + query)
    for answers in ({"consents": "no"}, {"consents": "yes", "age": "17"}):
        send(page, answers)
        says(page, "not meant for you")
        press(page, "Start again")
    expect(page.get_by_text("Page 1 of 3")).to_be_visible()
    assert (sent, [key for key in stored(page) if key != "cache twocoin"]) == ([], [])


def test_a_hosts_form_gets_every_key_or_blanks_after_an_early_exit(page, site, tmp_path):
    tag = site.add_form_script(ROUTED, tmp_path)
    link = site.show(f'<form method="post" action="/next">{tag}<button>Done</button></form>')
    load_coins(page, 0x70)
    for pages, ending in (([{"consents": "no"}], "not meant for you"), (PAGES, "is ready")):
        page.goto(link)
        for answers in pages:
            send(page, answers)
        says(page, ending)
        press(page, "Done")
        page.wait_for_url("**/next")
    blank, full = (dict(parse_qsl(body)) for body in site.posted)
    del full["twocoin_design"]
    assert blank == {}
    assert {k: json.loads(v) if v[0] == "[" else v for k, v in full.items()} == DRAWN


def test_a_control_arm_never_mentions_coins(page, collector, axe):
    control = collector.publish(CONTROL.replace("validation", secrets.token_hex(4)))
    page.goto(control.link)
    expect(page.locator(".promise h2")).to_have_text("Your answers are recorded as you give them.")
    assert axe(page) == []
    seen = page.locator("main").text_content()
    for section in control.survey.sections:
        send(page, {id: control.survey.question(id).cells[0] for id in section.questions})
    says(page, "was counted")
    seen += page.locator("main").text_content()
    assert not any(word in seen.lower() for word in ("coin", "can be sure", "random"))
    assert control.counted == 1
