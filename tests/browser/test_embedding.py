"""The tags that `twocoin embed` prints, on a second origin."""

import json

from playwright.sync_api import expect

from client.languages import translations
from collector.web.respondent import assets
from tests.browser.support import EVERY_ANSWER, fill, posts, press, says, send
from tests.support import EVERY_TYPE, YES_NO


def test_one_tag_shows_the_survey_on_another_site(page, collector, site, axe):
    wellbeing, sent = collector.publish(EVERY_TYPE), posts(page)
    strict = f"default-src 'none'; script-src {collector.url}; connect-src {collector.url}"
    policy = f'<meta http-equiv="Content-Security-Policy" content="{strict}">'
    link = site.show(collector.tag(wellbeing, "--group", "site=south"))
    site.files["/"] = site.files["/"].replace("<title>", f"{policy}<title>")
    page.goto(f"{link}?site=north&pid=panelist&lang=pt")
    expect(page.get_by_text("Já copiou num exame?")).to_be_visible()
    assert axe(page) == []
    page.get_by_role("combobox").select_option("en")
    expect(page.get_by_text("Student wellbeing")).to_be_visible()
    send(page, EVERY_ANSWER)
    says(page, "was counted")
    page.reload()
    says(page, translations()["pt"]["already"].split("\n")[1])
    assert [json.loads(body)["groups"] for body in sent] == [{"site": "south"}]
    assert wellbeing.counted == 1


def test_the_next_invitation_in_the_same_tab_is_noticed_and_an_anchor_is_not(page, collector, site):
    campus = collector.publish(YES_NO)
    first, second = (link.partition("#")[2] for link in collector.invite(campus.survey.id, 2))
    link = site.show(f'<a href="#top">Top</a>{collector.tag(campus)}')
    page.goto(f"{link}#{first}")
    fill(page)
    page.get_by_role("link", name="Top").click()
    page.go_back()
    press(page, "Flip the coins and send")
    says(page, "was counted")
    page.goto(f"{link}#{second}")
    says(page, "Someone has already answered")


def test_the_tag_pins_the_design_and_the_script(page, collector, site):
    campus = collector.publish(YES_NO)
    link = site.show(collector.tag(campus))
    page.goto(link.replace("127.0.0.1", "lan.test"))
    says(page, "cannot be shown")

    def weaken_under_the_same_fingerprint(route):
        reply = route.fetch()
        route.fulfill(response=reply, body=reply.text().replace('"3/5"', '"4/5"'))

    page.route("**/api/v1/surveys/*", weaken_under_the_same_fingerprint, times=1)
    page.goto(link)
    says(page, "cannot be shown")
    page.reload()
    expect(page.locator("fieldset")).to_be_visible()
    collector.publish(f"{YES_NO}epsilon = 3", id=campus.survey.id)
    page.reload()
    says(page, "cannot be shown")

    page.route("**/embed.js", lambda r: r.fulfill(response=r.fetch(), body="window.ran = true"))
    page.reload()
    assert page.evaluate("window.ran") is None


def test_a_collector_that_is_down_is_told(page, collector, site):
    campus = collector.publish(YES_NO)
    link = site.show(collector.tag(campus, "--lang", "fr"))
    line = page.get_by_text(translations()["fr"]["loading"])
    page.route("**/embed.js", lambda route: route.abort(), times=1)
    page.goto(link)
    expect(line).to_be_visible()
    page.route("**/api/v1/surveys/*", lambda route: route.abort())
    page.reload()
    says(page, translations()["fr"]["unreachable"].split("\n")[0])
    expect(line).to_have_count(0)


def test_a_translation_is_fetched_when_it_is_needed_and_pinned(page, collector, site):
    link = site.show(collector.tag(collector.publish(YES_NO)))
    french = translations()["fr"]
    assert french["sendPlain"] not in assets.embed_script()
    page.goto(f"{link}?lang=fr-CA")
    expect(page.locator(".promise h2")).to_have_text(french["promise"])
    forged = json.dumps(french | {"direct": french["protected"]})
    page.route("**/fr.json", lambda route: route.fulfill(response=route.fetch(), body=forged))
    page.reload()
    says(page, "could not be loaded")
