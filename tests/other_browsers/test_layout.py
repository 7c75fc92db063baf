"""Where the engines would show the same page differently."""

import re

import pytest

from tests.support import YES_NO

GRID = f"""{YES_NO}
[[questions]]
id = "work"
type = "scale"
text = "How far do you agree?"
min = 1
max = 5
direct = true
items = [{{ id = "rushed", text = "I am rushed." }}, {{ id = "heard", text = "I am heard." }}]
"""


@pytest.mark.parametrize("lang", ["en", "ar"])
def test_a_grids_item_is_level_with_its_options(page, collector, relay, lang):
    page.goto(f"{relay.link(collector.publish(GRID))}?lang={lang}")
    wording, option = page.find("bdi", "I am heard.").rect, page.find("[name=heard]").rect
    assert wording["y"] < option["y"] + option["height"] / 2 < wording["y"] + wording["height"]
    assert page.find("fieldset fieldset", "I am heard.").accessible_name == "I am heard."


def test_arabic_uses_one_kind_of_digit(page, collector, relay):
    page.goto(f"{relay.link(collector.publish(YES_NO))}?lang=ar")
    digits = re.findall(r"\d", page.find("main", "100").get_property("textContent"))
    assert "".join(digits).isascii()
