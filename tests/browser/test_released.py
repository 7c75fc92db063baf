"""What version 0.1.0 left on other sites and on devices still counts."""

import gzip
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from collector.store import Store
from tests.browser.support import EVERY_ANSWER, posts, press, says, send
from tests.support import YES_NO

FOLDER = Path(__file__).parent / "released"


@pytest.fixture
def released(collector):
    text = (FOLDER / "device.json").read_text(encoding="utf-8")
    return json.loads(text.replace("COLLECTOR", collector.url))


@pytest.fixture
def old_device(page, collector, released):
    page.goto(f"{collector.url}/s/none")
    page.evaluate(
        """(kept) => new Promise((resolve) => {
          const opening = indexedDB.open("twocoin");
          opening.onupgradeneeded = () => {
            const store = opening.result.createObjectStore("memory");
            for (const [key, value] of Object.entries(kept)) store.put(value, key);
          };
          opening.onsuccess = () => resolve(opening.result.close());
        })""",
        released["indexeddb"],
    )
    return page


def test_the_pinned_script_reads_todays_definition_and_is_counted(page, collector, site, released):
    pinned = collector.publish(released["survey"])
    script = gzip.decompress((FOLDER / "embed.js.gz").read_bytes()).decode()
    with Store(collector.db) as store:
        store.scripts.keep(released["version"], script)
    page.goto(site.show(released["tag"].replace('"tablet"', f'"{pinned.survey.id}"')))
    send(page, EVERY_ANSWER)
    says(page, "was counted")
    assert pinned.counted == 1


def test_a_tablets_queue_is_sent(old_device, collector, released):
    tablet = collector.publish(released["survey"], "shared_device = true", id="tablet")
    sent = posts(old_device)
    old_device.goto(f"{tablet.link}?site=north&shared=1")
    expect(old_device.get_by_text("Responses waiting to be sent: 0")).to_be_visible()
    assert list(map(json.loads, sent)) == released["indexeddb"][f"{collector.url} tablet queue"]
    assert tablet.counted == 3


@pytest.mark.parametrize(("id", "counted"), [("answered", 0), ("waiting", 1)])
def test_markers_and_waiting_responses_cause_no_second_draw(
    old_device, collector, released, id, counted
):
    campus, sent = collector.publish(YES_NO, id=id), posts(old_device)
    old_device.goto(*collector.invite(id, 1))
    press(old_device, "That was me")
    says(old_device, "Thank you")
    waiting = released["indexeddb"][f"{collector.url} waiting"]["report"]
    assert [json.loads(body)["id"] for body in sent] == [waiting["id"]] * counted
    assert campus.counted == counted
