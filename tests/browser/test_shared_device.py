"""A tablet that people take turns on, often with no connection."""

import json
import re
import secrets

import pytest
from playwright.sync_api import expect

from client.languages import translations
from tests.browser.support import LAUNCH, fill, posts, press, says, send, stored
from tests.support import YES_NO, rows, run

BILINGUAL = YES_NO.replace('"Campus life"', '{ en = "Campus life", fr = "Vie du campus" }')
SHARED = "shared_device = true"


def take_turn(page):
    expect(page.locator("input")).to_have_count(2)
    expect(page.locator("input:checked")).to_have_count(0)
    send(page)
    says(page, "hand the device back")
    page.get_by_role("button", name="Next person").click()


def waiting(page, count):
    expect(page.get_by_text(f"Responses waiting to be sent: {count}")).to_be_visible()


def test_responses_queue_while_the_collector_is_gone_and_are_sent_once(page, serve):
    server, sent = serve(f"{SHARED}\n{BILINGUAL}"), posts(page)
    page.goto(f"{server.url}/s/campus?shared=1&PROLIFIC_PID=panelist")
    take_turn(page)
    waiting(page, 0)
    saved = """async () => {
      await navigator.serviceWorker.ready;
      const loaded = () => performance.getEntries().filter(({ name }) => name.endsWith(".json"));
      while (loaded().length < 2)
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
    expect(page.locator(".promise h2")).to_have_text(translations()["fr"]["promise"])
    send(page)
    page.get_by_role("button", name="Personne suivante").click()
    waiting(page, 3)
    ids = [entry["sealed"] for entry in stored(page)[f"{server.url} campus queue"]]
    assert ids == sorted(ids)

    serve(port=server.port)
    page.evaluate("dispatchEvent(new Event('online'))")
    waiting(page, 0)
    assert stored(page) == {f"{server.url} campus queue": [], "cache twocoin": True}
    assert len({json.loads(body)["sealed"] for body in sent}) == 4
    assert rows("results", "campus", "--db", server.db)[0]["n"] == 4


def test_after_a_spell_offline_responses_arrive_in_the_order_of_their_keys(page, collector):
    """Over plain HTTP the keys are the ids, which here fall from one person to the next."""
    campus = collector.publish(YES_NO, SHARED)
    page.add_init_script(
        "let id = 9; crypto.getRandomValues = (b) => b.fill(b.length === 16 ? id-- : 0)"
    )
    page.goto(f"{campus.link.replace('127.0.0.1', 'lan.test')}?shared=1")
    page.context.set_offline(True)
    for _ in range(3):
        take_turn(page)
    arrived = []
    page.on("requestfinished", lambda request: arrived.append(request.post_data_json["id"][:2]))
    page.context.set_offline(False)
    waiting(page, 0)
    assert arrived == ["07", "08", "09"]


def test_over_plain_http_a_closed_survey_stops_asking_and_keeps_its_queue(page, collector):
    campus = collector.publish(YES_NO, SHARED)
    page.goto(f"{campus.link.replace('127.0.0.1', 'lan.test')}?shared=1")
    run("survey", "close", campus.survey.id, "--db", collector.db)
    take_turn(page)
    says(page, "This survey is closed")
    expect(page.get_by_text("They will count if it is reopened")).to_be_visible()
    waiting(page, 1)
    run("survey", "open", campus.survey.id, "--db", collector.db)
    page.reload()
    waiting(page, 0)
    assert campus.counted == 1


def test_each_person_draws_an_arm_until_it_closes(page, collector):
    name = secrets.token_hex(4)
    arms = [collector.publish(YES_NO, f'{SHARED}\nexperiment = "{name}"') for _ in range(2)]
    page.add_init_script(
        """const real = crypto.getRandomValues.bind(crypto);
        crypto.getRandomValues = (b) => (b.length === 16 ? real(b) : b.fill(window.byte ?? 0));"""
    )
    page.goto(f"{collector.url}/x/{name}?shared=1")
    for next_draw in (0xC8, 0, 0xC8):
        expect(page.locator("fieldset")).to_be_visible()
        page.evaluate(f"window.byte = {next_draw}")
        take_turn(page)
    waiting(page, 0)
    first, second = sorted(arms, key=lambda arm: -arm.counted)
    assert (first.counted, second.counted) == (2, 1)
    run("survey", "close", second.survey.id, "--db", collector.db)
    send(page)
    expect(page.get_by_text("They will count if it is reopened")).to_be_visible()
    press(page, "Next person")
    take_turn(page)
    waiting(page, 1)
    assert (first.counted, second.counted) == (3, 1)


def test_a_queue_is_shown_and_sent_without_shared_in_the_link(page, collector):
    campus = collector.publish(YES_NO, SHARED)
    page.route("**/reports", lambda route: route.abort())
    page.goto(f"{campus.link.replace('127.0.0.1', 'lan.test')}?shared=1")
    take_turn(page)
    expect(page.get_by_text("may erase waiting responses")).to_be_visible()
    page.goto(page.url.removesuffix("?shared=1"))
    waiting(page, 1)
    page.unroute_all(behavior="wait")
    page.evaluate("dispatchEvent(new Event('online'))")
    waiting(page, 0)
    assert campus.counted == 1


@pytest.mark.parametrize(
    "private",
    [
        "navigator.storage.getDirectory = () => Promise.reject(new DOMException())",
        "delete Navigator.prototype.serviceWorker",
    ],
    ids=["no files", "no worker"],
)
def test_a_private_window_is_told_before_anyone_answers(page, collector, private):
    page.add_init_script(private)
    page.goto(f"{collector.publish(YES_NO, SHARED).link}?shared=1")
    expect(page.get_by_text("as a private window does")).to_be_visible()


def test_abandoned_answers_are_cleared_when_idle_and_by_a_button(page, collector, axe):
    campus, sent = collector.publish(YES_NO, SHARED), posts(page)
    ticked, warning = page.locator("input:checked"), page.get_by_text("Still there?")
    page.clock.install()
    page.goto(f"{campus.link}?shared=1")
    fill(page)
    press(page, "Clear the answers")
    expect(ticked).to_have_count(0)
    fill(page)
    page.clock.fast_forward(91_000)
    expect(warning).to_be_in_viewport()
    assert axe(page) == []
    page.keyboard.press("Shift")
    page.clock.fast_forward(60_000)
    expect(warning).to_have_count(0)
    expect(ticked).to_have_count(1)
    page.clock.fast_forward(61_000)
    expect(ticked).to_have_count(0)
    expect(page.locator(".note")).to_have_text(["Shared device. Responses waiting to be sent: 0"])
    assert sent == []


def test_a_link_cannot_share_a_device_unless_the_survey_allows_it(page, collector):
    page.goto(f"{collector.publish(YES_NO).link}?shared=1")
    expect(page.get_by_text("only one response from each device")).to_be_visible()
    send(page)
    says(page, "was counted")
    page.reload()
    says(page, "already answered")


def test_safari_is_told_to_use_the_home_screen(page, collector):
    link = f"{collector.publish(YES_NO, SHARED).link}?shared=1"
    for standalone, notes in (("false", 1), ("true", 0)):
        page.add_init_script(f"navigator.standalone = {standalone}")
        page.goto(link)
        expect(page.locator("fieldset")).to_be_visible()
        expect(page.get_by_text("add this page to the Home Screen")).to_have_count(notes)


def test_the_tablets_disk_keeps_no_readable_response_unless_it_lacks_https(
    browser, collector, tmp_path
):
    """Plain HTTP is the twin that shows that the search finds a response where there is one."""
    context = browser.browser_type.launch_persistent_context(tmp_path, locale="en-GB", **LAUNCH)
    page, surveys = context.new_page(), {}
    for host, options in (("127.0.0.1", "maple"), ("lan.test", "birch")):
        keys = f'type = "choice"\noptions = ["{options}-a", "{options}-b"]'
        surveys[options] = collector.publish(YES_NO + keys, SHARED)
        page.goto(f"{surveys[options].link.replace('127.0.0.1', host)}?shared=1")
        for _ in range(5):
            send(page, {"cheated": f"{options}-a"})
            press(page, "Next person")
        waiting(page, 0)
        expect(page.get_by_text("keeps a readable copy")).to_have_count(int(host == "lan.test"))
    context.close()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    disk = b"".join(path.read_bytes() for path in files)
    # A page that was saved for offline use names its options too, but never right after the id.
    answers = re.findall(rb"(?s)cheated.{0,6}(maple|birch)-[ab]", disk)
    assert set(answers) == {b"birch"}
    assert [survey.counted for survey in surveys.values()] == [5, 5]
