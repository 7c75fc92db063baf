"""A host's form fails closed: it gets what the coins gave, or blanks that depend on no answer."""

import csv
import json
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from client import parse_survey
from tests.browser.support import EVERY_ANSWER, UNGROUPED, fill, load_coins, press, says, stored
from tests.support import YES_NO, rows

CHECKLIST = f'{YES_NO}type = "checklist"\noptions = ["exam", "essay"]'
DESIGN = parse_survey(YES_NO).survey.design
SAVE = "Flip the coins and save"
TEXT_FIELD = '<input id="QR~QID1" name="QID1" aria-label="Response">'


@pytest.fixture
def host_form(site, tmp_path):
    """Puts a survey into a form on the other site, with no collector anywhere."""

    def build(source, *options, fields=""):
        tag = site.add_form_script(source, tmp_path, *options)
        return site.show(
            f'<form method="post" action="/next"><label>Age <input name="age" value="30"></label>'
            f'{fields}{tag}<button name="move" value="next" id="background">Next</button></form>'
        )

    return build


def submit(page, site, button="Next"):
    press(page, button)
    page.wait_for_url("**/next")
    return dict(parse_qsl(site.posted[-1]))


def is_held(page, act):
    """Whether the form stays. A submission that goes fires `formdata` at once."""
    page.evaluate("() => { document.forms[0].onformdata = () => { window.name = 'sent'; }; }")
    act()
    return page.evaluate("(document.forms[0].onformdata = null) ?? window.name") != "sent"


def test_a_host_form_gets_only_the_noisy_answers_and_the_same_ones_again(page, site, host_form):
    link = host_form(UNGROUPED, "--field", "cheated=#QR~QID1", fields=TEXT_FIELD)
    survey = parse_survey(UNGROUPED).survey
    noisy = survey.draw(EVERY_ANSWER, lambda count: b"\xc8" * count)
    load_coins(page, 0xC8)
    page.goto(link)
    fill(page, EVERY_ANSWER)
    assert page.evaluate("[...new FormData(document.forms[0]).values()].join('')") == "30"
    expect(page.get_by_label("Response")).not_to_be_editable()
    press(page, SAVE)
    says(page, "Your response is ready")
    posted = submit(page, site)
    page.goto(link)
    press(page, "That was me")
    says(page, "Your response is ready")
    assert submit(page, site) == posted
    posted |= {"cheated": posted.pop("QID1"), "used": json.loads(posted["used"])}
    assert posted == noisy | {"age": "30", "move": "next", "twocoin_design": survey.design}
    assert [kept["answers"] for kept in stored(page).values()] == [noisy]


def test_a_second_person_is_told_and_answers_for_themselves(page, site, host_form, axe):
    link = host_form(YES_NO)
    load_coins(page, 0)
    page.goto(link)
    fill(page, {"cheated": "yes"})
    assert submit(page, site)["cheated"] == "yes"
    page.goto(link)
    says(page, "Someone has already answered")
    assert is_held(page, lambda: press(page, "Next"))
    assert axe(page) == []
    press(page, "I am someone else")
    fill(page, {"cheated": "no"})
    assert submit(page, site)["cheated"] == "no"


@pytest.mark.parametrize(
    "source", [CHECKLIST, f"{YES_NO}optional = true"], ids=["list", "optional"]
)
def test_ticking_nothing_goes_through_the_coins_and_only_on_purpose(page, site, host_form, source):
    survey = parse_survey(source).survey
    page.goto(host_form(source))
    expect(page.locator("fieldset")).to_be_visible()
    assert is_held(page, lambda: page.get_by_label("Age", exact=True).press("Enter"))
    assert is_held(page, lambda: page.evaluate("document.forms[0].submit()"))
    expect(page.get_by_text("Please finish this part first")).to_be_visible()
    assert stored(page) == {}
    posted = submit(page, site)
    [noisy] = stored(page)["form campus"]["answers"].values()
    written = noisy if isinstance(noisy, str) else json.dumps(noisy, separators=(",", ":"))
    assert (posted["cheated"], posted["twocoin_design"]) == (written, survey.design)


def test_without_the_script_there_is_nowhere_to_type(page, site, host_form, tmp_path):
    link = host_form(YES_NO, "--field", "cheated=#QR~QID1", fields=TEXT_FIELD)
    tag = site.add_form_script(YES_NO, tmp_path, "--field", "cheated=#QR~QID1")
    page.goto(site.show(f"<form>{TEXT_FIELD}<div></div></form>", "/inner"))
    page.locator("div").evaluate("(place, tag) => { place.innerHTML = tag; }", tag)
    expect(page.get_by_label("Response")).to_be_hidden()
    page.route("**/campus.js", lambda route: route.abort())
    page.goto(link)
    expect(page.get_by_text("it could not be loaded")).to_be_visible()
    expect(page.get_by_label("Response")).to_be_hidden()
    assert submit(page, site) == {"age": "30", "move": "next"}


def test_an_unusable_field_is_told_before_any_question_and_holds_the_form(page, host_form):
    radios = "".join(f'<input type="radio" name="cheated" value="{v}">' for v in ("yes", "no"))
    for options, fields in [
        (["--field", "cheated=#absent"], TEXT_FIELD),
        (["--field", "cheated=>>"], TEXT_FIELD),
        (["--field", "cheated=#QR~QID1", "--field", "twocoin_design=#QR~QID1"], TEXT_FIELD),
        ([], radios),
        ([], '<input name="cheated" disabled>'),
    ]:
        page.goto(host_form(YES_NO, *options, fields=fields))
        says(page, "no field for the response")
        assert is_held(page, lambda: press(page, "Next")), fields


def test_a_required_field_holds_the_form_even_without_consent(page, site, host_form):
    source = f'consent = "It is voluntary."{YES_NO}'
    page.goto(host_form(source, fields='<input name="cheated" required>'))
    press(page, "I agree")
    assert is_held(page, lambda: press(page, "Next"))
    expect(page.locator(".error")).to_have_text("Choose an answer.")
    page.reload()
    press(page, "I do not agree")
    says(page, "go on with the rest of the form")
    assert is_held(page, lambda: press(page, "Next"))
    page.goto(host_form(source))
    press(page, "I do not agree")
    assert submit(page, site) == {"age": "30", "move": "next"}


def test_previous_flips_nothing_and_reset_empties_nothing(page, site, host_form):
    buttons = '<button value="moveprev">Zurück</button><button>Später</button><input type="reset">'
    link = host_form(YES_NO, fields=f'<input name="cheated" value="yes">{buttons}')
    load_coins(page, 0)
    page.goto(link)
    fill(page, {"cheated": "no"})
    assert is_held(page, lambda: press(page, "Später"))
    press(page, "Reset")
    assert submit(page, site, "Zurück") == {"age": "30"}
    assert stored(page) == {}
    page.goto(link)
    fill(page, {"cheated": "no"})
    press(page, SAVE)
    says(page, "Your response is ready")
    press(page, "Reset")
    expect(page.locator("[name=cheated]")).to_have_value("no")
    assert submit(page, site)["twocoin_design"] == DESIGN


def test_a_button_in_doubt_neither_skips_the_coins_nor_flips_them(page, site, tmp_path):
    tag = site.add_form_script(CHECKLIST, tmp_path)
    for label, buttons in [
        ("Zurück", '<button>Zurück</button><button type="button">Weiter</button>'),
        ("Submit", "<button formnovalidate>Submit</button>"),
        ("Send it back", "<button>Send it back</button>"),
    ]:
        page.goto(site.show(f'<form method="post" action="/next">{tag}{buttons}</form>'))
        expect(page.locator("fieldset")).to_be_visible()
        assert is_held(page, lambda label=label: press(page, label)), buttons
        expect(page.get_by_text("Please finish this part first")).to_be_visible()
    press(page, SAVE)
    says(page, "Your response is ready")
    assert "twocoin_design" in submit(page, site, "Send it back")


def test_two_surveys_in_one_form_each_get_a_fingerprint(page, site, host_form, tmp_path):
    other = CHECKLIST.replace("campus", "other").replace('"cheated"', '"where"')
    page.goto(host_form(YES_NO, fields=site.add_form_script(other, tmp_path)))
    fill(page)
    posted = submit(page, site)
    designs = {value for name, value in posted.items() if name.startswith("twocoin_design")}
    assert designs == {DESIGN, parse_survey(other).survey.design}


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
    assert responses == [
        {"age": str(x), "move": "next", "cheated": y, "twocoin_design": DESIGN} for x, y in people
    ]

    with (export := tmp_path / "export.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(responses[0]))
        table.writeheader()
        table.writerows(responses * 100)
    terms = rows("regress", export, "cheated ~ age", "--truth", 0.6, "--yes", 0.5)
    # Reported shares of 1/2 and 2/3 are true shares of 1/2 and 7/9: log odds of 0 and ln 3.5.
    assert [term["coefficient"] for term in terms] == pytest.approx([0, 1.2528], abs=0.03)


def test_a_person_who_gets_another_arm_of_an_experiment_does_not_flip_again(page, site, host_form):
    source = f'experiment = "trial"{YES_NO}'
    page.goto(host_form(source))
    fill(page)
    assert submit(page, site)["twocoin_design"] == DESIGN
    page.goto(host_form(source.replace("campus", "other")))
    press(page, "That was me")
    says(page, "already answered")
    assert submit(page, site) == {"age": "30", "move": "next"}
