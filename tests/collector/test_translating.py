"""What a survey's languages lack, and the translator's sheet."""

import csv

import openpyxl
import pytest

from client import Refusal, load_survey, parse_survey
from client.surveyfile.translation import CONSENT, PROMISE
from client.surveyfile.wording import english
from collector.store import Store
from tests.fieldwork import source_of
from tests.support import ROOT, run

SOURCE = """# Approved in March.
consent = "I am over 18."
groups.site = ["north", "south"]
""" + (ROOT / "tests" / "routed.toml").read_text().replace("Do you teach?", "=1+1 teach?")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(SOURCE)
    return tmp_path


def filled(tag, translate=lambda key, text: f"ẹ {text}"):
    run("survey", "translate", "s.toml", "--language", tag, "--output", "t.xlsx")
    book = openpyxl.load_workbook("t.xlsx", data_only=True)
    for key, _, original, translation in book.active.iter_rows(min_row=2):
        translation.value = translate(key.value, original.value)
    book.create_sheet("Queries").append(["Is this formal?"])
    book.save("t.xlsx")
    return list(book.active.values)


def said(*arguments, ok=True):
    return " ".join(run("survey", *arguments, ok=ok).output.split())


@pytest.mark.parametrize("tag", ["de", "yo"])
def test_a_sheet_goes_out_and_comes_back_with_all_that_the_language_needs(folder, tag):
    keys = [row[0] for row in filled(tag)]
    assert ("strings.agree" in keys) == (tag == "yo")
    assert "Take them in" in said(
        "translate", "s.toml", "--language", tag, "--output", "t.xlsx", ok=False
    )
    assert "Warning" not in said("translate", "s.toml", "--from", "t.xlsx")
    file = load_survey("s.toml")
    assert file.source.startswith("# Approved in March.")
    assert file.survey.design == parse_survey(SOURCE).survey.design
    assert file.survey.question("teaches").text == {"en": "=1+1 teach?", tag: "ẹ =1+1 teach?"}
    assert file.survey.question("role").options[1].text[tag] == "ẹ staff"
    assert file.survey.group_text["site"].labels["north"][tag] == "ẹ north"
    assert "lacks" not in said("check", "s.toml")
    assert "status is: open" in said("create", "s.toml")
    run("survey", "translate", "s.toml", "--language", tag, "--output", "t.xlsx")
    assert all(row[3] for row in openpyxl.load_workbook("t.xlsx").active.values)


def test_a_rows_note_says_where_its_text_appears_whatever_the_ids(folder):
    top = 'sections = [{ title = "About you", questions = ["title"] }]'
    (folder / "s.toml").write_text(source_of(top, title=""))
    notes = [row[1] for row in filled("de")[1:]]
    assert notes == ["The survey's title", "A page's heading or introduction", "A question"]


def test_a_sheet_saved_as_csv_leaves_out_what_has_changed_and_says_what_is_lacking(folder):
    rows = filled("de", lambda key, text: None if key == "consent" else f"ü {text}")
    with (folder / "t.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([map(str.upper, rows[0]), *reversed(rows[1:])])
    (folder / "s.toml").write_text(SOURCE.replace("Were you caught?", "Were you fined?"))
    output = said("translate", "s.toml", "--from", "t.csv", "--output", "de.toml")
    assert "the text that was translated: 'questions.caught.text'" in output
    lacks = "German (de) lacks 2 of the survey's texts ('consent' and 'questions.caught.text')."
    assert lacks in output
    assert lacks in said("check", "de.toml")
    assert "lacks the consent text" in said("create", "de.toml", ok=False)


def test_a_translation_that_drops_a_figure_is_refused_and_changes_nothing(folder):
    filled("yo", lambda key, text: "Oju-iwe" if key == "strings.page" else text)
    assert "page must hold" in said("translate", "s.toml", "--from", "t.xlsx", ok=False)
    assert "not 'ig'" in said(
        "translate", "s.toml", "--from", "t.xlsx", "--language", "ig", ok=False
    )
    assert (folder / "s.toml").read_text() == SOURCE


def test_a_survey_is_not_newly_opened_in_a_language_without_its_promise():
    assert set(PROMISE + CONSENT) <= set(english())
    plain, yoruba = (source_of(top, a="") for top in ("", 'language = "yo"'))
    promised = "".join(f"strings.yo.{key} = {english()[key]!r}\n" for key in PROMISE)
    with Store("twocoin.db", create=True) as store:
        with pytest.raises(Refusal, match=r"Yoruba \(yo\) lacks the page's promise"):
            store.surveys.save(parse_survey(yoruba))
        store.surveys.save(parse_survey(yoruba), draft=True)
        with pytest.raises(Refusal, match="cannot be opened"):
            store.surveys.open("s")
        store.surveys.save(parse_survey(promised + yoruba))
        assert store.surveys.open("s").status == "open"
        with pytest.raises(Refusal, match="Igbo"):
            store.surveys.save(parse_survey(plain.replace('"a?"', '{ en = "a?", ig = "a?" }')))


def test_a_survey_that_is_open_already_keeps_its_languages(monkeypatch):
    source = source_of('language = "yo"', a="")
    with Store("twocoin.db", create=True) as store:
        with monkeypatch.context() as as_released:
            as_released.setattr("collector.store.surveys.check_languages", lambda *_: None)
            store.surveys.save(parse_survey(source))
        store.surveys.save(parse_survey(f"planned = 10\n{source}"))
        store.surveys.close("s")
        assert store.surveys.open("s").status == "open"
