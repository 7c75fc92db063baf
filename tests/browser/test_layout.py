"""Grids and scales on screens of every width."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import press
from tests.support import YES_NO

WORDS = ["Extremely", "Moderately", "Slightly"]
SATISFACTION = [
    *(f"{w} dissatisfied" for w in WORDS),
    "Neutral",
    *(f"{w} satisfied" for w in WORDS),
]
LINES = """(spans) => spans.flatMap((span) => {
  const node = span.querySelector("bdi").firstChild;
  return [...node.data.matchAll(/\\S+/g)].map(({ 0: word, index }) => {
    const range = new Range();
    range.setStart(node, index);
    range.setEnd(node, index + word.length);
    const [inner, outer] = [range, span].map((each) => each.getBoundingClientRect());
    return range.getClientRects().length + (inner.right > outer.right + 1);
  });
})"""


def grid(options, count):
    items = ", ".join(f'{{ id = "i{i}", text = "Item {i}" }}' for i in range(count))
    keys = f'type = "scale"\ndirect = true\noptions = {options}\nitems = [{items}]'
    return f'{YES_NO}[[questions]]\nid = "g"\ntext = "How satisfied are you?"\n{keys}'


def test_a_grid_is_a_table_only_where_no_word_has_to_break(page, collector, axe):
    page.goto(collector.publish(grid(SATISFACTION, 2)).link)
    for width, is_table in ((1280, True), (700, False), (390, False), (1280, True)):
        page.set_viewport_size({"width": width, "height": 700})
        expect(page.locator(".heads")).to_be_visible(visible=is_table)
        shown = page.locator(".heads span" if is_table else ".item label span")
        assert set(shown.evaluate_all(LINES)) == {1}
    assert axe(page) == []


def test_a_scale_from_0_to_10_keeps_to_one_line_on_a_small_phone(device, collector, axe):
    keys = 'type = "scale"\nmin = 0\nmax = 10\nlabels = { 0 = "Not at all", 10 = "Completely" }'
    page = device(viewport={"width": 320, "height": 700})
    page.goto(collector.publish(YES_NO + keys).link)
    expect(page.locator(".short label")).to_have_count(11)
    points = page.locator(".short label").evaluate_all("a => a.map(e => e.getBoundingClientRect())")
    end = page.locator(".key span").last.bounding_box()
    assert len({point["y"] for point in points}) == 1
    assert end["x"] + end["width"] > points[10]["x"]
    assert axe(page) == []


@pytest.mark.parametrize("width", [390, 1280])
def test_a_long_grid_is_one_error_and_keeps_its_question_and_mark_in_view(device, collector, width):
    page = device(viewport={"width": width, "height": 700})
    page.goto(collector.publish(grid(["Low", "Middle", "High"], 31)).link)
    page.locator("[name=i0]").first.check()
    press(page, "Flip the coins and send")
    expect(page.locator(".summary h2")).to_be_in_viewport()
    expect(page.locator(".summary li")).to_have_count(2)
    page.get_by_role("link", name="How satisfied").click()
    expect(page.locator("[name=i1]").first).to_be_focused()
    page.locator("[name=i20]").first.focus()
    expect(page.locator(".grid > legend")).to_be_in_viewport(ratio=1)
    expect(page.locator(".grid > legend")).to_contain_text("Not protected")


def test_a_hosts_small_root_font_leaves_the_marks_legible(page, site, tmp_path):
    tag = site.add_form_script(grid(["Low", "High"], 1), tmp_path)
    page.goto(site.show(f"<style>html {{ font-size: 10px }}</style><form>{tag}</form>"))
    expect(page.locator("legend .mark")).to_have_count(2)
    sizes = page.locator(".mark").evaluate_all("a => a.map(e => getComputedStyle(e).fontSize)")
    assert min(float(size.removesuffix("px")) for size in sizes) >= 14
