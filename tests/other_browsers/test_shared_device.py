"""A tablet that people take turns on, often with no connection."""

import json

from tests.browser.support import stored
from tests.other_browsers import engines
from tests.other_browsers.page import Page, wording
from tests.support import YES_NO

SHARED = "shared_device = true"


def take_turn(page):
    page.find("fieldset")
    assert page.shown("input:checked") == []
    page.send()
    page.says("handBack")
    page.press("next")


def waiting(page, count):
    page.find("[role=status]", wording("shared").format(n=count))


def test_responses_queue_with_no_connection_and_are_sent_once(page, collector, relay):
    campus = collector.publish(YES_NO, SHARED)
    page.goto(f"{relay.link(campus)}?shared=1")
    take_turn(page)
    waiting(page, 0)
    saved = """async () => {
      const { active } = await navigator.serviceWorker.ready;
      return active.state === "activated" && (await caches.match(location.pathname))?.ok;
    }"""
    page.until(lambda: page.evaluate(saved))
    assert wording("fragile") not in page.find("[role=status]").text

    relay.down = True
    take_turn(page)
    take_turn(page)
    page.reload()
    waiting(page, 2)
    take_turn(page)
    waiting(page, 3)
    ids = [entry["sealed"] for entry in stored(page)[f"{relay.url} {campus.survey.id} queue"]]
    assert (ids, campus.counted) == (sorted(ids), 1)

    relay.down = False
    page.evaluate("() => dispatchEvent(new Event('online'))")
    waiting(page, 0)
    assert len({json.loads(body)["sealed"] for body in relay.reports}) == 4
    assert campus.counted == 4


def test_a_private_window_of_firefox_is_warned_and_still_flips_once(collector, relay, tmp_path):
    campus = collector.publish(YES_NO, SHARED)
    with engines.firefox(tmp_path, private=True) as driver:
        page = Page(driver)
        page.goto(f"{relay.link(campus)}?shared=1")
        page.find("[role=status]", wording("fragile"))
        page.goto(relay.link(campus))
        page.send()
        page.says("thanks")
        page.new_tab()
        page.goto(relay.link(campus))
        page.says("already")
    assert (len(relay.reports), campus.counted) == (1, 1)
