"""Back, reloads, quick taps and links: nothing is lost in silence, and no blank is sent."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.support import fill, go_back, load_coins, posts, press, says, send
from tests.support import YES_NO

TWO_PAGES = """
id = "pages"
title = "Pages"
description = "Call [the help line](tel:123) at any time."
sections = [{ questions = ["used", "cheated"] }, { questions = ["lonely"] }]
questions = [
  { id = "used", type = "checklist", text = "Which?", options = ["a", "b"], epsilon = 1 },
  { id = "cheated", text = "Ever?", optional = true, epsilon = 1 },
  { id = "lonely", type = "scale", text = "How much?", min = 1, max = 7, epsilon = 1 },
]
"""
FOLLOW_UP = f"""sections = [{{ questions = ["cheated"] }}, {{ questions = ["caught"] }}]
{YES_NO}[[questions]]
id = "caught"
text = "Were you caught?"
show_if = {{ cheated = "yes" }}
"""
FIRST = {"used": ["b"], "cheated": "yes"}
ERASED = "answers are erased when you leave or reload"


@pytest.fixture
def prompts(page):
    """A list that grows by each question whether to leave, which is answered with yes."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    return asked


@pytest.mark.parametrize("embedded", [False, True])
def test_coming_back_through_the_cache_starts_again_and_sends_no_blanks(
    page, collector, site, prompts, embedded
):
    published, sent = collector.publish(TWO_PAGES), posts(page)
    load_coins(page, 0)
    page.goto(site.show(collector.tag(published)) if embedded else published.link)
    send(page, FIRST)
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()
    page.evaluate("window.kept = true")
    page.goto(f"{site.url}/elsewhere")
    go_back(page)
    expect(page.get_by_text(ERASED)).to_be_in_viewport()
    assert page.evaluate("window.kept"), "The page came from the back/forward cache."
    expect(page.get_by_text("Page 1 of 2")).to_be_visible()
    expect(page.locator("input:checked")).to_have_count(0)
    send(page, FIRST)
    send(page, {"lonely": "3"})
    says(page, "was counted")
    expect(page.get_by_text(ERASED)).to_have_count(0)
    truthful = published.survey.draw(FIRST | {"lonely": "3"}, bytes)
    assert [json.loads(body)["answers"] for body in sent] == [truthful]


def test_the_browsers_back_turns_the_page_and_then_leaves(page, collector, site, prompts):
    page.goto(site.url)
    page.goto(collector.publish(TWO_PAGES).link)
    for _ in range(2):
        send(page, FIRST)
        expect(page.get_by_text("Page 2 of 2")).to_be_visible()
        go_back(page)
        expect(page.get_by_text("Page 1 of 2")).to_be_visible()
        expect(page.locator("input:checked")).to_have_count(2)
        page.wait_for_function("() => history.state.endsWith('questions')")
    assert prompts == []
    go_back(page)
    expect(page.locator("h1")).to_have_text("Elsewhere")
    assert prompts == ["beforeunload"]


def test_a_reload_says_why_the_survey_starts_again(page, collector, prompts):
    page.goto(collector.publish(TWO_PAGES).link)
    send(page, FIRST)
    expect(page.get_by_text(ERASED)).to_have_count(0)
    page.reload()
    expect(page.get_by_text(ERASED)).to_be_in_viewport()
    expect(page.locator("input:checked")).to_have_count(0)


def test_a_last_page_of_follow_ups_counts_only_for_those_it_is_for(device, collector):
    link, histories = collector.publish(FOLLOW_UP).link, []
    for answer, progress, label in (("no", "1 of 1", "Flip the coins"), ("yes", "1 of 2", "Next")):
        page = device()
        page.goto(link)
        expect(page.locator("form .primary")).to_have_text("Next")
        fill(page, {"cheated": answer})
        histories.append(page.evaluate("[history.length, history.state, location.href]"))
        expect(page.locator(".progress:visible")).to_contain_text(progress)
        expect(page.locator("form .primary")).to_contain_text(label)
        page.locator("form .primary").click()
        if answer == "yes":
            send(page, {"caught": "no"})
        says(page, "was counted")
        histories.append(page.evaluate("[history.length, history.state, location.href]"))
    assert histories == [histories[0]] * 4


def test_a_quick_second_tap_counts(page, collector):
    def tap(value, count):
        label = page.locator(f"label:has([value='{value}'])")
        label.scroll_into_view_if_needed()
        box = label.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 4)
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)

    page.goto(collector.publish(TWO_PAGES).link)
    for count in (1, 2, 3):
        tap("a", count)
        expect(page.locator("[value=a]")).to_be_checked(checked=count != 2)
    press(page, "Next")
    tap(5, 2)  # The second half of a double click on Next.
    expect(page.locator("[name=lonely]:checked")).to_have_count(0)
    tap(3, 1)
    tap(4, 2)
    expect(page.locator("[name=lonely]:checked")).to_have_value("4")


def test_a_telephone_link_does_not_ask_whether_to_leave(page, collector):
    leave = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"
    page.goto(collector.publish(TWO_PAGES).link)
    page.evaluate("addEventListener('click', (e) => e.target.href && e.preventDefault())")
    fill(page, FIRST)
    page.get_by_role("link", name="the help line").click()
    assert [page.evaluate(leave), page.evaluate(leave)] == [False, True]


def test_with_no_storage_and_no_network_the_page_asks_to_be_kept_open(page, collector, prompts):
    campus = collector.publish(YES_NO)
    page.add_init_script("IDBObjectStore.prototype.put = function () { this.transaction.abort(); }")
    page.goto(campus.link)
    page.context.set_offline(True)
    send(page)
    says(page, "Keep this page open")
    assert "close it" not in page.locator("main").inner_text()
    assert page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")
    page.context.set_offline(False)
    says(page, "was counted")
    page.reload()
    assert (campus.counted, prompts) == (1, [])
