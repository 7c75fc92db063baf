"""A researcher in a real browser, against `twocoin serve`."""

import csv
import re
import secrets
from fractions import Fraction

import openpyxl
import pytest
from playwright.sync_api import expect

from client import parse_survey
from collector.store import Store
from estimator.planning.precision import needs
from tests.browser.support import fill, says, send
from tests.fieldwork import source_of
from tests.researcher import fill_every_type
from tests.support import EVERY_TYPE, ROOT, YES_NO, Server, report

# axe takes a control that happens to lie half under the bar with Save for one that is too small.
TALL = {"width": 1280, "height": 6000}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("study"), YES_NO)
    with Store(server.db) as store:
        store.ledger.set("students", Fraction(20))
        fill_every_type(store, 300, f'planned = 900\ncharge_to = "students"\n{EVERY_TYPE}')
        server.token = store.tokens.create("Mine")
    yield server
    server.stop()


def sign_in(page, study, path="/"):
    page.goto(f"{study.url}/dashboard{path}")
    page.get_by_label("Token").fill(study.token)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{study.url}/dashboard{path}")
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def keys(page, text):
    """Types the text, pressing Tab for each tab in it."""
    first, *rest = text.split("\t")
    page.keyboard.type(first)
    for words in rest:
        page.keyboard.press("Tab")
        page.keyboard.type(words)


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_a_whole_study_with_no_terminal_after_serve(serve, device, axe):
    server, page = serve(), device()
    page.goto(re.search(r"http\S+sign-in\S+", server.log.read_text())[0])
    button(page, "Sign in").click()
    token = page.locator("#secret").input_value()
    assert axe(page) == []
    page.get_by_role("link", name="I have saved it").click()
    page.get_by_role("link", name="New survey").click()

    page.get_by_label("Title").fill("Exam honesty")
    page.get_by_label("Wording").fill("Have you ever cheated?")
    sure = page.locator("#plan dd b").first
    expect(sure).to_have_text("80%")
    button(page, "One option").click()
    expect(page.get_by_label("Wording").nth(1)).to_be_focused()
    keys(page, "How often?\tnever\nonce\noften")
    expect(sure).to_have_text("95%")
    expect(page.locator(".odds").last).to_contain_text("of the 3 options")
    page.get_by_role("button", name="High privacy").click()
    expect(sure).to_have_text("82%")
    expect(page.get_by_role("button", name="High privacy", pressed=True)).to_be_focused()
    with page.expect_popup() as opened:
        button(page, "Preview").click()
    send(opened.value, {"q1": "yes", "q2": "once"})
    expect(opened.value.locator(".message:visible")).to_be_visible()
    button(page, "Save as draft").click()
    button(page, "Open survey").click()

    link = page.locator("#link1").input_value()
    for answer in ("yes", "no"):
        respondent = device()
        respondent.goto(link)
        send(respondent, {"q1": answer, "q2": "often"})
        says(respondent, "was counted")
        assert respondent.context.cookies() == []

    page.get_by_role("link", name="Results").click()
    expect(page.locator("#figures b").first).to_have_text("2")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Close survey").click()
    expect(page.locator(".finding h2")).to_have_text(["Have you ever cheated?", "How often?"])
    rows = list(csv.DictReader(downloaded(page, "Estimates as CSV").splitlines()))
    assert [row["option"] for row in rows] == ["yes", "never", "once", "often"]
    assert {row["n"] for row in rows} == {"2"}
    assert "Exam honesty" in downloaded(page, re.compile("^Report"))

    button(page, "Sign out").click()
    page.get_by_label("Token").fill(token)
    button(page, "Sign in").click()
    expect(page.get_by_role("link", name="Exam honesty")).to_be_visible()


def test_a_long_study_is_built_answered_on_a_phone_and_read(study, device, axe):
    page = sign_in(device(viewport=TALL), study, "/new")
    card = page.locator(".question[open]")

    def add(kind, wording, *, direct=False):
        count = page.locator(".question").count()
        button(page, kind).last.click()
        expect(page.locator(".question")).to_have_count(count + 1)
        page.keyboard.insert_text(wording)
        if direct:
            card.get_by_label("Ask directly").click()
            expect(card.locator(".pill")).to_have_text("Direct")

    def paste(label, lines):
        card.get_by_label(label, exact=True).fill("\n".join(lines))

    def turn_page(number, title):
        button(page, "Add a page").click()
        expect(page.locator(f'[id="page{number - 1}.title"]')).to_be_focused()
        page.keyboard.insert_text(title)

    page.get_by_label("Title").fill("Research practice")
    button(page, "Remove question 1").click()
    expect(button(page, "Undo")).to_be_focused()
    for wording in ("Your field?", "Your gender?", "Your rank?"):
        add("One option", wording, direct=True)
        paste("Option 1", ["first", "second", "third"])
    add("Yes or no", "Do you supervise?", direct=True)
    card.get_by_label("Who is asked").select_option(label="Depending on: Your rank?")
    card.get_by_label("third").check()
    turn_page(2, "Your work")
    add("Grid", "How often do you do these?", direct=True)
    paste("Item 1", [f"Practice {number}" for number in range(11)])
    card.get_by_label("Highest").fill("7")
    card.get_by_label("7", exact=True).fill("Always")
    add("Grid", "Do you agree?", direct=True)
    paste("Item 1", [f"Attitude {number}" for number in range(20)])
    turn_page(3, "Two protected questions")
    add("Yes or no", "Did you fabricate data?")
    add("Yes or no", "")
    button(page, "Save as draft").click()
    expect(card.get_by_label("Wording")).to_be_focused()
    expect(card.locator("#problem")).to_have_text("“Question 8”: Type its wording.")
    assert axe(page) == []
    page.keyboard.type("Did you falsify data?")
    expect(page.locator("#problem")).to_have_count(0)
    button(page, "Save as draft").click()
    expect(page.locator("#done")).to_contain_text("Saved")
    alone = parse_survey(f'{YES_NO}\n[[questions]]\nid = "other"\ntext = "?"')
    assert page.locator("#plan dd b").last.inner_text() == f"{needs(alone)[1]['n']:,}"
    button(page, "Open survey").click()

    link = page.locator("#link1").input_value()
    grids = {f"q5_{n}": "7" for n in range(1, 12)} | {f"q6_{n}": "2" for n in range(1, 21)}
    about = {"q1": "first", "q2": "second", "q3": "third", "q4": "yes"}
    phone = device(viewport={"width": 360, "height": 740})
    phone.goto(link)
    for answers in (about, grids):
        fill(phone, answers)
        button(phone, "Next").click()
    with phone.expect_request(lambda request: request.method == "POST") as sent:
        send(phone, {"q7": "yes", "q8": "no"})
    says(phone, "was counted")
    report = sent.value.post_data_json
    assert report["answers"].items() >= (about | grids).items()
    for _ in range(5):  # No figure is given for fewer.
        page.request.post(sent.value.url, data=report | {"id": secrets.token_hex(16)})

    page.get_by_role("link", name="Results").click()
    expect(page.locator("#figures b").first).to_have_text("6")
    rows = csv.DictReader(downloaded(page, "Estimates as CSV").splitlines())
    estimates = {(row["question"], row["option"]): row["estimate"] for row in rows}
    assert (float(estimates["q5_11", "mean"]), bool(estimates["q7", "yes"])) == (7, True)
    expect(page.locator("#findings")).to_contain_text("Did you falsify data?")


PAGES = [
    *("/", "/new", "/lab", "/tokens", "/budgets", "/nowhere", "/surveys/campus"),
    *("/surveys/campus/share", "/surveys/campus/settings", "/surveys/campus/delete"),
    *("/new?example=screening", "/surveys/wellbeing?by=site", "/surveys/wellbeing/edit"),
]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_axe_finds_nothing_on_any_page(study, device, axe, scheme, width):
    page = device(color_scheme=scheme, viewport=TALL | {"width": width})
    page.goto(f"{study.url}/dashboard/")
    found = {"sign-in": axe(page)}
    sign_in(page, study)
    for path in PAGES:
        page.goto(f"{study.url}/dashboard{path}")
        page.evaluate("document.querySelectorAll('details').forEach((it) => { it.open = true })")
        found[path] = axe(page)
    button(page, "Edit as file").click()
    page.locator("textarea#source").fill("id = ")
    button(page, "Save").click()
    expect(page.locator("#problem")).to_be_focused()
    found["refused file"] = axe(page)
    assert {path: faults for path, faults in found.items() if faults} == {}


def test_the_builder_works_by_keyboard_and_keeps_the_focus(study, page):
    def reach(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if button(page, name).evaluate("(it) => it === document.activeElement"):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    sign_in(page, study, "/new")
    page.get_by_label("Title").focus()
    keys(page, "By keys\n\t\t\t\tHow many?\t\t\tn")
    expect(page.get_by_label("Highest")).to_have_value("10")
    expect(page.get_by_label("Type", exact=True)).to_be_focused()
    reach("Yes or no")
    expect(page.locator('[id="q1.text"]')).to_be_focused()
    page.keyboard.type("Ever?")
    reach("Move up question 2")
    expect(button(page, "Move up question 1")).to_be_focused()
    expect(page.locator('[id="q0.text"]')).to_have_value("Ever?")
    reach("Save as draft")
    expect(page.get_by_role("heading", name="By keys")).to_be_visible()
    with Store(study.db) as store:
        questions = store.surveys.get("by-keys").survey.questions
    assert [(q.text, q.type) for q in questions] == [("Ever?", "yes_no"), ("How many?", "number")]


def test_unsaved_work_outlives_its_session_and_an_unreachable_server(study, page):
    alerts = []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.accept()))
    sign_in(page, study, "/new")
    page.get_by_label("Title").fill("Patient")
    page.get_by_label("Wording").fill("Still here?")
    page.context.clear_cookies()
    for offline, words in ((True, "cannot be reached"), (False, "sign in on another tab")):
        page.context.set_offline(offline)
        for name in ("Download file", "Save as draft", "Scale"):
            with page.expect_event("dialog"):
                button(page, name).click()
            assert words in alerts.pop()
    sign_in(page.context.new_page(), study)
    with page.expect_download() as download:
        button(page, "Download file").click()
    assert download.value.suggested_filename == "survey.toml"
    assert "Still here?" in download.value.path().read_text()
    button(page, "Save as draft").click()
    expect(page.get_by_role("heading", name="Patient")).to_be_visible()


def test_nothing_is_lost_by_typing_early_by_the_type_menu_or_by_removing_a_gate(study, page):
    sign_in(page, study, "/new")
    held, card = [], page.locator(".question").nth(1)
    page.route("**/new", lambda route: held.append(route))
    button(page, "One option").click()
    keys(page, "How often, in all?\tnever\nonce")
    page.get_by_label("Title").fill("Hasty")
    page.unroute_all()  # Lets the held requests through.
    expect(card.get_by_label("Wording")).to_have_value("How often, in all?")
    expect(page.get_by_label("Title")).to_be_focused()
    expect(page.get_by_label("Title")).to_have_value("Hasty")
    assert held

    card.get_by_label("Type").focus()
    for key, kind in (("ArrowUp", "Yes or no"), ("End", "Grid of yes"), ("Home", "Yes or no")):
        page.keyboard.press(key)
        expect(card.locator(".gist small")).to_contain_text(kind)
    page.keyboard.press("ArrowDown")
    expect(card.get_by_label("Option 2", exact=True)).to_have_value("once")

    card.get_by_label("Who is asked").select_option("q1")
    expect(card.locator(".gist small")).to_contain_text("follow-up")
    page.locator(".question summary").first.click()
    button(page, "Remove question 1").click()
    expect(page.locator(".gist small").last).to_contain_text("of a removed question")
    button(page, "Save as draft").click()
    expect(page.get_by_label("Who is asked")).to_be_focused()


def test_a_long_survey_lists_its_earliest_questions_as_conditions_on_request(study, page):
    with Store(study.db) as store:
        source = source_of("", "long", **{f"q{i}": "" for i in range(33)})
        store.surveys.save(parse_survey(source), draft=True)
    card = sign_in(page, study, "/surveys/long/edit").locator(".question").last
    card.locator("summary").first.click()
    menu = card.get_by_label("Who is asked")
    expect(menu.locator("option")).to_have_count(1 + 30 + 1)
    menu.select_option(label="An earlier question…")
    menu.select_option(label="Depending on: q0?")
    expect(card.locator(".gist small")).to_contain_text("follow-up")
    button(page, "Save").click()
    page.wait_for_url(re.compile("done="))
    expect(menu).to_have_value("q0")


def test_two_tabs_and_the_settings_lose_nothing_unasked(study, page):
    alerts = []
    with Store(study.db) as store:
        store.surveys.copy("campus", "twice")
    sign_in(page, study, "/surveys/twice/edit")
    other = page.context.new_page()
    other.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
    other.goto(f"{study.url}/dashboard/surveys/twice/settings")
    other.get_by_label("Opens").fill("2099-05-01T18:00")
    other.get_by_label("Its name in the link").fill("thrice")
    button(other, "Copy survey").click()
    assert alerts == ["Save your changes first."]
    button(other, "Open survey").click()
    expect(other.locator(".named .pill")).to_have_text("Scheduled")

    page.get_by_label("Title").fill("Mine")
    button(page, "Save").click()
    expect(page.locator("#asking")).to_contain_text("opening time")
    button(page, "Yes or no").click()
    page.keyboard.type("Ever?")
    expect(page.locator(".gist b").last).to_have_text("Ever?")
    button(page, "Save").click()
    expect(page.locator("#asking")).to_be_focused()
    with Store(study.db) as store:
        assert store.surveys.get("twice").status == "scheduled"


def test_going_back_leaves_no_tick_on_a_question_that_is_marked_protected(study, page):
    page.on("dialog", lambda dialog: dialog.accept())
    sign_in(page, study, "/new")
    direct = page.get_by_label("Ask directly").first
    direct.click()
    expect(page.locator(".question .pill").first).to_have_text("Direct")
    page.get_by_role("link", name="Coin lab").click()
    page.wait_for_url("**/lab")
    page.go_back()
    expect(page.locator(".question .pill").first).to_have_text("Protected")
    assert not direct.is_checked()


def test_the_builder_works_without_scripts(study, device):
    page = sign_in(device(java_script_enabled=False), study, "/new")
    page.get_by_label("Title").fill("Plain")
    page.get_by_label("Wording").fill("Ever?")
    button(page, "Scale").click()
    page.get_by_label("Wording").nth(1).fill("How much?")
    button(page, "Save as draft").click()
    expect(page.locator("#done")).to_contain_text("Saved")
    expect(page.locator(".odds").last).to_contain_text("of the 5 options")


def test_the_lab_and_the_results_follow_their_controls(study, page):
    sign_in(page, study, "/lab")
    epsilon, error = page.locator("#epsilon"), page.locator("dd b").nth(1)
    page.get_by_role("slider", name="First coin").press("End")
    expect(epsilon).to_have_text(re.compile("5.(29|3)"))
    page.get_by_role("slider", name="Respondents").press("End")
    expect(error).to_have_text(re.compile(r"^0\.04"))
    expect(page.locator("#announcer")).to_contain_text("Typical error 0.04")
    page.goto(f"{study.url}/dashboard/surveys/wellbeing")
    page.get_by_label("Break down by").select_option("site")
    expect(page.locator(".plot").first.locator(".group")).to_have_text(["north", "south"])
    assert "north" in downloaded(page, "Estimates as JSON")


def test_a_schedule_and_invitations_are_made_in_the_researchers_zone(study, device, axe):
    page = sign_in(device(timezone_id="Asia/Tokyo"), study, "/surveys/wellbeing/settings")
    page.get_by_label("Closes").fill("2099-05-01T18:00")
    button(page, "Save schedule").click()
    button(page, "Confirm and save").click()  # It then collects next year too, which pays.
    expect(page.get_by_text("Saved as 1 May 2099, 18:00 UTC+09:00")).to_be_visible()
    page = sign_in(device(timezone_id="America/Lima"), study, "/surveys/wellbeing/settings")
    expect(page.get_by_label("Closes")).to_have_value("2099-05-01T18:00")
    expect(page.get_by_label("Time zone")).to_have_value("Asia/Tokyo")
    page.get_by_role("link", name="Share").click()
    people = page.get_by_label("Or a list of people")
    people.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"a" * 8_000_001})
    assert "over 8 MB" in people.evaluate("(it) => it.validationMessage")
    people.set_input_files([])
    unscripted = page.request.post(page.url.replace("share", "invitations"), data=b"a" * 8_000_001)
    assert unscripted.text().startswith("This file is over the limit of 8 MB")
    page.get_by_label("Number of links").fill("3")
    page.get_by_label("Their site").select_option("north")
    button(page, "Create invitations").click()
    with page.expect_download() as download:
        button(page, "Download the links").click()
    assert download.value.path().read_text().count("?site=north#invitation=") == 3
    expect(page.get_by_role("heading", name="3 invitations made")).to_be_visible()
    assert axe(page) == []


def test_a_menu_keeps_the_address_and_shows_no_old_figures_offline(study, device):
    page = sign_in(device(), study, "/surveys/wellbeing?level=0.9")
    page.get_by_label("Break down by").select_option("site")
    page.wait_for_url("**/*by=site*")
    expect(page.locator("#findings")).to_contain_text("90% interval")
    page.context.set_offline(True)
    page.get_by_label("Break down by").select_option("")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator(".plot")).to_have_count(0)
    page.context.set_offline(False)
    page.get_by_label("Break down by").select_option("site")
    expect(page.locator("#findings")).to_contain_text("north")


def test_options_move_by_keyboard_and_a_scale_takes_labels(study, page):
    sign_in(page, study, "/new")
    page.get_by_label("Title").fill("Moved")
    page.get_by_label("Wording").fill("Ever?")
    button(page, "One option").click()
    expect(page.get_by_label("Wording").nth(1)).to_be_focused()
    keys(page, "When?\tnever\nonce\noften\t")
    for row in (3, 2):
        expect(button(page, f"Move up question 2, option {row}")).to_be_focused()
        page.keyboard.press("Enter")
    expect(button(page, "Move up question 2, option 1")).to_be_focused()
    button(page, "Scale").click()
    expect(page.get_by_label("Wording").nth(2)).to_be_focused()
    keys(page, "How much?\t\t7\tNot at all")
    page.get_by_label("7", exact=True).fill("Very")
    page.get_by_role("button", name="List as options").click()
    card = page.locator(".question").last
    card.get_by_label("Option 8", exact=True).fill("Varies")
    card.get_by_label("Option 9", exact=True).fill("Do not know")
    card.get_by_label("Missing: option 9").check()
    expect(card.locator(".live").first).to_contain_text("“Varies” 8, “Do not know” none")
    button(page, "Save as draft").dblclick()
    expect(page.get_by_role("heading", name="Moved")).to_be_visible()
    with Store(study.db) as store:
        _, when, scale = store.surveys.get("moved").survey.questions
    assert when.cells == ("often", "never", "once")
    assert [option.text for option in scale.options[:7]] == ["Not at all", *"23456", "Very"]
    assert scale.mean_points == (*range(1, 9), None)


def test_no_figures_stay_under_an_input_that_they_are_not_for(study, page):
    sign_in(page, study, "/lab")
    failure, outcome = page.locator("#failure"), page.locator("#outcome")
    page.locator("#truth").fill("0.667")
    expect(outcome.locator("#epsilon")).to_have_text("1.62")
    page.locator("#prevalence").fill("0.005")
    expect(outcome.get_by_role("img")).to_have_accessible_name(re.compile(r"true 0\.5%"))
    page.locator("#truth").fill("0.005")
    expect(failure).to_contain_text("First coin")
    expect(outcome.locator("dd")).to_have_count(0)
    page.goto(f"{study.url}/dashboard/new")
    page.context.set_offline(True)
    page.get_by_text("What is epsilon?").click()
    page.get_by_label("Epsilon budget").fill("1")
    expect(failure).to_contain_text("cannot be reached")
    expect(page.locator("#plan b:visible, .odds p:visible")).to_have_count(0)
    page.context.set_offline(False)
    expect(page.locator("#epsilon")).to_have_text("1")


def test_a_room_sees_the_count_and_then_the_recorded_share_become_the_true_one(study, device, axe):
    with Store(study.db) as store:
        survey = store.surveys.save(parse_survey(YES_NO.replace('"campus"', '"hall"'))).survey
    page = device(reduced_motion="no-preference")
    page.clock.install()
    sign_in(page, study, "/surveys/hall/share")
    page.get_by_role("link", name="Show on a projector").click()
    assert page.get_by_role("img").bounding_box()["height"] > 500
    assert axe(page) == []
    for answer in ["yes"] * 7 + ["no"] * 13:
        body = report(survey) | {"answers": {"cheated": answer}}
        page.request.post(f"{study.url}/api/v1/surveys/hall/reports", data=body)
    page.clock.fast_forward(6000)
    expect(page.locator("#count")).to_have_text("20")
    button(page, "Close the survey and show the results").click()
    expect(page.locator(".reveal b")).to_have_text(["35%", "35%"])
    page.clock.fast_forward(5000)
    expect(page.locator(".reveal b")).to_have_text(["35%", "25%"])


def test_an_imported_form_goes_to_a_translator_and_comes_back(study, device, axe, tmp_path):
    page = sign_in(device(viewport=TALL), study, "/import")
    page.get_by_label("A Qualtrics .qsf file").set_input_files(ROOT / "examples/work.xlsx")
    button(page, "Read the file").click()
    page.locator("[value=stole]").check()
    expect(page.locator("#changes")).to_contain_text("Left out")
    assert axe(page) == []
    button(page, "Create the draft").click()
    page.get_by_text("Consent and languages").click()
    page.get_by_label("Translate into").fill("Italian")
    button(page, "Translate").click()
    page.get_by_text("A spreadsheet for a translator").click()
    with page.expect_download() as download:
        button(page, "Download the sheet").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    book = openpyxl.load_workbook(path)
    book.active["D2"] = "Al lavoro"
    book.save(path)
    page.get_by_label("The sheet that came back").set_input_files(path)
    button(page, "Take it in").click()
    expect(page.get_by_label("Title", exact=True)).to_have_value("Al lavoro")
    button(page, "Save").click()
    expect(page.locator("#done")).to_contain_text("Saved")
    expect(page.get_by_label("Title", exact=True)).to_have_value("Al lavoro")


def test_a_charge_is_confirmed_in_the_builder(study, device, axe):
    page = device(viewport=TALL)
    sign_in(page, study, "/surveys/campus/edit")
    page.get_by_text("Fieldwork").click()
    page.get_by_label("Charge to the yearly budget").select_option("students")
    button(page, "Save").click()
    expect(page.locator("#asking")).to_be_focused()
    assert axe(page) == []
    button(page, "Confirm and save").click()
    expect(page.locator("#done")).to_contain_text("Saved")
    with Store(study.db) as store:
        assert store.ledger.get("students").charges[-1].purpose == "survey campus"
