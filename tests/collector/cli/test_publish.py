import csv
import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from collector.store import Store
from tests.plans import BY_SEX, cumulative
from tests.support import ROOT, rows, run


@pytest.fixture(autouse=True)
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TWOCOIN_DB", raising=False)
    Path("plan.toml").write_text(BY_SEX.replace("epsilon = 1", "epsilon = 0.25"))
    Path("records.csv").write_text("id,sex\n1,f\n2,m\n3,m\n")
    run("budget", "set", "patients", "3")


def publish(*more, output="out", **options):
    return run("publish", "plan.toml", "records.csv", "--output", output, *more, **options)


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_thirteenth_monthly_release_is_refused_and_writes_nothing():
    for month in range(12):
        publish("--name", f"month-{month}")
    refused = publish("--name", "month-12", output="last", ok=False)
    assert "epsilon 0 left" in refused.stderr
    assert (refused.stdout, Path("last").exists()) == ("", False)
    charges = rows("budget", "show", "patients")
    assert [charge["remaining"] for charge in charges] == [2.75 - 0.25 * n for n in range(12)]
    assert rows("budget", "list")[0]["remaining"] == 0
    publish("--name", "month-3")


def test_a_named_release_is_returned_without_the_records_or_a_charge():
    publish()
    Path("records.csv").unlink()
    Path("plan.toml").write_text("# A comment changes nothing.\n" + Path("plan.toml").read_text())
    assert "already made" in publish(output="again").stderr
    run("budget", "fetch", "patients", "first", "--output", "fetched")
    assert contents("out") == contents("again") == contents("fetched")
    assert len(rows("budget", "show", "patients")) == 1


def test_a_name_reused_for_another_plan_is_refused():
    publish()
    Path("plan.toml").write_text(BY_SEX)
    assert "different plan" in publish(output="again", ok=False).stderr
    assert (Path("again").exists(), len(rows("budget", "show", "patients"))) == (False, 1)


def test_a_value_outside_the_categories_changes_no_shape_and_reaches_only_the_holder():
    Path("records.csv").write_text("id,sex\n1,f\n2,unheard-of\n")
    result = publish()
    assert [row["sex"] for row in read("out/by_sex.csv")] == ["f", "m"]
    assert re.search("Not for publication: .*'sex'.*: 1, such as 'unheard-of'", result.stderr)
    with Store("twocoin.db") as store:
        stored = store.ledger.release("patients", "first")
    assert "unheard-of" not in result.stdout + stored + str(contents("out"))


@pytest.mark.parametrize("blocked", ["out", "out/by_sex.csv"])
def test_a_release_that_cannot_be_written_spares_the_users_file_and_is_recovered(blocked):
    Path(blocked).parent.mkdir(exist_ok=True)
    Path(blocked).write_text("mine")
    assert "is stored" in publish(ok=False).stderr
    assert Path(blocked).read_text() == "mine"
    run("publish", "plan.toml", "--output", "elsewhere")
    assert len(read("elsewhere/by_sex.csv")) == 2
    assert len(rows("budget", "show", "patients")) == 1


def test_a_new_release_replaces_the_last_ones_files_and_no_others():
    publish(output=".")
    Path("plan.toml").write_text(BY_SEX.replace("by_sex", "renamed"))
    publish("--name", "second", output=".")
    assert sorted(path.name for path in Path().glob("*.csv")) == ["records.csv", "renamed.csv"]


def test_labels_stay_text_in_the_table_and_the_note():
    run("budget", "set", "<b>|", "1")
    Path("plan.toml").write_text(BY_SEX.replace('"f"', '"=1+1"').replace("patients", "<b>|"))
    publish()
    assert read("out/by_sex.csv")[0]["sex"] == "'=1+1"
    assert r"budget \<b\>\|." in Path("out/note.md").read_text()


def test_a_file_of_no_records_is_released_like_any_other():
    Path("records.csv").write_text("id,sex\n")
    publish()
    assert len(read("out/by_sex.csv")) == 2


def test_nothing_is_spent_by_a_dry_run_a_check_or_a_faulty_file():
    Path("rising.toml").write_text(cumulative(30))
    found = rows("publish", "rising.toml", "--dry-run", "--db", "absent.db")
    assert [list(row) for row in found] == [["table", "strategy", "rmse", "chosen"]] * 3
    assert "Using 3 of 3" in run("publish", "plan.toml", "records.csv", "--check").stderr
    Path("records.csv").write_text("id,gender\n1,f\n")
    assert "no column 'sex'" in publish(ok=False).stderr
    assert (rows("budget", "show", "patients"), Path("absent.db").exists()) == ([], False)


def test_cadence_gives_the_error_of_each_number_of_releases():
    found = rows("budget", "cadence", "--epsilon", "3", "--releases", "12,52,365")
    assert [round(row["mean_abs_error"], 1) for row in found] == [4.0, 17.3, 121.7]


@pytest.mark.parametrize(
    "words",
    [
        "set a 0",
        "set a nan",
        "set a 1/0",
        "set a 1e999999",
        "set a 1 --delta 1",
        "show nobody",
        "fetch patients never --output out",
        "cadence --epsilon 0",
        "cadence --epsilon 1 --releases 0",
        "cadence --epsilon 1 --releases 1.5",
        "cadence --epsilon 1 --n 0",
        "cadence --epsilon 1 --delta 0",
    ],
)
def test_bad_arguments_are_refused(words):
    assert run("budget", *words.split(), ok=False).stderr.startswith("Error: ")


def test_anonymity_takes_an_empty_cell_as_a_value():
    Path("people.csv").write_text("town,age,ill\na,1,y\na,1,\n,1,y\n,1,n\n,2,\n")
    result = run(
        "anonymity", "people.csv", "--quasi", "town,age", "--sensitive", "ill", "--format=json"
    )
    assert json.loads(result.stdout) == [{"k": 1, "l": 1, "t": 0.6, "unique_share": 0.2}]
    assert "no guarantee" in result.stderr


def test_without_opendp_only_a_release_is_refused():
    script = """if True:
        import sys
        sys.modules["opendp"] = None
        import collector.store
        assert "estimator.publishing" not in sys.modules
        from collector.cli import main
        for words in sys.argv[1:]:
            main(words.split(), standalone_mode="--output" in words)
    """
    commands = [
        "budget cadence --epsilon 3 --n 100 --delta 1e-6",
        "anonymity records.csv --quasi sex",
        "publish plan.toml --dry-run",
        "publish plan.toml records.csv --output out",
    ]
    result = subprocess.run(
        [sys.executable, "-c", script, *commands], capture_output=True, text=True
    )
    assert result.stderr.endswith('pip install ".[publish]"\n'), result.stderr
    assert rows("budget", "show", "patients") == []


def test_the_clinic_example_in_the_manual(monkeypatch):
    manual = (ROOT / "docs/reference/release-plan.md").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "examples" / "clinic", "examples/clinic")
    for plan in Path("examples/clinic").glob("*.toml"):
        assert plan.read_text() in manual
    monkeypatch.setattr(sys, "argv", ["make_records.py", "records.csv"])
    runpy.run_path("examples/clinic/make_records.py", run_name="__main__")
    run("budget", "set", "patients", 3, "--delta", 1e-6)
    run("publish", "examples/clinic/plan.toml", "records.csv", "--output", "january")
    run("publish", "examples/clinic/model.toml", "records.csv", "--output", "readmission")
    table = read("january/patients.csv")
    counts = {}
    for row in table:
        assert 0 <= int(row["low"]) <= int(row["count"]) <= int(row["high"])
        key = row["level"], row["age"], row["sex"], row["diagnosis"]
        counts[key] = counts.get(key, 0) + int(row["count"])
    assert len(table) == 9 * 14
    assert all(count == counts[("nation", *key[1:])] for key, count in counts.items())
    assert sum(count for key, count in counts.items() if key[0] == "clinic" and key[3]) == 60_000
    assert [table[-1][key] for key in ("clinic", "count", "margin")] == ["ford", "150", "0"]
    assert [charge["epsilon"] for charge in rows("budget", "show", "patients")] == [0.25, 1]
    assert json.loads(Path("readmission/model.json").read_text())["terms"][0]["coefficient"] > 0.03


def test_one_records_bytes_cannot_change_how_the_others_are_read():
    plan = BY_SEX.replace('"f"', '"é"').replace("epsilon = 1", "epsilon = 100")
    Path("plan.toml").write_text(plan, encoding="utf-8")
    run("budget", "set", "patients", "100")
    Path("records.csv").write_bytes("id,sex\n1,é\n2,é\n".encode() + b"3,\xe9\n")
    for stated in [], ["--encoding", "utf-8"]:
        assert "cp1252, with --encoding" in publish(*stated, ok=False).stderr
    Path("records.csv").write_bytes("id,sex\n1,é\n2, É \n3\n4,m\n".encode("cp1252"))
    publish("--encoding", "cp1252")
    assert [row["count"] for row in read("out/by_sex.csv")] == ["2", "1"]


def test_one_records_text_cannot_hide_another_record():
    Path("records.csv").write_text('id,sex,note\n1,f,\n2,m,{"ImportId":1}\nTotal,m,\n')
    assert "Using 3 of 3" in run("publish", "plan.toml", "records.csv", "--check").stderr


def test_a_point_between_semicolons_is_not_taken_for_decimals():
    Path("plan.toml").write_text(cumulative(3))
    Path("records.csv").write_text("id;x\n1;1.200\n2;1.5\n3;1,5\n")
    check = "publish", "plan.toml", "records.csv", "--check"
    assert "1, such as '1.200'" in run(*check).stderr
    assert "such as '1,5'" in run(*check, "--decimal", "point").stderr


def test_a_first_release_is_told_to_set_a_budget():
    assert "twocoin budget set patients" in publish("--db", "none.db", ok=False).stderr
