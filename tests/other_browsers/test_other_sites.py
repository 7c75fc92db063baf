"""A survey in another site's page: the pinned embed, and a host's form."""

import json
from urllib.parse import parse_qsl

import pytest

from client import parse_survey
from tests.browser.support import EVERY_ANSWER, UNGROUPED, stored
from tests.other_browsers.page import wording
from tests.support import YES_NO, run


@pytest.fixture
def embedded(collector, relay, site):
    """A survey, and the link to another site's page that embeds it."""
    campus = collector.publish(YES_NO)
    tag = run("embed", campus.survey.id, "--db", collector.db, "--public-url", relay.url).stdout
    return campus, site.show(tag)


@pytest.fixture
def host_form(site, tmp_path):
    def build(source):
        tag = site.add_form_script(source, tmp_path)
        fields = f'<input name="age" value="30">{tag}<button id="go">Next</button>'
        return site.show(f'<form method="post" action="/next">{fields}</form>')

    return build


def submit(page, site):
    page.click("#go")
    page.find("h1", "Elsewhere")
    return dict(parse_qsl(site.posted.pop()))


def test_an_embedded_survey_flips_once(page, relay, embedded):
    campus, link = embedded
    page.goto(link)
    page.send()
    page.says("thanks")
    page.reload()
    page.says("already")
    assert (len(relay.reports), campus.counted) == (1, 1)
    assert {request.headers["Referer"] for request in relay.requests} == {None}


def test_the_tag_pins_the_coins(page, relay, embedded):
    relay.forgery = (b'"3/5"', b'"4/5"')
    page.goto(embedded[1])
    page.says("unsafe")


def test_the_tag_pins_the_script(page, relay, embedded):
    relay.forgery = (b"const BUNDLED", b"window.forged = true; const BUNDLED")
    page.goto(embedded[1])
    page.find("body", wording("loading"))
    assert [request.path.rpartition("/")[2] for request in relay.requests] == ["embed.js"]
    assert page.evaluate("() => window.forged") is None


def test_a_host_form_gets_only_the_noisy_answers_and_the_same_ones_again(page, site, host_form):
    link, survey = host_form(UNGROUPED), parse_survey(UNGROUPED).survey
    noisy = survey.draw(EVERY_ANSWER, lambda count: b"\xbc" * count)
    page.goto(link)
    page.load_coins(0xBC)
    page.fill(EVERY_ANSWER)
    assert page.evaluate("() => [...new FormData(document.forms[0]).values()].join('')") == "30"
    page.press("save")
    page.says("saved")
    posted = submit(page, site)
    page.goto(link)
    page.press("me")
    page.says("saved")
    assert submit(page, site) == posted
    posted["used"] = json.loads(posted["used"])
    assert posted == noisy | {"age": "30", "twocoin_design": survey.design}
    assert [kept["answers"] for kept in stored(page).values()] == [noisy]


def test_the_hosts_button_is_held_until_it_can_flip_the_coins(page, site, host_form):
    page.goto(host_form(YES_NO))
    page.find("fieldset")
    page.click("#go")
    page.find("fieldset", wording("unanswered"))
    page.evaluate("() => document.forms[0].submit()")
    page.find("[role=status]", wording("finish"))
    page.fill({"cheated": "yes"})
    assert (stored(page), site.posted) == ({}, [])
    posted = submit(page, site)
    assert stored(page)["form campus"]["answers"] == {"cheated": posted["cheated"]}
