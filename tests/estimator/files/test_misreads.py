"""Files that are easily misread give the right figure, or a refusal that names the cause."""

import io
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from client import Refusal
from estimator import Design, estimate
from estimator.files.table import read_table
from tests.support import ROOT, rows, run

HERE = Path(__file__).parent
DIRECT = "--yes-given-yes 1 --yes-given-no 0"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(line):
    return [HERE / word if (HERE / word).is_file() else word for word in shlex.split(line)]


def shares(line):
    return [(row["n"], row["estimate"]) for row in rows("estimate", *words(f"{line} {DIRECT}"))]


def read(text, *columns, **options):
    Path("data.csv").write_text(text, encoding="utf-8")
    return read_table("data.csv", columns, **options)


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("surveymonkey.csv --column 'Have you cheated?'", [(4, 0.25)]),
        ("qualtrics-legacy.csv --column Q1", [(2, 0.5)]),
        ("hidden-sheet.xlsx --column cheated", [(4, 0.25)]),
        ("hidden-sheet.xlsx --column cheated --sheet pilot", [(4, 1)]),
        ("merged.xlsx --column cheated --by site", [(4, 0.25), (4, 0.75)]),
    ],
)
def test_an_awkward_file_gives_the_right_shares(line, right):
    assert shares(line) == right


@pytest.mark.parametrize(
    ("line", "k"),
    [
        ("same-labels.sav --quasi trust", 1),
        ("comma-name.csv --quasi 'Age, in years'", 2),
        ("comma-name.csv --quasi 'age, in years' --quasi sex", 2),
        ("case.csv --quasi town", 4),
        ("surveymonkey.csv --quasi 'Gender,Collector ID'", 2),
        ("qualtrics-legacy.csv --quasi V2", 2),
        ("surname-sum.csv --quasi email", 1),
    ],
)
def test_an_awkward_file_gives_the_right_k_anonymity(line, k):
    assert rows("anonymity", *words(line))[0]["k"] == k


def test_anonymity_says_what_it_merged_and_names_the_nearest_column():
    assert "took 'alder' as 'Alder'" in run("anonymity", *words("case.csv --quasi town")).stderr
    assert "mean 'town'" in run("anonymity", *words("case.csv --quasi twon"), ok=False).stderr


@pytest.mark.parametrize("name", ["stray-quote.csv", "stray-quote.tsv"])
def test_a_stray_quotation_mark_is_refused(name):
    refusal = run("estimate", *words(f"{name} --column cheated {DIRECT}"), ok=False).stderr
    assert "quotation mark on line 2" in refusal


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_cell_spans_lines_unless_they_could_be_rows(ending):
    prose = 'id,y,note\n1,yes,"Well, no,\nbut, then, ""yes"""\n2,no,a 13" screen\n'
    assert read(prose.replace("\n", ending), "y")["y"].tolist() == ["yes", "no"]
    with pytest.raises(Refusal, match="mark on line 3"):
        read('id,y,note\n0,no,\n1,yes,"never\n2,no,\n3,no,13"\n'.replace("\n", ending), "y")


def test_two_sheets_that_could_be_the_data_are_refused():
    book = openpyxl.load_workbook(HERE / "hidden-sheet.xlsx")
    book["pilot"].sheet_state = "visible"
    book.create_chartsheet("chart").add_chart(openpyxl.chart.BarChart())
    book.save("both.xlsx")
    refusal = run("estimate", *words(f"both.xlsx --column cheated {DIRECT}"), ok=False).stderr
    assert "'pilot' and 'main' could each be the data. Pick one with --sheet." in refusal


@pytest.mark.parametrize("name", ["end-labels.sav", "same-labels.sav"])
def test_a_scale_with_labelled_ends_is_its_numbers(name):
    slope = rows("regress", *words(f"{name} 'cheated ~ trust' {DIRECT}"))[1]
    assert (slope["term"], slope["coefficient"]) == ("trust", pytest.approx(0.297044, abs=1e-6))


@pytest.mark.parametrize("labels", [{9: "Refused"}, {1: "None", 5: "Full", 9: "Refused"}])
def test_a_labelled_code_beyond_a_scale_is_never_a_number(labels):
    coded = pd.DataFrame({"x": [1, 2, 3, 4, 5, 9]})
    pyreadstat.write_sav(coded, "data.sav", variable_value_labels={"x": labels})
    with pytest.raises(Refusal, match="9 = Refused"):
        read_table("data.sav", numbers=["x"])
    for code in "9", "refused":
        read = read_table("data.sav", numbers=["x"], missing={"x": [code]})["x"]
        assert read.fillna(0).tolist() == [1, 2, 3, 4, 5, 0]


@pytest.mark.parametrize(
    ("kind", "code", "declared"),
    [
        ("sav", 9, {"missing_ranges": {"x": [9]}}),
        ("sav", 6, {"missing_ranges": {"x": [6]}}),
        ("sav", -9, {"missing_ranges": {"x": [{"lo": -9, "hi": -1}]}}),
        ("dta", "a", {"missing_user_values": {"x": ["a"]}}),
    ],
)
def test_a_labelled_missing_code_leaves_a_scale_its_numbers(kind, code, declared):
    coded, labels = (
        pd.DataFrame({"x": [1, 2, 3, 4, 5, code]}),
        {1: "No", 5: "Full", code: "Refused"},
    )
    write = getattr(pyreadstat, f"write_{kind}")
    write(coded, f"data.{kind}", variable_value_labels={"x": labels}, **declared)
    read = read_table(f"data.{kind}", numbers=["x"], keep_blank=True)["x"]
    assert read.fillna(0).tolist() == [1, 2, 3, 4, 5, 0]


def test_an_old_stata_file_is_read_in_the_stated_encoding():
    town = "Москва".encode("cp1251").decode("latin-1")
    pd.DataFrame({"town": [town], "y": [1]}).to_stata("old.dta", version=114, write_index=False)
    assert shares("old.dta --column y --where town=Москва --encoding cp1251") == [(1, 1)]
    with pytest.raises(Refusal, match="Give its encoding"):
        read_table("old.dta", encoding="klingon")


def test_a_number_matches_as_its_program_shows_it():
    doses = pd.DataFrame({"dose": [0.1, 0.1, 0.1 + 0.2, None], "y": [1, 0, 1, 0]})
    doses.astype("float32").to_stata("doses.dta", write_index=False)
    pyreadstat.write_sav(doses, "doses.sav")
    for name in "doses.dta", "doses.sav":
        assert shares(f"{name} --column y --where dose=0.1") == [(2, 0.5)]
        assert shares(f"{name} --column y --where dose=0.3") == [(1, 1)]


@pytest.mark.parametrize("kind", ["dta", "sav", "xlsx"])
@pytest.mark.parametrize("day", [1e13, -1e7, 1e300])
def test_an_impossible_date_in_another_column_does_no_harm(kind, day):
    table = pd.DataFrame({"born": [day, 20_000.0], "y": [1, 0]})
    if kind == "xlsx":
        with pd.ExcelWriter("data.xlsx", engine="openpyxl") as writer:
            table.to_excel(writer, index=False)
            writer.book.active["A2"].number_format = "yyyy-mm-dd"
    else:
        form = {"born": "%td" if kind == "dta" else "DATE11"}
        getattr(pyreadstat, f"write_{kind}")(table, f"data.{kind}", variable_format=form)
    assert shares(f"data.{kind} --column y") == [(2, 0.5)]


def test_a_date_that_stops_the_workbook_reader_is_refused():
    book = openpyxl.Workbook()
    book.active.cell(1, 1, -1e13).number_format = "yyyy-mm-dd"
    book.save("data.xlsx")
    with pytest.raises(Refusal, match="not a workbook that can be read"):
        read_table("data.xlsx")


def test_a_workbook_is_read_whichever_workbook_its_name_says():
    Path("merged.ods").write_bytes((HERE / "merged.xlsx").read_bytes())
    assert shares("merged.ods --column cheated --by site") == [(4, 0.25), (4, 0.75)]


MARGINS = "column,label,size\nsex,f,510\nsex,m,490\nband,young,600\nband,old,400\n"


def raked(margins, **options):
    if not margins.endswith(".csv"):
        Path("typed.csv").write_text(margins, encoding="utf-8")
        margins = "typed.csv"
    line = f"sample.csv --column q {DIRECT} --rake {margins} --format csv"
    return run("estimate", *words(line), **options)


@pytest.mark.parametrize(
    "margins",
    [
        *(f"margins-{name}.csv" for name in ("name-once", "case", "percent", "zero")),
        MARGINS.replace("f,510", "F,510").replace("young", "Young"),
        MARGINS.replace("510", "51 %").replace("490", "49 %"),
        MARGINS.replace(",", ";").replace("510", "51,0%").replace("490", "49,0%"),
    ],
)
def test_margins_as_people_type_them_give_the_same_result(margins):
    typed, clean = (pd.read_csv(io.StringIO(raked(each).stdout)) for each in (margins, MARGINS))
    pd.testing.assert_frame_equal(typed, clean)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sex,f", ",f", "which column the label 'f'"),
        ("490", "many", "size of 'm' in 'sex'"),
        ("490", "-490", "size of 'm' in 'sex'"),
        ("490", "49%", "'m' in 'sex' mixes percentages"),
        ("490", "0", "The margins disagree"),
    ],
)
def test_a_faulty_margin_is_named(old, new, cause):
    assert cause in raked(MARGINS.replace(old, new), ok=False).stderr


def test_a_stratum_with_one_cluster_is_adjusted_for_as_in_a_stored_survey():
    line = f"lonely.csv --column q {DIRECT} --strata str --cluster psu"
    data, plan = pd.read_csv(HERE / "lonely.csv"), {"strata": "str", "clusters": "psu"}
    stored = estimate(
        "q", Design(yes_given_yes=1, yes_given_no=0), data=data, **plan, declared=True
    )
    assert rows("estimate", *words(line))[0]["se"] == stored.se == pytest.approx(0.02**0.5)
    assert "'C' has only one cluster" in run("estimate", *words(line)).stderr


def test_qualtrics_previews_are_left_out_and_counted():
    line = f"{shlex.quote(str(ROOT / 'examples/qualtrics/export.csv'))} --column cheated"
    assert shares(line) == shares(f"{line} --where 'Status=IP Address'")
    assert shares(f"{line} --where 'Status=Survey Preview'") == [(3, 0)]
    assert "Skipped 3 preview or test" in run("estimate", *words(f"{line} {DIRECT}")).stderr


@pytest.mark.parametrize(
    ("header", "kept"),
    [
        ("ResponseId,Status,y", "ad"),
        ("V1,V7,y\nResponseID,Status,Why?", "ad"),
        ("id,Status,y", "abcd"),
        ("V1,V7,y", "abcd"),
    ],
)
def test_only_qualtrics_status_codes_mark_previews(header, kept):
    assert "".join(read(f"{header}\nR1,0,a\nR2,1,b\nR3,2,c\nR4,4,d\n", "y")["y"]) == kept


RECORDS = "id,sex,age\n1,f,20\n2,f,31\n3,m,45\n4,m,24\n"


@pytest.mark.parametrize("column", ["sex", "age"])
@pytest.mark.parametrize("totals", [",,120", "10,,120", ",,120\n,,"])
def test_an_unlabelled_row_of_totals_is_refused(totals, column):
    with pytest.raises(Refusal, match="Row 5 of the data, the last, holds the sums"):
        read(f"{RECORDS}{totals}\n", column)


@pytest.mark.parametrize(
    ("last", "n"), [("Sum,,120", 4), ("Total,,9", 4), ("Sum,f,120", 5), ("Sum,,33", 5), (",,33", 5)]
)
def test_a_last_row_is_totals_only_if_it_says_so(last, n):
    assert len(read(f"{RECORDS}{last}\n", "sex")) == n


@pytest.mark.parametrize("end", ["```", "```\r\n\r\n"])
def test_a_markdown_fence_is_nobody(end):
    Path("pasted.csv").write_text(f"```csv\n{RECORDS}{end}")
    for keep_blank in (True, False):
        table = read_table("pasted.csv", ["id", "sex"], keep_blank=keep_blank)
        assert table["id"].tolist() == ["1", "2", "3", "4"]
        assert "Markdown" in table.attrs["notes"][0]


@pytest.mark.parametrize("text", [RECORDS.replace("age\n", "age\n,,-\n"), f"{RECORDS}---\n"])
def test_a_row_of_punctuation_is_no_person(text):
    with pytest.raises(Refusal, match="could be a rule or a row of units"):
        read(text, "sex", "age")
