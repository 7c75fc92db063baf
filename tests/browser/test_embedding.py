"""The tags that `twocoin embed` prints, on a second origin."""

import csv
import json
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from client import parse_survey
from collector import assets
from tests.browser.support import EVERY_ANSWER, fill, load_coins, posts, says, send, stored
from tests.support import EVERY_TYPE, YES_NO, rows, run

UNGROUPED = EVERY_TYPE.replace('[groups]\nsite = ["north", "south"]', "")


def tag_for(collector, published, *options):
    arguments = ("--db", collector.db, "--public-url", collector.url, *options)
    return run("embed", published.survey.id, *arguments).stdout


@pytest.fixture
def host_form(site, tmp_path):
    """Puts a survey into a form on the other site, with no collector anywhere."""

    def build(source, *options, fields=""):
        file, script = tmp_path / "survey.toml", tmp_path / "twocoin.js"
        file.write_text(source, encoding="utf-8")
        tag = run("embed", file, "--form", "--output", script, *options).stdout
        site.files["/twocoin.js"] = script.read_text(encoding="ascii")
        return site.show(
            f'<form method="post" action="/next"><label>Age <input name="age" value="30"></label>'
            f'{fields}{tag}<button name="move" value="next">Next</button></form>'
        )

    return build


def test_one_tag_shows_the_survey_on_another_site(page, collector, site, axe):
    wellbeing, sent = collector.publish(EVERY_TYPE), posts(page)
    strict = f"default-src 'none'; script-src {collector.url}; connect-src {collector.url}"
    policy = f'<meta http-equiv="Content-Security-Policy" content="{strict}">'
    link = site.show(tag_for(collector, wellbeing, "--group", "site=south"))
    site.files["/"] = site.files["/"].replace("<title>", f"{policy}<title>")
    page.goto(f"{link}?site=north&pid=panelist&lang=pt")
    expect(page.get_by_text("Já copiou num exame?")).to_be_visible()
    assert axe(page) == []
    page.get_by_role("combobox").select_option("en")
    expect(page.get_by_text("Student wellbeing")).to_be_visible()
    send(page, EVERY_ANSWER)
    says(page, "was counted")
    page.reload()
    says(page, assets.translations()["pt"]["already"].split("\n")[1])
    assert [json.loads(body)["groups"] for body in sent] == [{"site": "south"}]
    assert wellbeing.counted == 1


def test_the_tag_pins_the_design_and_the_script(page, collector, site):
    campus = collector.publish(YES_NO)
    link = site.show(tag_for(collector, campus))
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


def test_a_host_form_gets_only_the_noisy_answers_and_the_same_ones_again(page, site, host_form):
    field = '<input id="QR~QID1" name="QID1" aria-label="Response">'
    link = host_form(UNGROUPED, "--field", 'cheated=[id="QR~QID1"]', fields=field)
    noisy = parse_survey(UNGROUPED).survey.draw(EVERY_ANSWER, lambda count: b"\xc8" * count)
    load_coins(page, 0xC8)
    page.goto(link)
    fill(page, EVERY_ANSWER)
    values = page.evaluate("[...new FormData(document.forms[0]).values()].join('')")
    assert values == "30"
    expect(page.get_by_label("Response")).not_to_be_editable()
    page.get_by_role("button", name="Flip the coins and save").click()
    for _ in range(2):
        says(page, "Your response is ready")
        page.get_by_role("button", name="Next").click()
        page.wait_for_url("**/next")
        page.goto(link)
    assert site.posted[0] == site.posted[1]
    posted = dict(parse_qsl(site.posted[0]))
    posted |= {"cheated": posted.pop("QID1"), "used": json.loads(posted["used"])}
    assert posted == noisy | {"age": "30", "move": "next"}
    assert [kept["answers"] for kept in stored(page).values()] == [noisy]


def test_a_missing_host_field_is_told_before_any_question(page, host_form):
    page.goto(host_form(YES_NO, "--field", "cheated=#absent"))
    says(page, "no field for the response")


def test_the_hosts_own_button_flips_the_coins_and_its_export_regresses(
    page, site, host_form, tmp_path
):
    link = host_form(f"shared_device = true\n{YES_NO}", "--shared")
    load_coins(page, 0)
    people = [(0, "yes"), (0, "no"), (1, "yes"), (1, "yes"), (1, "no")]
    for age, answer in people:
        page.goto(link)
        page.get_by_label("Age", exact=True).fill(str(age))
        fill(page, {"cheated": answer})
        page.get_by_role("button", name="Next").dispatch_event("click")
        page.wait_for_url("**/next")
    responses = [dict(parse_qsl(body)) for body in site.posted]
    assert responses == [{"age": str(x), "move": "next", "cheated": y} for x, y in people]

    with (export := tmp_path / "export.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(responses[0]))
        table.writeheader()
        table.writerows(responses * 100)
    terms = rows("regress", export, "cheated ~ age", "--truth", 0.6, "--yes", 0.5)
    # Reported shares of 1/2 and 2/3 are true shares of 1/2 and 7/9: log odds of 0 and ln 3.5.
    assert [term["coefficient"] for term in terms] == pytest.approx([0, 1.2528], abs=0.03)
