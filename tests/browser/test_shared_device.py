"""A tablet that people take turns on, often with no connection."""

import json

from playwright.sync_api import expect

from collector import assets
from tests.browser.support import posts, says, send, stored
from tests.support import YES_NO, rows, run

SHARED = "shared_device = true"


def take_turn(page):
    expect(page.locator("input")).to_have_count(2)
    expect(page.locator("input:checked")).to_have_count(0)
    send(page)
    says(page, "hand the device back")
    page.get_by_role("button", name="Next person").click()


def waiting(page, count):
    expect(page.get_by_text(f"Responses waiting to be sent: {count}")).to_be_visible()


def test_reports_queue_while_the_collector_is_gone_and_are_sent_once(page, serve):
    server, sent = serve(f"{SHARED}\n{YES_NO}"), posts(page)
    page.goto(f"{server.url}/s/campus?shared=1&PROLIFIC_PID=panelist")
    take_turn(page)
    waiting(page, 0)
    saved = """async () => {
      await navigator.serviceWorker.ready;
      const loaded = () => performance.getEntries().filter(({ name }) => name.endsWith(".json"));
      while (loaded().length < 8)
        await new Promise((resolve) => setTimeout(resolve, 20));
      return (await (await caches.open("twocoin")).keys()).map((request) => request.url);
    }"""
    assert page.evaluate(saved) == [f"{server.url}/s/campus"]
    server.stop()

    for _ in range(2):
        take_turn(page)
    page.reload()
    waiting(page, 2)
    page.get_by_role("combobox").select_option("fr")
    expect(page.locator(".promise h2")).to_have_text(assets.translations()["fr"]["promise"])
    send(page)
    page.get_by_role("button", name="Personne suivante").click()
    waiting(page, 3)
    ids = [report["id"] for report in stored(page)[f"{server.url} campus queue"]]
    assert ids == sorted(ids)

    serve(port=server.port)
    page.evaluate("dispatchEvent(new Event('online'))")
    waiting(page, 0)
    assert stored(page) == {f"{server.url} campus queue": [], "cache twocoin": True}
    assert len(set(sent)) == len({json.loads(body)["id"] for body in sent}) == 4
    assert rows("results", "campus", "--db", server.db)[0]["n"] == 4


def test_over_plain_http_a_refused_report_stays_queued_until_it_is_taken(page, collector):
    campus = collector.publish(YES_NO, SHARED)
    page.goto(f"{campus.link.replace('127.0.0.1', 'lan.test')}?shared=1")
    run("survey", "close", campus.survey.id, "--db", collector.db)
    take_turn(page)
    expect(page.get_by_text("This survey is closed")).to_be_visible()
    waiting(page, 1)
    run("survey", "open", campus.survey.id, "--db", collector.db)
    page.reload()
    waiting(page, 0)
    assert campus.counted == 1


def test_a_link_cannot_share_a_device_unless_the_survey_allows_it(page, collector):
    page.goto(f"{collector.publish(YES_NO).link}?shared=1")
    expect(page.get_by_text("only one response from each device")).to_be_visible()
    send(page)
    says(page, "was counted")
    page.reload()
    says(page, "already answered")
