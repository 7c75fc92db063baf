"""Editing a survey that people are answering never changes what their answers mean."""

import json
import random

import msgspec
import pytest

from client import parse_survey
from collector.intake.ingest import Intake, Submission
from collector.store import Conflict, Store
from collector.store.edit_rules import history_in, invalidates_pending, update_history
from collector.store.spelling import is_respelled
from tests.fieldwork import source_of
from tests.researcher import Collector
from tests.support import free_port, report, run

OFTEN = """id = "often"
title = "Habits"

[[questions]]
id = "a"
text = "Have you ever cheated in an exam?"

[[questions]]
id = "b"
text = "Have you ever cheated in a test?"

[[questions]]
id = "drink"
type = "choice"
text = "How often?"
options = [
  { id = "d", text = { en = "Daily", es = "A diario" } },
  { id = "m", text = { en = "Montly", es = "Cada mes" } },
  { id = "n", text = "Never" },
]
"""
ANSWERS = {"a": "yes", "b": "no", "drink": "m"}


def listing(options, kind="choice"):
    start = OFTEN.index("options = [")
    return f"{OFTEN[:start]}options = {json.dumps(options)}\n".replace("choice", kind)


def edited(source, changes):
    """All the replacements at once."""
    for place, old in enumerate(changes):
        source = source.replace(old, f"\0{place}\0")
    for place, new in enumerate(changes.values()):
        source = source.replace(f"\0{place}\0", new)
    return source


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "db", create=True) as opened:
        yield opened


def save(store, source):
    return store.surveys.save(parse_survey(source)).survey


def take(store, survey, answers):
    body = json.dumps(report(survey) | {"answers": answers}).encode()
    return Intake(store).take([Submission("often", body)])[0].status


def counted(store):
    """The cells that responses have marked."""
    stored = store.surveys.get("often")
    cells = [f"{q.id}.{cell}" for q in stored.survey.questions for cell in q.cells]
    with store.database.reading() as connection:
        marked = connection.run("SELECT cell FROM tallies WHERE cell >= 0 AND count > 0")
    return {cells[cell] for (cell,) in marked}


@pytest.mark.parametrize(
    "changes",
    [
        {"Daily": "Montly", "Montly": "Daily"},
        {"Daily": "monthly", "Montly": "Daily."},
        {"Daily": "Montly", "Montly": "Never", "Never": "Daily"},
        {"A diario": "Cada mes", "Cada mes": "A diario"},
        {"an exam": "a test", "a test": "an exam"},
        {"Daily": "Never"},
    ],
)
def test_wording_cannot_pass_to_another_id(store, changes):
    survey = save(store, OFTEN)
    for _ in ("while people are answering", "after their responses"):
        with pytest.raises(Conflict, match="not swapped"):
            save(store, edited(OFTEN, changes))
        assert take(store, survey, ANSWERS) == 201
    assert store.surveys.get("often").source == OFTEN


@pytest.mark.parametrize(
    "changes",
    [{"Never": "Medicine"}, {"Cada mes": "Cada año"}, {"Daily": "Not daily"}, {"Never": "Ever"}],
)
def test_an_option_that_people_have_answered_can_only_be_respelled(store, changes):
    take(store, save(store, OFTEN), ANSWERS)
    save(store, edited(OFTEN, {"Montly": "monthly."}))
    with pytest.raises(Conflict, match="Only its spelling") as refused:
        store.surveys.save(parse_survey(edited(OFTEN, changes)), reword=True)
    assert refused.value.field == ("questions", "drink", "options")
    assert not store.surveys.get("often").warnings


def test_an_option_cannot_change_in_small_steps_or_by_way_of_a_language(store):
    take(store, save(store, OFTEN), ANSWERS)
    save(store, edited(OFTEN, {"Never": "Nevar"}))
    with pytest.raises(Conflict, match="Only its spelling"):
        save(store, edited(OFTEN, {"Never": "Navar"}))
    save(store, edited(OFTEN, {'"Never"': '{ en = "Never", es = "Nunca" }'}))
    save(store, OFTEN)
    with pytest.raises(Conflict, match="Only its spelling"):
        save(store, edited(OFTEN, {'"Never"': '{ en = "Never", es = "Siempre" }'}))
    with pytest.raises(Conflict, match="Only its spelling"):
        save(store, 'language = "fr"\n' + edited(OFTEN, {"Never": "Always"}))


@pytest.mark.parametrize(
    ("respelled", "pairs"),
    [
        (True, "Lwa/Law Medcine/Medicine Sciense/Science Medicime/Medicine Nevre/Never"),
        (True, "Acomodation/Accommodation Dayly/Daily Scienc/Science Никагда/Никогда"),
        (False, "Iran/Iraq Monday/Sunday Austria/Australia Slovakia/Slovenia Iceland/Ireland"),
        (False, "Employer/Employee Hypertension/Hypotension Wine/Wife Sixty/Sixth June/July"),
    ],
)
def test_a_typing_error_is_told_from_another_word(respelled, pairs):
    assert [p for p in pairs.split() if is_respelled(*p.split("/")) != respelled] == []


def test_a_label_of_a_group_can_be_given_words_but_no_new_meaning(store):
    def shown(**texts):
        words = "".join(f'group_text.team.labels.{id} = "{text}"\n' for id, text in texts.items())
        return f'groups.team = ["t1", "Law"]\n{words}{OFTEN}'

    body = report(save(store, shown())) | {"answers": ANSWERS, "groups": {"team": "t1"}}
    assert Intake(store).take([Submission("often", json.dumps(body).encode())])[0].status == 201
    with pytest.raises(Conflict, match="not swapped"):
        save(store, shown(t1="Law"))
    for source in shown(t1="Nrusing"), shown(t1="Nursing"), shown():
        save(store, source)
        with pytest.raises(Conflict, match="cannot become “Surgery”"):
            save(store, shown(t1="Surgery"))


def test_the_first_wording_that_version_0_2_stored_still_holds():
    first, stored, new = (
        parse_survey(OFTEN.replace("Never", word)).survey for word in ("Never", "Nevar", "Navar")
    )
    past = {"first_asked": {"language": "en", "questions": first.asked}}
    history = history_in(msgspec.json.encode({"past": past}).decode())
    with pytest.raises(Conflict, match="Only its spelling"):
        update_history(history, stored, new, answered=True, reword=False)


def test_the_end_labels_of_a_scale_cannot_be_swapped(store):
    def labelled(low, high):
        keys = f'type = "scale"\nmin = 1\nmax = 3\nlabels = {{ 1 = "{low}", 3 = "{high}" }}'
        return source_of(id="often", q=f"{keys}\ndirect = true", a="")

    take(store, save(store, labelled("Very likely", "Very unlikely")), {"q": "1", "a": "no"})
    with pytest.raises(Conflict):
        save(store, labelled("Very unlikely", "Very likely"))


def test_rewording_a_question_needs_confirming_everywhere_and_results_say_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    collector, file = Collector("twocoin.db", OFTEN), tmp_path / "often.toml"
    take(collector.store, parse_survey(OFTEN).survey, ANSWERS)
    file.write_text(OFTEN.replace("an exam?", "an exma?"))
    run("survey", "create", file)
    assert "reworded" not in run("results", "often").output

    file.write_text(OFTEN.replace("an exam?", "an exam this year?"))
    for command in (["survey", "create", file], ["serve", file, "--port", free_port()]):
        assert "confirm it with --reword" in " ".join(run(*command, ok=False).output.split())
    run("survey", "create", file, "--reword")

    api, path, source = collector.api(), "/api/v1/surveys/often/file", file.read_text()
    refused = api.put(path, data=source.replace("How often", "When"))
    assert (refused.status_code, "reword" in refused.json["detail"]) == (409, True)
    assert (
        api.put(f"{path}?reword=true", data=source.replace("How often", "When")).status_code == 200
    )

    asking = collector.signed_in()("/surveys/often/edit").press("Save", {"q1.text": "Any tests?"})
    assert "would become “Any tests?”" in asking.text
    assert "Any tests?" not in collector.source("often")
    asking.press(asking.soup.select_one("[name=confirmed]").text.strip())
    said = " ".join(run("results", "often").output.split())
    assert said.count("was reworded after responses had come in") == 3
    assert "Some people were asked “How often?”" in said


def test_a_copy_of_a_survey_with_invitations_is_by_invitation_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    collector = Collector("twocoin.db", f'series = "habits"\n{OFTEN}')
    run("invite", "often", "--count", 5, "--public-url", "https://example.org")
    assert "by invitation only" in run("survey", "copy", "often", "one", "--wave", "2").output
    assert collector.api().post("/api/v1/surveys/one/copy", json={"id": "two"}).status_code == 201
    assert all(collector.store.surveys.get(id).invite_only for id in ("one", "two"))


def test_a_swap_is_refused_by_the_command_a_restart_and_the_api(tmp_path):
    collector, file = Collector(tmp_path / "db", OFTEN), tmp_path / "often.toml"
    take(collector.store, parse_survey(OFTEN).survey, ANSWERS)
    file.write_text(swapped := edited(OFTEN, {"Daily": "Montly", "Montly": "Daily"}))
    assert "not swapped" in run("survey", "create", file, "--db", tmp_path / "db", ok=False).output
    with pytest.raises(Conflict, match="not swapped"):
        collector.store.surveys.serve(parse_survey(swapped))
    assert collector.api().put("/api/v1/surveys/often/file", data=swapped).status_code == 409


def test_the_command_says_when_a_change_shuts_people_out(tmp_path):
    def create(source):
        (tmp_path / "often.toml").write_text(source)
        return run("survey", "create", tmp_path / "often.toml", "--db", tmp_path / "db").output

    assert "cannot be counted" not in create(listing(["Dialy", "No"])) + create(
        listing(["Daily", "No"])
    )
    assert "cannot be counted" in create(listing(["Daily", "No", "Weekly"]))


def test_a_draft_can_be_reworded_at_will(store):
    store.surveys.save(parse_survey(OFTEN), draft=True)
    survey = save(store, edited(OFTEN, {"Daily": "Never", "Never": "Daily"}))
    assert survey.question("drink").options[2].text == "Daily"


def test_a_response_drawn_before_typos_were_corrected_counts(store):
    first = save(store, listing(["Dialy", "Montly", "Never"]))
    second = save(store, listing(["Dialy", "Monthly", "Never"]).replace('"a"', '"exam"'))
    save(store, listing(["Never", "Daily", "Monthly"]))
    assert take(store, first, ANSWERS | {"drink": "Daily"}) == 400
    assert take(store, first, ANSWERS | {"drink": "Montly"}) == 201
    assert counted(store) == {"a.yes", "drink.Monthly"}
    save(store, listing(["Never", "Daily", "Monthly"]).replace("How often", "How oftne"))
    assert take(store, second, {"exam": "no", "b": "yes", "drink": "Dialy"}) == 201
    assert counted(store) == {"a.yes", "b.yes", "drink.Monthly", "drink.Daily"}


@pytest.mark.parametrize("seed", range(5))
def test_ticked_boxes_keep_their_meaning_in_any_new_order(store, seed):
    chance, boxes = random.Random(seed), ["beer", "wine", "cider", "gin", "rum"]
    first = save(store, listing(boxes, "checklist"))
    for _ in range(3):
        save(store, listing(chance.sample(boxes, 5), "checklist"))
    ticked = [box for box in boxes if chance.random() < 0.5]
    assert take(store, first, ANSWERS | {"drink": [*ticked, "gin", "gin"]}) == 400
    assert take(store, first, ANSWERS | {"drink": ticked}) == 201
    assert counted(store) == {"a.yes", *(f"drink.{box}" for box in ticked)}


@pytest.mark.parametrize(
    "changes",
    [
        {'id = "a"': 'id = "a"\nepsilon = 1'},
        {'id = "n", text = "Never"': 'id = "h", text = "Hourly"'},
        {'id = "b"': 'id = "game"', "a test": "a game"},
        {'type = "choice"': 'type = "choice"\noptional = true'},
    ],
)
def test_a_response_for_other_coins_or_another_meaning_never_counts(store, changes):
    first = save(store, OFTEN)
    assert invalidates_pending(first, save(store, edited(OFTEN, changes)))
    assert take(store, first, ANSWERS) == 409


def test_items_with_one_wording_keep_their_answers_when_their_grids_change_places(store):
    def grids(*places):
        items = 'items = [{{ id = "at_{0}", text = "Hit" }}]\n'
        grid = '[[questions]]\nid = "{0}"\ntext = "At {0}"\n' + items
        return 'id = "often"\ntitle = "Harm"\n' + "".join(map(grid.format, places))

    first = save(store, grids("home", "work"))
    save(store, grids("work", "home"))
    assert take(store, first, {"at_home": "yes", "at_work": "no"}) == 201
    assert counted(store) == {"at_home.yes"}
    with pytest.raises(Conflict, match="cannot pass to"):
        save(store, edited(grids("work", "home"), {"At home": "At work", "At work": "At home"}))


def test_linked_questions_that_trade_their_coins_take_no_earlier_response(store):
    def linked(one, other):
        table = f'questions = ["{one}", "{other}"], steps = {{ {one} = 1, {other} = 2 }}'
        top = f"linked = [{{ {table}, total_epsilon = 1.5 }}]"
        return source_of(top, "often", cheated="", stole="")

    first = save(store, linked("cheated", "stole"))
    assert save(store, linked("stole", "cheated")).channel("stole") != first.channel("stole")
    assert take(store, first, {"cheated": "yes", "stole": "no"}) == 409


def test_a_number_that_becomes_a_follow_up_keeps_its_limit(store):
    number = 'type = "number"\nmin = 0\nmax = 10\nepsilon = 1\n'
    save(store, source_of(gate="direct = true", n=number))
    edited = source_of(gate="direct = true", n=number + 'show_if = { gate = "yes" }')
    assert save(store, edited).epsilon <= 1
