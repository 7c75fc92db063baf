"""Excel, Stata and SPSS files hold the CSV export's rows, with their wording."""

import csv
import io
import json
import re
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import Refusal, parse_survey
from collector import export_file, export_lines
from collector.export import labelled
from collector.export.variables import valid_names
from collector.findings import findings
from tests.awkward_study import collected
from tests.fieldwork import collect, source_of


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with collected(tmp_path_factory.mktemp("work") / "twocoin.db") as store:
        yield store


def exported(store, id="work"):
    return pd.DataFrame(json.loads("".join(export_lines(store, id, "json"))))


def read(store, path, id="work", **options):
    export_file(store, id, path)
    return getattr(pyreadstat, f"read_{path.suffix[1:]}")(path, **options)


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_stata_and_spss_have_the_same_rows_as_codes_with_labels(store, tmp_path, kind):
    (data, about), right = read(store, tmp_path / f"work.{kind}"), exported(store)
    labels = about.variable_value_labels
    assert list(data)[:8] == [
        *("village", "vby", "stole", "drinks"),
        *("used_drugs_e", "used_drugs_e_2", "used_drugs_E_3", "v2nd"),
    ]
    for name, column in zip(data, right, strict=True):
        pairs = set(zip(data[name].fillna(-1), right[column], strict=True))
        assert len(pairs) == len(dict(pairs)) == right[column].nunique(), name
    assert (data["stole"] == (right["stole"] == "yes")).all()
    assert labels["stole"] == {0: "No", 1: "Yes"}
    assert (data["vby"].map(labels["vby"]) == right["by"]).all()
    assert (labels["drinks"][1], labels["drinks"][99]) == ("Never", "Prefer not to say")
    assert about.column_names_to_labels["stole"] == "[Noisy] Have you stolen at work?"
    assert about.column_names_to_labels["drinks"].endswith("вы пили?")
    assert about.column_names_to_labels["tools_saw"] == "saw: Which do you use?"
    assert "plain counts and percentages are wrong" in about.file_label


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_no_code_for_a_blank_enters_the_mean_of_a_direct_question(store, tmp_path, kind):
    data, _ = read(store, tmp_path / f"work.{kind}")
    means = {row.question: row.estimate for row in findings(store, "work") if row.option == "mean"}
    assert data["v2nd"].astype(float).mean() == pytest.approx(means["2nd"])
    assert data["hours"].astype(float).mean() == pytest.approx(means["hours"])
    data, about = read(store, tmp_path / f"work.{kind}", user_missing=True)
    assert "Prefer not to say" in set(data["v2nd"].map(about.variable_value_labels["v2nd"]))


def test_a_stata_column_may_start_with_many_blanks(tmp_path):
    with collected(tmp_path / "db", id="w2", top='series = "all"') as store:
        store.surveys.save(parse_survey(source_of('series = "all"', "w1", stole="")))
        collect(store, "w1", np.ones((150, 1), bool))
        data, _ = read(store, tmp_path / "all.dta", "all")
    assert data["hours"][:150].isna().all()
    assert set(data["hours"].dropna()) == {0, 0.5, 1, 1.5, 2}


def test_excel_has_the_rows_on_its_first_sheet_and_runs_no_formula(store, tmp_path):
    export_file(store, "work", path := tmp_path / "work.xlsx")
    data = pd.read_excel(path, engine="openpyxl", dtype=object, keep_default_na=False)
    assert data.map(str).to_numpy().tolist() == exported(store).to_numpy().tolist()
    assert {0.5, "not_asked"} <= set(data["hours"])
    book = openpyxl.load_workbook(path)
    cells = {sheet.title: [cell for row in sheet.rows for cell in row] for sheet in book}
    assert not [cell for own in cells.values() for cell in own if cell.data_type == "f"]
    assert "plain counts, percentages and means are wrong" in cells["Read me"][1].value
    assert "Have you stolen at work?" in [cell.value for cell in cells["Codebook"]]
    assert "Ecstasy" in [cell.value for cell in cells["Codebook"]]
    assert "Never" in [cell.value for cell in cells["Labels"]]


def test_too_many_rows_for_excel_are_refused_and_the_earlier_file_stays(
    store, tmp_path, monkeypatch
):
    (path := tmp_path / "work.xlsx").write_bytes(b"earlier")
    monkeypatch.setattr(labelled, "_EXCEL_ROWS", 100)
    with pytest.raises(Refusal, match="Excel holds 100 rows of data, not 366"):
        export_file(store, "work", path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


def test_waves_that_differ_share_their_columns_and_keep_their_meanings(tmp_path):
    with collected(tmp_path / "db", id="w1", top='series = "all"') as store:
        drinks = 'type = "scale"\noptions = ["daily", "never"]'
        store.surveys.save(parse_survey(source_of('series = "all"', "w2", drinks=drinks, new="")))
        data, about = read(store, tmp_path / "all.sav", "all")
        assert data["new"].isna().all()
        worded = data["drinks"].map(about.variable_value_labels["drinks"])
        assert ((worded == "Never / never") == (exported(store, "all")["drinks"] == "never")).all()
        for kind in "dta", "sav":
            assert list(read(store, tmp_path / f"none.{kind}", "w2")[0])[:2] == ["drinks", "new"]


@given(st.lists(st.text("aAb_.-1é東 ", min_size=1, max_size=40) | st.just("with"), unique=True))
def test_any_names_become_valid_and_distinct(names):
    valid = list(valid_names(names).values())
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name) for name in valid)
    assert len({name.lower() for name in valid} - {"with"}) == len(names)


def test_a_package_has_the_data_the_survey_and_the_figures_of_results(store, tmp_path):
    export_file(store, "work", path := tmp_path / "work.zip")
    with ZipFile(path) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert files["responses.csv"] == "".join(export_lines(store, "work"))
    assert parse_survey(files["survey.toml"]).survey == store.surveys.get("work").survey
    assert "Жизнь на работе" in files["CITATION.txt"]
    assert all(name in files["README.txt"] for name in files.keys() - {"README.txt"})
    assert not any("PAYME" in text for text in files.values())
    rows = list(csv.DictReader(io.StringIO(files["results.csv"])))
    assert [float(row["se"]) for row in rows] == [row.se for row in findings(store, "work")]
    assert {row["question"] for row in rows if not row["column"]} == {"2nd", "hours"}
