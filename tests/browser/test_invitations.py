"""Invitations on family computers, through mail rewriters, and with an experiment's link."""

import json
import secrets

from playwright.sync_api import expect

from tests.browser.support import fill, load_coins, posts, press, says, send, stored
from tests.support import YES_NO, run


def test_a_family_computer_asks_each_invited_person_once(page, collector, axe):
    campus, sent = collector.publish(YES_NO, 'completion_code = "C7Q2"'), posts(page)
    first, second = collector.invite(campus.survey.id, 2)
    page.goto(first)
    send(page)
    says(page, "was counted")
    page.goto(second)
    says(page, "Someone has already answered on this device")
    assert "C7Q2" not in page.locator("main").inner_text()
    assert axe(page) == []
    press(page, "That was me")
    says(page, "This device has already answered")
    page.reload()
    press(page, "I am someone else")
    send(page)
    says(page, "was counted")
    for link in (first, second):
        page.goto(link)
        says(page, "This device has already answered")
        expect(page.get_by_role("button")).to_have_count(0)
        assert link[-32:-24] not in json.dumps(stored(page))
    assert [json.loads(body)["invitation"] for body in sent] == [first[-32:], second[-32:]]
    assert "answers" not in json.dumps(stored(page))
    assert campus.counted == 2


def test_a_waiting_response_is_not_sent_as_someone_elses(page, collector):
    campus, sent = collector.publish(YES_NO), posts(page)
    other, replacement = collector.invite(campus.survey.id, 2)
    invalid = f"{campus.link}#invitation={'0' * 32}"
    load_coins(page, 0)
    page.goto(invalid)
    send(page, {"cheated": "yes"})
    says(page, "used or not valid")
    page.goto(other)
    says(page, "response is waiting on this device")
    assert len(sent) == 1
    press(page, "I am someone else")
    send(page, {"cheated": "no"})
    says(page, "was counted")
    page.goto(replacement)
    press(page, "That was me")
    says(page, "was counted")
    page.goto(invalid)
    says(page, "This device has already answered")
    reports = [json.loads(body) for body in sent]
    assert [report["answers"]["cheated"] for report in reports] == ["yes", "no", "yes"]
    assert (reports[0]["id"], campus.counted) == (reports[2]["id"], 2)


def test_two_invitations_in_two_tabs_draw_twice_only_for_two_people(page, collector):
    campus, tabs = collector.publish(YES_NO), [page, page.context.new_page()]
    for tab, link in zip(tabs, collector.invite(campus.survey.id, 2), strict=True):
        tab.goto(link)
        fill(tab)
    send(tabs[0])
    says(tabs[0], "was counted")
    send(tabs[1])
    says(tabs[1], "Someone has already answered")
    assert campus.counted == 1
    press(tabs[1], "I am someone else")
    says(tabs[1], "was counted")
    assert campus.counted == 2


def test_the_second_half_of_a_double_click_gives_no_consent(page, collector):
    page.goto(collector.publish(YES_NO, 'consent = "May we?"').link)
    page.get_by_role("button", name="I agree").dispatch_event("click", {"detail": 2})
    assert page.locator("fieldset").count() == 0
    press(page, "I agree")
    send(page)
    says(page, "was counted")


def test_a_truncated_invitation_is_told_before_any_question(page, collector):
    [link] = collector.invite(collector.publish(YES_NO).survey.id, 1)
    page.goto(link[:-1])
    says(page, "This link is incomplete")


def test_rewritten_invitations_count(device, collector):
    plain = collector.publish(YES_NO)
    grouped = collector.publish(YES_NO, 'groups = { site = ["São Paulo"] }')
    first, second, third = collector.invite(plain.survey.id, 3)
    fourth, fifth, sixth = collector.invite(grouped.survey.id, 3, groups={"site": "São Paulo"})
    for link in (
        first.replace("#", "%23"),
        f"{second}?utm_source=x",
        third.replace("#", "%2523"),
        fourth.replace("#invitation=", "%23invitation%3D") + "&utm_source=x",
        fifth.replace("#", "?utm_source=x#"),
        sixth.replace("#", "%23").replace("%", "%25"),
    ):
        page = device()
        page.goto(link)
        send(page)
        says(page, "was counted")
        assert "#invitation=" in page.url, "A reload must not send the code to the server."
    assert (plain.counted, grouped.counted) == (3, 3)


def test_an_invitation_to_an_experiment_counts_once_in_whichever_arm(device, collector):
    name = secrets.token_hex(4)
    arms = [collector.publish(YES_NO, f'experiment = "{name}"') for _ in range(2)]
    first, second = collector.invite(name, 2)
    for link, byte, outcome in (
        (first, 0, "was counted"),
        (first, 0xC8, "used or not valid"),
        (second.replace("#", "%23"), 0xC8, "was counted"),
    ):
        page = device()
        load_coins(page, byte)
        page.goto(link)
        send(page)
        says(page, outcome)
    assert [arm.counted for arm in arms] == [1, 1]


def test_each_invited_person_on_one_computer_draws_an_arm_and_flips_once(page, collector):
    name = secrets.token_hex(4)
    arms = [collector.publish(YES_NO, f'experiment = "{name}"') for _ in range(2)]
    first, second = collector.invite(name, 2)
    load_coins(page, f"location.hash.endsWith('{first[-32:]}') ? 0 : 0xC8")
    page.goto(first)
    send(page)
    says(page, "was counted")
    page.goto(second)
    press(page, "That was me")
    says(page, "This device has already answered")
    page.reload()
    press(page, "I am someone else")
    send(page)
    says(page, "was counted")
    page.goto(first)
    says(page, "This device has already answered")
    assert [arm.counted for arm in arms] == [1, 1]


def test_a_response_that_comes_too_late_is_said_not_to_count(page, collector):
    campus = collector.publish(YES_NO)
    page.add_init_script("navigator.storage.persist = async () => { window.asked = true; }")
    page.goto(campus.link)
    run("survey", "close", campus.survey.id, "--db", collector.db)
    send(page)
    says(page, "Your response was not counted")
    assert page.evaluate("window.asked"), "The page asks for lasting storage."
    run("survey", "open", campus.survey.id, "--db", collector.db)
    page.reload()
    says(page, "Your response was counted")
