"""The export of a host's form gives what the collector's own export of those responses gives."""

import json
import secrets
import shlex

import numpy as np
import pandas as pd
import pytest

from client import parse_survey
from estimator.data.host_form import from_host_form
from tests.fieldwork import every_type_people
from tests.support import EVERY_TYPE, rows, run

SOURCE = EVERY_TYPE.replace("max = 5", "max = 12").replace(
    '[groups]\nsite = ["north", "south"]', ""
)
OTHER_SOURCE = SOURCE.replace("epsilon = 1.5", "epsilon = 1.2")
SURVEY, OTHER = parse_survey(SOURCE).survey, parse_survey(OTHER_SOURCE).survey
HOST_NAMES = {"cheated": "Q1", "drinks": "Q2", "lonely": "Q3", "used": "Q4", "missed": "Q5"}
FIELDS = " ".join(f"--field {id}={name}" for id, name in HOST_NAMES.items())
TYPED = "--column cheated --truth 0.6 --yes 0.5"
PEOPLE = 300


def ask(command, file):
    name, *options = shlex.split(command)
    return rows(name, file, *options)


def refusal(command):
    return run(*shlex.split(command), ok=False).stderr


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Writes the same responses as host.csv and, a column for each option, as plain.csv."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(SOURCE, encoding="utf-8")
    (tmp_path / "other.toml").write_text(OTHER_SOURCE, encoding="utf-8")
    random = np.random.default_rng(4)
    marks = SURVEY.randomize(every_type_people(random, PEOPLE), random.bytes)
    written = pd.DataFrame(map(SURVEY.write, marks))
    assert isinstance(written.lonely[0], list)
    ordinary = {"age": random.integers(18, 60, PEOPLE), "site": ["a", "b"] * (PEOPLE // 2)}
    cells = [f"{question.id}.{cell}" for question in SURVEY.questions for cell in question.cells]
    plain = pd.DataFrame(marks, columns=cells).join(written[["cheated", "drinks", "missed"]])
    plain.assign(**ordinary).to_csv("plain.csv", index=False)
    table = written.map(lambda value: value if isinstance(value, str) else json.dumps(value))
    ids = [secrets.token_hex(16) for _ in range(PEOPLE)]
    table = table.assign(**ordinary, respondent=ids, twocoin_design=SURVEY.design)
    table.to_csv("host.csv", index=False)
    return table


def with_typed_rows(table):
    """More rows than the search for a header reads, from before the script was mended."""
    typed = table[:150].assign(cheated="yes", used="cannabis", twocoin_design=["", "no", "x"] * 50)
    return pd.concat([typed, table])


@pytest.mark.parametrize(
    "command",
    [
        "estimate",
        "estimate --by site",
        "estimate --column lonely.3 --column drinks.daily --column missed.0",
        "regress 'used.cannabis ~ age'",
        "regress 'age ~ drinks.weekly' --noisy drinks.weekly",
        "compare --column lonely.12 --by site",
        "correlate --column used.cannabis --column used.sedatives",
        "correlate --column drinks.never --with age",
        "dodging --column used.stimulants",
    ],
)
def test_every_analysis_reads_every_type_of_field(host, command):
    command += " --survey s.toml"
    expected = ask(command, "plain.csv")
    assert ask(command, "host.csv") == expected
    renamed = with_typed_rows(host).rename(columns=HOST_NAMES | {"twocoin_design": "Q7"})
    renamed.to_csv("renamed.csv", index=False)
    assert ask(f"{command} {FIELDS}", "renamed.csv") == expected


@pytest.mark.parametrize("asked", ["used", "lonely", "drinks", "used.cannabis", "drinks.daily"])
def test_question_says_what_a_column_holds(host, asked):
    host.rename(columns=HOST_NAMES).to_csv("host.csv", index=False)
    column = HOST_NAMES[asked.partition(".")[0]]
    found = ask(f"estimate --survey s.toml --column {column} --question {asked}", "host.csv")
    expected = ask(f"estimate --survey s.toml --column {asked}", "plain.csv")
    assert [row["estimate"] for row in found] == [row["estimate"] for row in expected]


@pytest.mark.parametrize("name", ["twocoin_design", "Q7"])
@pytest.mark.parametrize("options", [TYPED, "--survey s.toml", f"{TYPED} --strata site"])
def test_rows_without_the_fingerprint_are_left_out_and_counted(host, name, options):
    with_typed_rows(host).rename(columns={"twocoin_design": name}).to_csv("some.csv", index=False)
    result = run("estimate", "some.csv", *options.split(), "--format", "json")
    assert f"150 rows have no fingerprint in {name!r}" in result.stderr
    expected = [(row["n"], row["estimate"]) for row in ask(f"estimate {options}", "plain.csv")]
    assert [(row["n"], row["estimate"]) for row in json.loads(result.stdout)] == expected


def test_a_workbook_and_an_export_without_fingerprints(host):
    expected = ask("estimate --survey s.toml", "plain.csv")
    with_typed_rows(host).rename(columns={"twocoin_design": "Q7"}).to_excel("q.xlsx", index=False)
    assert ask("estimate --survey s.toml", "q.xlsx") == expected
    host.drop(columns="twocoin_design").to_csv("old.csv", index=False)
    assert ask("estimate --survey s.toml", "old.csv") == expected


@pytest.mark.parametrize("name", ["twocoin_design", "Q7"])
def test_another_design_is_refused_with_advice_that_works(host, name):
    host.rename(columns={"twocoin_design": name}).to_csv("host.csv", index=False)
    assert "300 of 300 rows came from other" in refusal("estimate host.csv --survey other.toml")
    both = pd.concat([host, host[:40].assign(twocoin_design=OTHER.design)])
    both.rename(columns={"twocoin_design": name}).to_csv("both.csv", index=False)
    advice = f"--where {name}={SURVEY.design}"
    for options in ("--survey s.toml", TYPED):
        said = refusal(f"estimate both.csv {options}")
        assert all(
            part in said for part in (f"{name!r} holds", f"not {SURVEY.design!r}", "--where")
        )
        expected = ask(f"estimate {options}", "plain.csv")
        assert ask(f"estimate {options} {advice}", "both.csv") == expected


def test_each_group_is_held_to_its_own_survey(host):
    host.loc[host.site == "b", "twocoin_design"] = OTHER.design
    host.to_csv("host.csv", index=False)
    command = "compare --column drinks.daily --by site --survey s.toml --survey other.toml --groups"
    assert ask(f"{command} a b", "host.csv") == ask(f"{command} a b", "plain.csv")
    assert "came from other" in refusal(f"{command} b a host.csv")


def test_a_hash_that_is_no_fingerprint_can_be_passed_over(host):
    host.rename(columns={"twocoin_design": "study"}).assign(study="f" * 32).to_csv("host.csv")
    assert "--field twocoin_design=" in refusal("estimate host.csv --survey s.toml")
    assert ask("estimate --survey s.toml --field twocoin_design=", "host.csv")[0]["n"] == PEOPLE


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"twocoin_design": ""}, "", "none came from the coins"),
        ({"used": "cannabis"}, "", "cannot have written"),
        ({"used": '["cannabis","cannabis"]'}, "", "cannot have written"),
        ({"used": '["tea"]'}, "", "cannot have written"),
        ({"lonely": "3"}, "", "cannot have written"),
        ({}, "--column used.tea", "no option 'tea'"),
        ({}, "--field used=Q9", "no column 'Q9'"),
        ({}, "--field usd=used", "no field 'usd'"),
        ({"Q2": "daily"}, "--column cheated --field drinks=Q2 --by Q2", "itself noisy"),
    ],
)
def test_what_the_coins_did_not_write_is_refused(host, change, options, cause):
    host.assign(**change).to_csv("host.csv", index=False)
    assert cause in refusal(f"estimate host.csv --survey s.toml {options}")


def test_a_blank_is_missing_and_an_empty_list_is_an_answer(host):
    table = host[:4].assign(used=["[]", "", None, '["sedatives"]'])
    read, notes = from_host_form(table, SURVEY)
    assert (read["used.sedatives"].tolist(), notes) == (["no", "", "", "yes"], [])
