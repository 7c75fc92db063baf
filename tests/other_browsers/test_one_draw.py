"""No true answer leaves the device, and one device flips once."""

import json

from tests.browser import test_twin
from tests.browser.support import EVERY_ANSWER, UNGROUPED, stored
from tests.support import YES_NO

BRANCHES = """
id = "branches"
title = "At work"
sections = [
  { title = "You", questions = ["shift"] },
  { title = "Your year", questions = ["harassed"] },
  { title = "Afterwards", questions = ["reported"] },
  { title = "Your mood", questions = ["sleepless", "hopeless"] },
]
questions = [
  { id = "shift", text = "Shift?", type = "choice", options = ["day", "night"], direct = true },
  { id = "harassed", text = "Were you harassed?" },
  { id = "reported", text = "Did you report it?", show_if = { harassed = "yes" } },
  { id = "sleepless", text = "Do you sleep badly?" },
  { id = "hopeless", text = "Do you feel hopeless?" },
]
scores = [{ id = "low", text = "Low mood", any_of = ["sleepless", "hopeless"] }]
"""

twin = test_twin.twin


def test_the_browser_reproduces_the_vectors(twin):
    test_twin.test_the_browser_reproduces_the_vectors(twin, beside=[])


def test_requests_and_storage_hold_only_the_noisy_response(page, collector, relay):
    wellbeing = collector.publish(UNGROUPED)
    noisy = wellbeing.survey.draw(EVERY_ANSWER, lambda count: b"\xbc" * count)
    assert all(noisy[id] != answer for id, answer in EVERY_ANSWER.items())
    page.goto(f"{relay.link(wellbeing)}?PROLIFIC_PID=panelist")
    page.load_coins(0xBC)
    page.fill(EVERY_ANSWER)
    assert (stored(page), len(relay.requests)) == ({}, 1)

    relay.loses_receipts = True
    page.press("send")
    page.says("retrying")
    sent = json.loads(relay.reports[0])
    assert sent == {"id": sent["id"], "design": wellbeing.survey.design, "answers": noisy}
    [kept] = stored(page).values()
    assert kept["report"].pop("padding").strip() == ""
    assert kept == {"report": sent}

    relay.loses_receipts = False
    page.says("thanks")
    assert list(stored(page).values()) == [{"receipt": {"status": "already stored"}}]
    for request in relay.requests[1:]:
        assert request.path == f"/api/v1/surveys/{wellbeing.survey.id}/reports"
        assert (request.headers["Referer"], request.headers["Cookie"]) == (None, None)
    assert (len(set(relay.reports)), wellbeing.counted) == (1, 1)


def test_a_lost_acknowledgement_and_reloads_count_once(page, collector, relay):
    campus = collector.publish(YES_NO)
    relay.loses_receipts = True
    page.goto(relay.link(campus))
    page.send()
    page.says("retrying")
    page.reload()
    page.says("retrying")
    relay.loses_receipts = False
    page.says("thanks")
    page.reload()
    page.says("already")
    assert len(relay.reports) >= 3
    assert (len(set(relay.reports)), campus.counted) == (1, 1)


def test_tabs_that_send_at_once_share_one_draw(page, collector, relay):
    campus, tabs = collector.publish(YES_NO), []
    for answer in ("yes", "no"):
        tabs.append(page.new_tab())
        page.goto(relay.link(campus))
        page.fill({"cheated": answer})
        page.evaluate(
            """() => {
              window.go = new BroadcastChannel("go");
              go.onmessage = () => document.querySelector("[type=submit]").click();
            }"""
        )
    page.evaluate("() => new BroadcastChannel('go').postMessage('')")
    for tab in tabs:
        page.switch_to(tab)
        page.find(".message.done")
    assert (len(set(relay.reports)), campus.counted) == (1, 1)


def test_going_back_and_reloading_restore_no_answer(page, collector, relay, site):
    page.goto(relay.link(collector.publish(UNGROUPED)))

    def go_away_and_back():
        page.goto(site.show(""))
        page.driver.back()

    for leave in (page.reload, go_away_and_back):
        page.fill({"cheated": "yes", "missed": "7"})
        assert len(page.shown("input:checked")) == 1
        leave()
        assert page.find("[name=missed][type=text]").get_property("value") == ""
        assert page.shown("input:checked") == []


def test_a_branch_shows_in_neither_the_requests_nor_the_storage(page, collector, relay):
    for harassed in ("yes", "no"):
        work = collector.publish(BRANCHES)
        page.goto(relay.link(work))
        page.load_coins(0)
        before = (len(relay.requests), stored(page), page.evaluate("() => history.length"))
        for answers in ({"shift": "night"}, {"harassed": "yes"}, {"reported": "yes"}):
            page.fill(answers)
            assert len(page.shown("fieldset")) == 1
            page.press("nextPage")
        page.press("back")
        page.evaluate("() => history.back()")
        page.find("[name=harassed]")
        page.until(lambda: page.evaluate("() => history.state.endsWith('questions')"))
        page.fill({"harassed": harassed})
        page.press("nextPage")
        assert bool(page.shown("[name=reported]")) == (harassed == "yes")
        if harassed == "yes":
            page.press("nextPage")
        page.fill({"sleepless": "no", "hopeless": "yes"})
        after = (len(relay.requests), stored(page), page.evaluate("() => history.length") - 1)
        assert after == before, "Every branch adds the same one entry to the history."

        page.press("send")
        page.says("thanks")
        [request] = relay.requests[before[0] :]
        truth = {"shift": "night", "harassed": harassed, "reported": "yes"}
        noisy = work.survey.draw(truth | {"sleepless": "no", "hopeless": "yes"}, bytes)
        assert (json.loads(request.body)["answers"], work.counted) == (noisy, 1)
    assert len({len(body) for body in relay.reports}) == 1
