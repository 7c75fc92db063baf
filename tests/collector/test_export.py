import csv
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from client import Refusal, load_survey, parse_survey
from client.definition import from_definition
from collector import Store, codebook, export_database, export_lines
from collector.findings import findings
from tests.fieldwork import collect, source_of
from tests.researcher import Collector, fill_every_type
from tests.support import EVERY_TYPE, ROOT, rows, run


def table(path, name):
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(f"SELECT * FROM {name} ORDER BY rowid")]


def exported(store, id):
    return json.loads("".join(export_lines(store, id, "json")))


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "twocoin.db")
    fill_every_type(collector.store, 200, f'completion_code = "PAYME"\n{EVERY_TYPE}')
    return collector


def test_the_codebook_is_enough_to_take_the_coins_out(collector):
    book = {entry["name"]: entry for entry in codebook(collector.store, "wellbeing")}
    reports = exported(collector.store, "wellbeing")
    assert list(book) == list(reports[0])
    shares = [row for row in findings(collector.store, "wellbeing") if row.option != "mean"]
    for row in shares:
        boxed = f"{row.question}.{row.option}"
        name, value = (boxed, "yes") if boxed in book else (row.question, row.option)
        a, b = book[name]["chance_if_true"], book[name]["chance_if_false"]
        said = np.mean([report[name] == value for report in reports])
        assert (said - b) / (a - b) == pytest.approx(row.unbiased)
    assert len(shares) > 10


def test_the_codebook_tells_direct_questions_follow_ups_and_scores(tmp_path):
    with Store(db := tmp_path / "db", create=True) as store:
        for name in ("integrity", "screening"):
            store.surveys.save(load_survey(ROOT / "examples" / f"{name}.toml"), draft=True)
        screening = store.surveys.get("screening").survey
    book = {entry["name"]: entry for entry in rows("export", "integrity", "--codebook", "--db", db)}
    assert (book["rank"]["kind"], book["rank"]["chance_if_false"]) == ("direct", 0)
    assert "senior = Associate or full professor" in book["rank"]["labels"]
    assert book["supervises"]["asked_if"].startswith("rank is middle or senior;")
    assert book["pressure2"]["wording"].startswith("How far do you agree, about your own work? My")
    text = run("export", "screening", "--codebook", "--db", db).stdout.lstrip("\ufeff")
    book, score = (
        {row["name"]: row for row in csv.DictReader(io.StringIO(text))},
        screening.scores[0],
    )
    assert screening.wording(score.items[0]) in book[score.id]["score"]
    assert score.items[0] not in book


def test_the_database_holds_the_rows_of_the_export_and_no_more(collector, tmp_path):
    run(
        "export",
        "wellbeing",
        "--db",
        tmp_path / "twocoin.db",
        "--output",
        path := tmp_path / "s.db",
    )
    assert table(path, "reports") == exported(collector.store, "wellbeing")
    assert table(path, "codebook") == codebook(collector.store, "wellbeing")
    tables = {row["tbl_name"] for row in table(path, "sqlite_master")}
    assert tables == {"about", "surveys", "codebook", "labels", "reports"}
    [survey] = table(path, "surveys")
    assert from_definition(survey["definition"]).design == survey["design"]
    assert b"PAYME" not in path.read_bytes()
    served = collector.api().get("/api/v1/surveys/wellbeing/export.db")
    assert served.data == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "start"),
    [("Excel", b"PK"), ("Stata", b"<stata"), ("SPSS", b"$FL2"), ("Replication package", b"PK")],
)
def test_the_dashboard_and_the_api_offer_each_file(collector, name, start):
    page = collector.signed_in()("/surveys/wellbeing")
    [link] = [each["href"] for each in page.soup("a") if each.text.strip().startswith(name)]
    assert page.client.get(link).data.startswith(start)
    assert (
        collector.api(analyst=True)
        .get(link.replace("/dashboard", "/api/v1"))
        .data.startswith(start)
    )
    assert (
        collector.api(read_only=True).get(link.replace("/dashboard", "/api/v1")).status_code == 403
    )


def test_the_order_of_arrival_leaves_no_trace_in_the_file(tmp_path):
    file = parse_survey(source_of(a="", b=""))
    marks = np.random.default_rng(1).random((40, 2)) < 0.5
    for name, order in (("one", marks), ("other", marks[::-1])):
        with Store(tmp_path / name, create=True) as store:
            store.surveys.save(file)
            for row in order:
                collect(store, "s", row[None])
            export_database(store, "s", tmp_path / f"{name}.db")
    assert (tmp_path / "one.db").read_bytes() == (tmp_path / "other.db").read_bytes()


def test_a_series_with_awkward_names_stays_text(tmp_path):
    options = json.dumps(['a"b]; DROP TABLE about', "=1+1", "007"])
    top, asked = (
        'series = "all"\n[groups]\nwave = ["=x"]',
        f'type = "checklist"\noptions = {options}',
    )
    store = Collector(
        tmp_path / "db", source_of(top, "w1", q=asked), source_of(top, "w2", r="")
    ).store
    collect(store, "w1", np.ones((1, 3), bool), wave="=x")
    collect(store, "w2", np.ones((1, 1), bool), wave="=x")
    export_database(store, "all", path := tmp_path / "s.db")
    blanks = [{k: v or None for k, v in row.items()} for row in exported(store, "all")]
    assert table(path, "reports") == blanks
    assert [row["series.wave"] for row in blanks] == ["w1", "w2"]


def test_no_database_is_replaced_and_none_is_left_half_made(collector, tmp_path):
    (other := tmp_path / "backup.db").write_bytes(b"precious")
    command = ["export", "wellbeing", "--db", tmp_path / "twocoin.db"]
    assert "exists" in run(*command, "--output", other, ok=False).output
    assert other.read_bytes() == b"precious"
    assert "needs a name" in run(*command, "--format", "sqlite", ok=False).output
    alike = source_of(q='type = "checklist"\noptions = ["x", "X"]')
    collector.store.surveys.save(parse_survey(alike))
    with pytest.raises(Refusal, match="cannot tell the column"):
        export_database(collector.store, "s", tmp_path / "new.db")
    assert not (tmp_path / "new.db").exists()


def test_a_plot_of_results_gives_no_mean_in_percent(collector):
    *means, shares = findings(collector.store, "wellbeing").plot().axes
    assert [axes.get_xlabel()[:4] for axes in means] == ["Mean", "Mean"]
    assert not any("%" in text.get_text() for axes in means for text in axes.texts)
    assert all("%" in text.get_text() for text in shares.texts)


def test_the_ending_of_an_exports_name_chooses_its_format(collector, tmp_path):
    run("export", "wellbeing", "--db", tmp_path / "twocoin.db", "--output", tmp_path / "a.JSON")
    assert "cheated" in json.loads((tmp_path / "a.JSON").read_text())[0]
