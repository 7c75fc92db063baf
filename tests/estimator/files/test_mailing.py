"""`invite` passes a list through as it was typed, with each person once."""

import csv
import io
from pathlib import Path

import openpyxl
import pytest

from tests.support import YES_NO, run

HERE = Path(__file__).parent
A, B, C = (f"{name}@example.org" for name in "abc")
PEOPLE = [["name", "email"], ["Ann", A], ["Bo", B]]
TEXT = f"name,email\nAnn,{A}\nBo,{B}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invite(people, groups="", ok=True):
    """The file for mail merge without its links; or the refusal."""
    Path("survey.toml").write_text(YES_NO + groups)
    run("survey", "create", "survey.toml")
    if isinstance(people, dict):
        book = openpyxl.Workbook()
        for name, lines in people.items():
            sheet = book.create_sheet(name)
            for line in lines:
                sheet.append(line)
        book.save(people := Path("list.xlsx"))
    elif not isinstance(people, Path):
        Path("list.csv").write_bytes(people.encode() if isinstance(people, str) else people)
        people = "list.csv"
    result = run("invite", "campus", people, ok=ok)
    merged = csv.reader(io.StringIO(result.stdout_bytes.decode("utf-8-sig")))
    return [row[:-1] for row in merged] if ok else result.stderr


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("no-header.csv", [["email"], [A], [B], [C]]),
        ("unnamed-column.csv", [["name", "email", "site"], ["A", A, "north"], ["B", B, "north"]]),
        ("twice.csv", [["email"], [A], [B]]),
        (
            "formatted-list.xlsx",
            [
                ["name", "student_no", "born", "phone", "site"],
                ["A", "000042", "2001-03-04", "+44 20 7946 0000", "north"],
                ["B", "000043", "2001-03-05", "+442079460001", "north"],
            ],
        ),
    ],
)
def test_everyone_once_as_typed(name, right):
    assert invite(HERE / name) == right


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("surname-sum.csv", ["Lee", "Sum", "Tam", "Wu"]),
        ("surveymonkey.csv", ["1", "2", "3", "4"]),
        ("qualtrics-legacy.csv", ["R_1", "R_2"]),
    ],
)
def test_every_person_and_nothing_else(name, first):
    assert [row[0] for row in invite(HERE / name)[1:]] == first


@pytest.mark.parametrize(
    "people",
    [
        f"Course,Statistics\nContact:,{C}\n\n{TEXT}",
        f"Email list\n{TEXT}\nTotal,2\n",
        f"{TEXT}{TEXT.upper().replace('NAME,EMAIL', 'name,email')}",
        {"Cover": [["Staff list"], ["Contact", C], ["Keep it safe"]], "List": PEOPLE},
        {"One": PEOPLE[:2], "Two": [["Second site"], *PEOPLE[::2]]},
    ],
)
def test_what_surrounds_the_list_is_not_invited(people):
    assert invite(people) == PEOPLE


def test_a_sheet_for_each_site_gives_the_site():
    sheets = {"north": PEOPLE[:2], "south": PEOPLE[::2]}
    merged = invite(sheets, '[groups]\nsite = ["north", "south"]\n')
    assert merged[1:] == [["Ann", A, "north"], ["Bo", B, "south"]]


def test_people_without_an_address_are_kept_even_if_alike():
    assert invite(f"name,email\nCy,\nCy,\nTotal,{A}\n")[1:] == [["Cy", ""]] * 2 + [["Total", A]]


def test_a_last_person_may_lack_an_address_and_a_manager_may_be_shared():
    assert invite(f"{TEXT}Cy Marsh,\n")[3] == ["Cy Marsh", ""]
    assert len(invite(f"manager,email\n{C},{A}\n{C},{B} <{B}>\n")) == 3


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "Иван Петров"), ("cp1252", "Søren Müller"), ("cp1250", "Łukasz Wiśniewski")],
)
def test_names_in_a_windows_encoding(encoding, name):
    assert invite(TEXT.replace("Ann", name).encode(encoding))[1] == [name, A]


def test_a_phone_number_keeps_its_plus_and_nothing_runs_as_a_formula():
    typed = {
        "+44 (0)20 7946-0000": "+44 (0)20 7946-0000",
        "+1-555-010-0000": "+1 555-010-0000",
        "+1+1": "'+1+1",
        "+44 20 7946 0000+A1": "'+44 20 7946 0000+A1",
        "=1+1": "'=1+1",
    }
    assert [row[0] for row in invite("\n".join(["phone", *typed]))[1:]] == list(typed.values())


@pytest.mark.parametrize(
    ("people", "cause"),
    [
        (f"{TEXT}Anne,{A.upper()}\n", "could be one person or two"),
        (f"Cy,{C}\n{TEXT}", "Row 1 could be a person, or a note above"),
        (f"{TEXT}\nExported on Monday\n", "Row 5 could be a person, or a note below"),
        (f"{TEXT}Checked by HR,\n", "Row 4 could be a person, or a note below"),
        (f"{TEXT}Contact:,{C}\n", "Row 4 could be a person, or a note below"),
        (f"email\n{A}\n{B}\nConfidential\n", "Row 4 could be a person, or a note below"),
        (HERE / "notes-below.csv", "Row 6 could be a person, or a note below"),
        (HERE / "one-line.csv", "Row 1 has the addresses"),
        (HERE / "outlook-line.csv", "Row 1 has the addresses"),
        (HERE / "two-in-cell.csv", "Row 2 has the addresses"),
        (f"{A} {B}\n", "would share one link"),
        (f"{A},{B}\n{C},d@example.org\n", "would share one link"),
        (f"Quill, Ann <{A}>; Oakes, Bo <{B}>\n", "would share one link"),
        ({"Staff": [["team", "email"], ["north", f"{A}\n{B}"]]}, "would share one link"),
        pytest.param(",".join(map(str, range(100_000))), "over 16,384 columns", id="wide"),
        (f"Курс,Статистика\nИмя,Почта\nАня,{A}\n", "Rows 1 and 2 could each be the header"),
        (f'name,email\n"Ann,{A}\nBo,{B}\n', "quotation mark is never closed"),
        (f'name,email\n"Ann,{A}\nBo,{B}\n"Cy",{C}\n', "quotation mark on line 2"),
        (f"{TEXT}Lee, Cy,{C}\n", "Row 3 of the data has more cells"),
        ({"Staff": PEOPLE, "Left": [["email"], [B], [C]]}, "each could be the list"),
    ],
)
def test_a_list_with_two_readings_is_refused(people, cause):
    assert cause in invite(people, ok=False)
