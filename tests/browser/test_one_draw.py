"""No true answer leaves the device, and one device flips once."""

import json
import secrets
from unittest.mock import ANY

import pytest
from playwright.sync_api import expect

from collector.inviting import invite
from collector.store import Store
from tests.browser.support import EVERY_ANSWER, fill, load_coins, posts, press, says, send, stored
from tests.support import EVERY_TYPE, YES_NO, fetch, rows, run

REPORTS = "**/reports"

# Notes each pause between attempts, and skips it. The 20 s limit on an attempt is left alone.
HURRY = """const real = setTimeout;
window.pauses = [];
window.setTimeout = (then, ms, ...rest) =>
  real(then, ms >= 1000 && ms !== 20000 ? pauses.push(ms) : ms, ...rest);"""


def lose_acknowledgement(route):
    route.fetch()
    route.abort()


def test_answers_from_browsers_become_an_estimate(device, collector):
    campus = collector.publish(YES_NO)
    for answer in ("yes", "yes", "yes", "no", "no"):
        page = device()
        load_coins(page, 0)
        page.goto(campus.link)
        page.get_by_role("radio", name=answer).check()
        page.get_by_role("button", name="Flip the coins and send").click()
        says(page, "Your response was counted")
    [row] = rows("results", campus.survey.id, "--db", collector.db)
    assert (row["n"], row["estimate"]) == (5, pytest.approx((0.6 - 0.2) / 0.6))
    token = run("token", "create", "--db", collector.db).stdout.strip()
    url = f"{collector.url}/api/v1/surveys/{campus.survey.id}/estimates"
    assert json.loads(fetch(url, headers={"Authorization": f"Bearer {token}"})[2]) == [row]


def test_requests_and_storage_hold_only_the_noisy_response(page, collector):
    wellbeing, requests, held = collector.publish(EVERY_TYPE), [], []
    noisy = wellbeing.survey.draw(EVERY_ANSWER, lambda count: bytes([0xBC]) * count)
    assert all(noisy[id] != answer for id, answer in EVERY_ANSWER.items())
    load_coins(page, 0xBC)
    page.context.on("request", lambda request: requests.append(request))
    page.route(REPORTS, lambda route: held.append(route))
    page.goto(f"{wellbeing.link}?site=north&PROLIFIC_PID=panelist")
    page.get_by_text("More details").click()
    page.get_by_role("button", name="Pretend: Yes").first.click()
    fill(page, EVERY_ANSWER)
    assert (stored(page), len(requests)) == ({}, 1)

    with page.expect_request(REPORTS):
        page.locator("form .primary").click()
    says(page, "Sending")
    sent, key = requests[1].post_data_json, f"{collector.url} {wellbeing.survey.id}"
    report = {"id": sent["id"], "design": wellbeing.survey.design, "answers": noisy}
    assert sent == report | {"groups": {"site": "north"}}
    assert stored(page) == {key: {"report": report | {"padding": ANY}}}

    held[0].continue_()
    says(page, "was counted")
    assert stored(page) == {key: {"receipt": {"status": "stored"}}}
    assert [request.url for request in requests[1:]] == [
        f"{collector.url}/api/v1/surveys/{wellbeing.survey.id}/reports"
    ]
    assert not {"referer", "cookie"} & requests[1].all_headers().keys()
    assert (page.context.cookies(), wellbeing.counted) == ([], 1)


def test_responses_have_one_length(device, collector):
    source = f'{YES_NO}type = "choice"\noptions = ["a", "ешқашан 😀"]'
    published, bodies = collector.publish(source), []
    for answer in ("a", "ешқашан 😀"):
        page = device()
        load_coins(page, 0)
        sent = posts(page)
        page.goto(published.link)
        send(page, {"cheated": answer})
        says(page, "was counted")
        assert json.loads(sent[0])["answers"] == {"cheated": answer}
        bodies += sent
    assert len(bodies[0].encode()) == len(bodies[1].encode())


def test_a_double_click_lost_acknowledgement_and_reload_count_once(page, collector):
    campus, sent = collector.publish(YES_NO), posts(page)
    page.route(REPORTS, lose_acknowledgement)
    page.goto(campus.link)
    fill(page)
    page.locator("form .primary").evaluate("(button) => { button.click(); button.click(); }")
    says(page, "Not sent yet")
    page.unroute_all(behavior="wait")
    page.reload()
    says(page, "Thank you")
    attempts = len(sent)
    page.reload()
    says(page, "already answered")
    assert (len(set(sent)), campus.counted) == (1, 1)
    assert len(sent) == attempts >= 2


@pytest.mark.parametrize("host", ["127.0.0.1", "lan.test"])
def test_tabs_that_send_at_once_share_one_draw(page, collector, host):
    campus, sent = collector.publish(YES_NO), posts(page)
    tabs = [page, page.context.new_page(), page.context.new_page()]
    for tab in tabs:
        tab.goto(campus.link.replace("127.0.0.1", host))
        fill(tab)
        tab.evaluate(
            """() => {
              window.go = new BroadcastChannel("go");
              go.onmessage = () => document.querySelector("form .primary").click();
            }"""
        )
    assert page.evaluate("isSecureContext") == (host == "127.0.0.1")
    page.evaluate("new BroadcastChannel('go').postMessage('')")
    for tab in tabs:
        says(tab, "Thank you")
    assert (len(set(sent)), campus.counted) == (1, 1)


def test_a_changed_design_causes_no_second_draw(page, collector):
    campus, sent = collector.publish(YES_NO), posts(page)
    page.goto(campus.link)
    collector.publish(f"{YES_NO}epsilon = 3", id=campus.survey.id)
    send(page)
    says(page, "This survey has changed")
    page.reload()
    says(page, "This survey has changed")
    assert (len(sent), len(set(sent)), campus.counted) == (2, 1, 0)


def test_retries_back_off_obey_retry_after_and_ignore_a_sign_in_page(page, collector):
    campus, sent = collector.publish(YES_NO), posts(page)
    replies = [
        {"status": 200, "body": "<h1>Sign in to this Wi-Fi</h1>"},
        {"status": 403, "body": "Forbidden"},
        {"status": 503, "headers": {"Retry-After": "100"}, "json": {"detail": "Busy."}},
        {"status": 429, "headers": {"Retry-After": "1"}, "json": {"detail": "Too many."}},
        *[{"status": 502}] * 3,
    ]
    page.route(REPORTS, lambda r: r.fulfill(**replies.pop(0)) if replies else r.continue_())
    page.add_init_script(HURRY)
    page.goto(campus.link)
    send(page)
    says(page, "was counted")
    for pause, least in zip(page.evaluate("pauses"), [1, 2, 100, 8, 16, 30, 30], strict=True):
        assert least <= pause / 1000 <= 1.5 * least
    assert (len(sent), len(set(sent)), campus.counted) == (8, 1, 1)


@pytest.mark.parametrize("host", ["127.0.0.1", "lan.test"])
def test_a_total_epsilon_over_ten_is_refused_whatever_the_server_says(page, collector, host):
    campus = collector.publish(YES_NO)
    _, headers, html = fetch(campus.link)
    weak = html.replace(b'"truth":"3/5"', b'"truth":"11013/11014"')
    assert weak != html
    page.route(
        "**/s/*", lambda route: route.fulfill(body=weak, content_type=headers["Content-Type"])
    )
    page.goto(campus.link.replace("127.0.0.1", host))
    says(page, "could not confirm that its coins protect you")


@pytest.mark.parametrize(
    "block",
    [
        "Object.defineProperty(window, 'indexedDB', { get() { throw new DOMException(); } })",
        "IDBObjectStore.prototype.put = function () { this.transaction.abort(); }",
    ],
    ids=["blocked", "full"],
)
def test_without_storage_the_page_still_sends_one_response(page, collector, block):
    campus, sent = collector.publish(YES_NO), posts(page)
    page.add_init_script(block)
    page.add_init_script(HURRY)
    page.route(REPORTS, lose_acknowledgement, times=1)
    page.goto(campus.link)
    if "defineProperty" in block:
        expect(page.get_by_text("please answer only once")).to_be_visible()
    send(page)
    says(page, "was counted")
    expect(page.get_by_text("please answer only once")).to_be_visible()
    assert (len(sent), len(set(sent)), campus.counted) == (2, 1, 1)


def test_a_refused_response_goes_unchanged_with_another_invitation(device, collector):
    campus, first, second = collector.publish(YES_NO), device(), device()
    with Store(collector.db) as store:
        invited = invite(store, campus.survey.id, collector.url, count=2)
    used, spare = (row["link"] for row in invited.rows)
    first.goto(campus.link)
    says(first, "by invitation")
    first.goto(used)
    send(first)
    says(first, "was counted")

    sent = posts(second)
    second.goto(used)
    send(second)
    says(second, "If you have answered with it before, you are done")
    assert used[-32:] not in json.dumps(stored(second))
    second.goto(spare)
    press(second, "That was me")
    says(second, "was counted")
    refused, accepted = map(json.loads, sent)
    assert accepted == refused | {"invitation": spare[-32:]}
    assert campus.counted == 2


def test_a_preview_sends_and_remembers_nothing(page, collector):
    wellbeing, sent = collector.publish(EVERY_TYPE, "invite_only = true"), posts(page)
    page.goto(f"{wellbeing.link}?preview=1")
    send(page, EVERY_ANSWER)
    says(page, "End of the preview")
    page.get_by_role("button", name="Start again").click()
    expect(page.locator("fieldset")).to_have_count(5)
    assert (sent, stored(page)) == ([], {})


def test_without_javascript_there_is_an_explanation_and_no_form(device, collector):
    page = device(java_script_enabled=False)
    page.goto(collector.publish(YES_NO).link)
    assert page.locator("main").inner_text().count("needs a recent browser with JavaScript") == 1
    assert page.locator("form, input, button").count() == 0


def test_an_experiment_takes_one_draw_whichever_links_are_opened(device, collector):
    name = secrets.token_hex(4)
    arms = [collector.publish(YES_NO, f'experiment = "{name}"') for _ in range(2)]
    page = device()
    sent = posts(page)
    page.route(REPORTS, lambda route: route.abort())
    page.goto(f"{collector.url}/x/{name}")
    send(page)
    says(page, "Not sent yet")
    [drawn] = [arm for arm in arms if f"{collector.url} {arm.survey.id}" in stored(page)]
    [other] = [arm for arm in arms if arm is not drawn]
    page.goto(other.link)
    says(page, "Not sent yet")
    page.unroute_all(behavior="wait")
    for link in (other.link, drawn.link, f"{collector.url}/x/{name}"):
        page.goto(link)
        says(page, "Thank you")
    assert (len(set(sent)), drawn.counted, other.counted) == (1, 1, 0)

    tabs = [first := device(), first.context.new_page()]
    for tab, arm in zip(tabs, arms, strict=True):
        tab.goto(arm.link)
        fill(tab)
    for tab in tabs:
        tab.locator("form .primary").click()
    for tab in tabs:
        says(tab, "Thank you")
    assert drawn.counted + other.counted == 2
