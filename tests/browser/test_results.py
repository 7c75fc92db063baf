"""The results page and the report in a real browser."""

import re

import numpy as np
from playwright.sync_api import expect

from collector.report import html_report
from collector.store import Store
from tests.fieldwork import collect
from tests.researcher import fill_every_type
from tests.support import YES_NO


def test_the_count_updates_by_itself_and_the_figures_only_on_request(serve, page):
    server = serve(YES_NO)
    with Store(server.db) as store:
        collect(store, "campus", np.arange(100)[:, None] < 50)
        page.clock.install()
        page.goto(f"{server.url}/dashboard/surveys/campus")
        page.get_by_label("Token").fill(store.tokens.create())
        page.keyboard.press("Enter")
        estimate, offer = page.locator(".estimate"), page.get_by_text("Update the figures")
        expect(estimate).to_have_text("50.0%")
        page.wait_for_load_state()
        for more, total, offered in (1, "101", False), (4, "105", True):
            collect(store, "campus", np.ones((more, 1), bool))
            page.clock.fast_forward(5000)
            expect(page.locator("#count")).to_have_text(total)
            expect(offer).to_be_visible(visible=offered)
            expect(estimate).to_have_text("50.0%")
    offer.click()
    expect(estimate).to_have_text("54.0%")
    page.wait_for_load_state()
    page.context.set_offline(True)
    page.clock.fast_forward(5000)
    expect(page.locator("#counting")).to_contain_text("cannot be updated")


def test_the_report_is_accessible_asks_for_nothing_and_opens_with_one_page(tmp_path, device, axe):
    with Store(tmp_path / "twocoin.db", create=True) as store:
        fill_every_type(store, 300)
        report = html_report(store, "wellbeing", difference=["north", "south"])
    page, asked = device(color_scheme="dark", viewport={"width": 320, "height": 800}), []
    page.on("request", lambda request: asked.append(request.url))
    page.set_content(report)
    page.locator("summary").first.click()
    assert page.locator("img").first.evaluate("(it) => it.decode().then(() => it.naturalWidth)")
    assert axe(page) == []
    assert [url for url in asked if not url.startswith("data:")] == []
    page.evaluate("document.querySelectorAll('#summary ~ *, footer').forEach((it) => it.remove())")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
