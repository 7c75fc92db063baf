import csv

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import Refusal
from estimator.files.table import read_table
from estimator.output.rows import to_csv

CLEAN = "id,site,said,weight\n007,Köln,yes,1.5\n008,NA,no,1200.25\n009,,yes,\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
QUALTRICS = 'Id,"Where, if\nanywhere?",Said,Weight\n' + ",".join(['"{""ImportId"":""QID1""}"'] * 4)
COLUMNS = ["id", "site", "said"]


@pytest.fixture
def read(tmp_path):
    def written(content, *columns, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, columns, **options)

    return written


def assert_is_the_clean_table(table):
    assert table[COLUMNS].to_numpy().tolist() == [
        ["007", "Köln", "yes"],
        ["008", "NA", "no"],
        ["009", "", "yes"],
    ]
    assert np.array_equal(table["weight"], [1.5, 1200.25, np.nan], equal_nan=True)


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "padding": CLEAN.replace(",", " , "),
    "upper-case header": CLEAN.replace("id,site,said,weight", "ID,Site,SAID,Weight"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Wave 1, spring;;;\n;;;\n" + SEMICOLONS,
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "trailing delimiters": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "qualtrics": CLEAN.replace("\n", f"\n{QUALTRICS}\n", 1),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, name):
    assert_is_the_clean_table(read(SPELLINGS[name], *COLUMNS, numbers=["weight"]))
    assert list(map(str.lower, read(SPELLINGS[name]))) == [*COLUMNS, "weight"]


def test_what_was_skipped_or_assumed_is_said(read):
    notes = read(
        ("Опрос\n" + CLEAN.replace("Köln", "Москва") + ",,,\n,,,\n").encode("cp1251")
    ).attrs["notes"]
    assert [note.split(".")[0] for note in notes] == [
        "Read the file as Windows-1251, as in 'Опрос\\nid,sit'",
        "Took row 2 as the header, and skipped what is above it",
        "Skipped 2 blank rows",
    ]


def test_a_blank_row_can_be_somebody_who_answered_nothing(read):
    assert read("a,b\n1,2\n,\n\n", keep_blank=True)["a"].tolist() == ["1", ""]
    assert read("a\n1\n\n0\n", keep_blank=True)["a"].tolist() == ["1", "", "0"]


def test_a_row_is_not_blank_if_only_other_columns_are_filled(read):
    assert read("a,b\n1,2\n,é\n,\n", "a")["a"].tolist() == ["1", ""]


def test_a_stated_encoding_decimal_mark_and_missing_code_are_used(read):
    assert read("site\nМосква\n".encode("cp1251"), encoding="cp1251")["site"][0] == "Москва"
    assert read("a;b\n1.200;x\n", numbers=["a"], decimal=",")["a"][0] == 1200
    table = read("a,b\n-99,-99\n3,4\n", numbers=["a", "b"], missing={"a": ["-99"]})
    assert np.array_equal(table, [[np.nan, -99], [3, 4]], equal_nan=True)


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="Notes")
        read(CLEAN, numbers=["weight"]).to_excel(book, sheet_name="Data", startrow=2, index=False)
    assert_is_the_clean_table(read_table(tmp_path / "data.xlsx", COLUMNS, numbers=["weight"]))
    with pytest.raises(Refusal, match="Did you mean 'Data'"):
        read_table(tmp_path / "data.xlsx", sheet="Dta")


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_stata_and_spss_give_their_labels_or_their_codes(read, tmp_path, kind):
    path, coded = tmp_path / f"data.{kind}", read(CLEAN, numbers=["weight"]).assign(said=[2, 1, 2])
    write = getattr(pyreadstat, f"write_{kind}")
    write(coded, str(path), variable_value_labels={"said": {1: "no", 2: "yes"}})
    assert_is_the_clean_table(read_table(path, numbers=["weight"]))
    assert read_table(path, codes=True)["said"].tolist() == ["2", "1", "2"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("wieght,b\n1,2\n", {}, "Did you mean 'wieght'"),
        ("weight,weight\n1,2\n", {}, "2 columns are named"),
        ("weight,b\n1,2\n1,5,2\n", {}, "Row 2 of the data has more cells"),
        ("weight,b\n1,2\n1,5,2,7\n", {}, "Line 3 has more cells"),
        ("weight,b\n1,5,2,7\n", {}, "first row of data has more cells"),
        ('weight,b\n1,"2\n3,4\n', {}, "never closed"),
        ("weight;b\n1.200;2\n", {}, "decimals or thousands"),
        ('weight,b\n"1,200",2\n', {}, "decimals or thousands"),
        (bytes(range(256)), {}, "not a text file"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not all utf-8"),
        (CLEAN, {"encoding": "klingon"}, "no encoding"),
        (CLEAN, {"name": "data.xlsx"}, "not a workbook"),
        (CLEAN, {"name": "data.sav"}, "not a Stata or SPSS file"),
        (CLEAN, {"name": "data.dta"}, "not a Stata or SPSS file"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, options, cause):
    with pytest.raises(Refusal, match=cause):
        read(content, "weight", numbers=["weight"], **options)


def test_our_own_csv_is_read_back(read):
    table = read(to_csv([{"group": "Köln, Süd", "estimate": -0.25}]), numbers=["estimate"])
    assert table.to_dict("records") == [{"group": "Köln, Süd", "estimate": -0.25}]


# A file of control characters is no text, and lines that hold delimiters could be rows.
CELLS = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]) | st.just("\t"), max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives(tmp_path_factory, records, delimiter):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("first", "second"), *records])
    table = read_table(path, ["first", "second"], keep_blank=True)
    assert table.to_numpy().tolist() == [[cell.strip() for cell in row] for row in records]


@given(st.binary(max_size=40) | st.text('a,;"\t\r\n1. ', max_size=30).map(str.encode))
def test_any_bytes_give_a_table_or_a_refusal(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "bytes.csv"
    path.write_bytes(content)
    try:
        outcome = list(read_table(path, ["a"], numbers=["a"]))
    except Refusal as refusal:
        outcome = str(refusal)
    assert outcome == ["a"] or outcome.startswith(str(path))
