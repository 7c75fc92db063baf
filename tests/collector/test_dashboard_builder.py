"""The form edits a survey's file, and loses nothing that it does not show."""

import io
import tomllib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from werkzeug.datastructures import MultiDict

from client import parse_survey
from client.surveyfile.editing import rewritten
from collector.web.dashboard.builder import form_reader, layout
from collector.web.dashboard.builder.draft import Draft
from estimator.planning.levels import PRIVACY_LEVELS
from tests.researcher import Collector, fill_every_type
from tests.support import EVERY_TYPE, YES_NO

WRITTEN = '''# Approved by the board.
id = "hand"
title.en = "By hand"   # the working title
title.pt = "À mão"
closes = 2099-06-30T18:00:00+02:00
description = """
Two lines,
[[questions]]
"""

[groups]
year = [1, 2]

# About a.
[[questions]]
id = "a"
text = 'A?'  # as in the pilot

# About b.
[[questions]]
id = "b"
text = { en = "B?", pt = "Bê?" }

# About c.
[[questions]]
id = "c"
text = "C?"
assume = [0.1]
[questions.coins]
truth = "2/3"  # as with a die

# About d.
[[questions]]
id = "d"
type = "choice"
text = "D?"
options = [
  "one",  # the first
  2,
  { id = "three", text = "Three" },
]

# Together.
[[linked]]
questions = ["a", "b"]
total_epsilon = 2
steps = { a = 2, b = 3 }
'''
INLINE = """id = "hand"
title = "Inline"
groups = { year = [1, 2] }
questions = [
  { id = "a", text = "A?" },  # first
  { id = "b", text = "B?", type = "checklist", options = ["x", "y"] },
]
"""
SCATTERED = """id = "hand"
title = { en = "Scattered" }
  [[questions]]
  id = "a"
  text.en = "A?"
  text.es = "¿A?"
[groups]
year = [1, 2]
[[questions]]
id = "b"
[questions.text]
en = "B?"
[[linked]]
questions = ["a", "b"]
total_epsilon = 2
[[questions]]
id = "c"
text = "C?"
type = "choice"
[[questions.options]]
id = "x"
text = "X"
[[questions.options]]
id = "y"
text = "Y\""""


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "twocoin.db", EVERY_TYPE)
    collector.store.surveys.save(parse_survey(WRITTEN), draft=True)
    return collector


@pytest.fixture
def page(collector):
    return collector.signed_in()("/surveys/hand/edit")


def saved(collector, page, typed=None, id="hand"):
    page = page.press("Save", typed)
    assert page.status == 200, page.soup.select_one("#problem").text
    return tomllib.loads(collector.source(id))


def comments(source):
    return sorted(line.partition("# ")[2] for line in source.splitlines() if "# " in line)


def test_saving_an_untouched_form_changes_no_byte(collector):
    visit = collector.signed_in()
    for id, source in (("hand", WRITTEN), ("wellbeing", EVERY_TYPE)):
        page = visit(f"/surveys/{id}/edit").press("Português").press("Edit as file")
        assert "Saved." in page.press("Edit as form").press("Save").text
        assert collector.source(id) == source


def test_an_edit_changes_only_its_own_value(collector, page):
    saved(collector, page, {"title": "By foot", "q1.text": "Be?", "q2.truth": "3/5"})
    expected = WRITTEN.replace("By hand", "By foot").replace('"B?"', '"Be?"').replace("2/3", "3/5")
    assert collector.source("hand") == expected


def test_a_question_moves_with_its_comments(collector, page):
    page = page.press("Move up question 3").press("Move down question 1")
    data = saved(collector, page.press("Scale"), {"q4.text": "E?", "q0.hint": "Think."})
    assert [question["id"] for question in data["questions"]] == ["c", "a", "b", "d", "q5"]
    source = collector.source("hand")
    assert comments(source) == comments(WRITTEN)
    for id in "abcd":
        assert f'# About {id}.\n[[questions]]\nid = "{id}"' in source
    assert "# Together.\n[[linked]]" in source


def test_links_follow_a_renamed_or_removed_question(collector, page):
    [linked] = saved(collector, page, {"q0.id": "z"})["linked"]
    assert (linked["questions"], linked["steps"]) == (["z", "b"], {"z": 2, "b": 3})
    page = collector.signed_in()("/surveys/hand/edit").press("Remove question 2")
    assert "linked" not in saved(collector, page)


def test_a_change_of_type_drops_what_the_new_type_cannot_have(collector, page):
    data = saved(collector, page, {"q2.type": "number", "q3.type": "checklist"})
    assert data["questions"][2] == {"id": "c", "text": "C?", "type": "number", "min": 0, "max": 10}
    assert len(data["questions"][3]["options"]) == 3


def test_every_step_can_be_undone_and_redone(collector, page):
    page = page.press("Remove question 1", {"title": "Kept"}).press("Remove question 1")
    page = page.press("Update question 1", {"q0.type": "number"})
    for verb in ("Undo", "Undo", "Undo", "Undo", "Redo"):
        page = page.press(verb)
    saved(collector, page)
    assert collector.source("hand") == WRITTEN.replace("By hand", "Kept")


def test_options_are_reworded_removed_and_pasted(collector, page):
    data = saved(collector, page, {"q3.options": ["uno", "", "Drei", "four\r\n five \r\n"]})
    three = {"id": "three", "text": "Drei"}
    assert data["questions"][3]["options"] == ["uno", three, "four", "five"]


def test_translating_keeps_the_other_languages_and_the_design(collector, page):
    design = collector.store.surveys.get("hand").survey.design
    page = page.press("Translate", {"new_language": "es"})
    data = saved(collector, page, {"q1.text": "¿Be?", "q3.options": ["uno", "", "tres"]})
    assert data["questions"][1]["text"] == {"en": "B?", "pt": "Bê?", "es": "¿Be?"}
    one, two, _ = data["questions"][3]["options"]
    assert (one, two) == ({"id": "one", "text": {"en": "one", "es": "uno"}}, 2)
    assert collector.store.surveys.get("hand").survey.design == design


def test_a_translation_that_becomes_the_main_language_changes_no_wording(collector, page):
    data = saved(collector, page, {"language": "Portuguese"})
    assert (data["language"], data["title"]) == ("pt", {"en": "By hand", "pt": "À mão"})
    assert data["questions"][0]["text"] == {"en": "A?"}
    page = collector.signed_in()("/surveys/hand/edit")
    assert (page.value("title"), page.value("q0.text")) == ("À mão", "A?")
    assert saved(collector, page, {"q0.text": "Á?"})["questions"][0]["text"] == {
        "en": "A?",
        "pt": "Á?",
    }


def test_once_answered_the_wording_can_change_and_the_design_cannot(tmp_path):
    collector = Collector(tmp_path / "db")
    start, end = EVERY_TYPE.index("options = ["), EVERY_TYPE.index("epsilon = 1.5")
    source = f'{EVERY_TYPE[:start]}options = ["nevr", "a", "b", "c"]\n{EVERY_TYPE[end:]}'
    fill_every_type(collector.store, 5, source)
    visit = collector.signed_in()
    typed = {"q1.options": ["never", "a", "b", "c"]}
    data = saved(collector, visit("/surveys/wellbeing/edit"), typed, "wellbeing")
    assert data["questions"][1]["options"][0] == {"id": "nevr", "text": "never"}
    page = visit("/surveys/wellbeing/edit").press("Save", {"q1.options": ["", "a", "b", "c"]})
    assert (page.status >= 400, page.press("Undo").value("q1.options")) == (True, "never")
    page = visit("/surveys/wellbeing/edit").press("Edit as file")
    page = page.press("Save", {"source": source.replace("1.5", "1.4")})
    assert (page.status, "1.4" in page.value("source")) == (409, True)


def test_a_refused_save_keeps_what_was_typed(collector):
    typed = {"title": "Açaí & <b>", "q0.text": "Sure?", "q0.epsilon": "a lot", "group0.id": "site"}
    page = collector.signed_in()("/new").press("Save as draft", typed | {"group0.labels": "x\r\ny"})
    assert page.status == 400
    assert "epsilon" in page.soup.select_one("#problem").text
    assert page.soup.select_one("[autofocus]")["id"] == "q0.epsilon"
    assert {name: page.value(name) for name in typed} == typed
    page.press("Save as draft", {"q0.epsilon": "1"})
    stored = collector.store.surveys.get("acai-b")
    assert (stored.status, stored.survey.groups) == ("draft", {"site": ("x", "y")})
    assert stored.survey.epsilon == pytest.approx(1, abs=1e-4)


def test_a_new_survey_never_replaces_an_old_one(collector):
    page = collector.signed_in()("/new").press(
        "Save as draft", {"title": "Hand", "q0.text": "?", "id": "hand"}
    )
    assert (page.status, collector.source("hand")) == (409, WRITTEN)
    page = collector.signed_in()("/surveys/wellbeing/edit").press("Edit as file")
    assert page.press("Save", {"source": INLINE}).status == 400
    assert collector.source("hand") == WRITTEN


def test_a_warning_names_what_was_saved_elsewhere_and_stands_until_it_is_answered(collector, page):
    theirs = page.press("Save", {"title": "Theirs", "q1.text": "Their B?"})
    page = page.press("Save", {"q0.text": "Mine?"})
    assert "which are to: title; the question “Their B?”." in page.text
    page = page.press("Yes or no")
    assert "changed elsewhere" in page.text
    page = page.press("Save", {"q4.text": "E?"})
    theirs.press("Save", {"title": "Theirs again"})
    page = page.press("Confirm and save")  # It agreed to replace the earlier version only.
    assert "Theirs again" in collector.source("hand")
    page.press("Confirm and save")
    assert "Mine?" in collector.source("hand")


def test_coins_follow_the_level_and_those_set_by_hand_stay_until_one_is_chosen(collector, page):
    def needed(page):
        return page.soup.select_one('[data-announce="Respondents needed"]').text

    assert "Coins set by hand" in page.text
    assert not page.soup.select(".levels [aria-pressed=true]")
    for name, level in PRIVACY_LEVELS.items():
        chosen = page.press(f"level:{name}")
        offered = page.soup.find(value=f"level:{name}").span.text
        assert (offered, level.meaning in page.text) == (f"{needed(chosen)} people", True)
        assert chosen.soup.select_one(".levels [aria-pressed=true]")["value"] == f"level:{name}"
    saved(collector, chosen.press("Undo"))
    assert collector.source("hand") == WRITTEN
    data = saved(collector, page.press("level:high").press("Yes or no"), {"q4.text": "E?"})
    assert ("linked" in data, data["title"]["pt"]) == (False, "À mão")
    assert "# About d." in collector.source("hand")
    assert 1.49 < collector.store.surveys.get("hand").survey.epsilon <= 1.5


def test_unsaved_work_can_be_previewed_and_downloaded(collector, page):
    assert "Only a thought" in page.press("Preview", {"q0.text": "Only a thought"}).reply.text
    assert page.press("Português").press("Preview").soup.html["lang"] == "pt"
    file = page.press("Download file", {"q0.text": "So?"}).reply
    assert file.text == WRITTEN.replace("'A?'", '"So?"')
    assert collector.source("hand") == WRITTEN


def test_an_upload_becomes_a_draft_or_opens_for_correction(collector):
    home = collector.signed_in()("/")

    def upload(content):
        return home.press("Upload", {"file": (io.BytesIO(content), "survey.toml")})

    page = upload(YES_NO.replace("title", "titel").encode())
    assert "Did you mean 'title'?" in page.text
    assert "titel" in page.value("source")
    assert "not UTF-8" in upload(b"\xff\xfe").text
    assert "over the limit" in upload(b"#" * 1_000_001).text
    assert upload(YES_NO.replace("\n", "\r\n").encode("utf-8-sig")).status == 200
    assert collector.store.surveys.get("campus").status == "draft"


@pytest.mark.parametrize("source", ["questions = 1", "[[questions]]\noptions = 3", "= oops"])
def test_a_file_that_the_form_cannot_show_stays_in_the_editor(page, source):
    page = page.press("Edit as file").press("Edit as form", {"source": source})
    assert (page.status, page.value("source")) == (400, source)


KINDS = st.sampled_from(["add", "move", "remove", "page", "level", "type"])
STEPS = st.tuples(KINDS, st.integers(0, 9))


@given(
    st.sampled_from([WRITTEN, INLINE, SCATTERED, EVERY_TYPE]),
    st.lists(STEPS, max_size=5),
    st.text(),
)
@example(SCATTERED, [("move", 1)], "")
@example(SCATTERED, [("type", 2)], "one\ntwo")
def test_any_edits_give_the_file_that_the_form_holds(source, steps, words):
    for step, number in steps:
        draft = Draft.read(source, "es" if number % 2 else "")
        cards = draft.cards()
        card = cards[number % len(cards)] if cards else None
        if step == "add" or not card:
            layout.add(draft, number % len(draft.pages()), "choice_grid")
        elif step == "type":
            keys = ["title", "group0.labels", "group0.id", "group0.name", "q0.yes", "strings.yes"]
            keys += [f"{card.name}.{key}" for key in ("options", "items", "hint", "id")]
            form_reader.fill(draft, MultiDict(dict.fromkeys(keys, words)), "answered")
        elif step == "move":
            layout.move(draft, card, 1)
        elif step == "remove":
            layout.remove(draft, card)
        elif step == "page":
            layout.add_page(draft)
        else:
            PRIVACY_LEVELS["high"].apply(draft.data)
        source = rewritten(source, draft.data)
        assert tomllib.loads(source) == draft.data


VALUES = st.sampled_from(['""', "[]", "{}", "[{}]", "nan", "true", "-1", "[[1]]", "{ en = 1 }"])


@pytest.fixture(scope="module")
def new_page(tmp_path_factory):
    return Collector(tmp_path_factory.mktemp("builder") / "db").signed_in()("/new")


@settings(max_examples=150)
@given(data=st.data())
def test_no_file_or_field_is_an_internal_error(new_page, data):
    lines = WRITTEN.splitlines()
    place = data.draw(st.sampled_from([i for i, line in enumerate(lines) if " = " in line]))
    lines[place] = f"{lines[place].partition(' = ')[0]} = {data.draw(VALUES)}"
    names = [field["name"] for field in new_page.soup.select("#builder [name]")]
    typed = st.text(max_size=4) | st.sampled_from(["nan", "1e999", "-1", "9" * 30, "1,2", "scale"])
    form = data.draw(st.dictionaries(st.sampled_from(names), typed, max_size=3))
    actions = ["save", "plan", "preview", "form", "level:low", "page:add", "page:0:x", "score:add"]
    actions += [f"question:{rest}" for rest in ("0:up", "3:copy", "9:remove", "3:options:up:1")]
    form |= {"action": data.draw(st.sampled_from(actions)), "csrf": new_page.value("csrf")}
    reply = new_page.client.post("/dashboard/new", data=form | {"source": "\n".join(lines)})
    assert reply.status_code < 500
