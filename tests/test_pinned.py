"""The commands still print what release 0.1.0 printed, which pinned.json holds.

That file came from running this module as a script at the release's commit.
"""

import contextlib
import json
import shlex
import tempfile
from pathlib import Path

import pytest

from tests import study
from tests.support import close, rows

PINNED = Path(__file__).with_name("pinned.json")
FILE, COINS = "study.csv --survey study.toml", "--truth 0.6 --yes 0.5"
PLAN = "--weight weight --cluster class --strata year"
COMMANDS = [
    f"estimate --count 412 --n 1000 {COINS} --anytime",
    "estimate --count 60 --count 40 --forced a=0.1 --forced b=0.3",
    f"estimate {FILE}",
    f"estimate {FILE} --column stole --column missed --by site",
    f"estimate {FILE} --column cheated --column drinks {PLAN}",
    f"estimate {FILE} --column used --post-strata site --population north=3 --population south=1",
    f"compare --count 412 --n 1000 --count 350 --n 900 {COINS} --yes 0.4",
    f"compare {FILE} --column cheated --by site",
    f"compare {FILE} --column cheated --by site {PLAN}",
    f"correlate {FILE} --column used.a --column used.b",
    f"correlate {FILE} --column cheated --with age {PLAN}",
    f"dodging --count 300 --n 1000 {COINS}",
    "dodging --count 373 --n 564 --count 398 --n 692 --forced-yes 10/12 --forced-yes 2/12"
    " --forced-no 0",
    f"regress {FILE} 'cheated ~ site + age' {PLAN}",
    f"regress {FILE} 'cheated ~ site + age' --at site=north",
    f"regress {FILE} 'age ~ stole + site' --noisy stole",
    "results study",
    "results study --anytime --level 0.9",
    "results study --by site --difference south north",
    "results study --by cheated",
    "results study --by used.b",
    "results study --always-no 0.1",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    study.write(folder)
    return folder


def in_order(found):
    names = ("term", "question", "option", "group", "dodging", "always_no")
    return sorted(found, key=lambda row: [str(row.get(name)) for name in names])


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_prints_the_released_figures(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    columns, *values = json.loads(PINNED.read_text())[command]
    pinned = [dict(zip(columns, row, strict=True)) for row in values]
    for now, then in zip(in_order(rows(*shlex.split(command))), in_order(pinned), strict=True):
        assert list(now)[: len(columns)] == columns
        if any(word in command for word in ("regress", "correlate", "--cluster", "--post-strata")):
            # Intervals now come from the jackknife or the likelihood, and n counts a label's own.
            for key in filter(then.get, ["low", "high", "p"]):
                assert now.pop(key) == pytest.approx(then.pop(key), rel=0.05, abs=0.04)
            then |= {"n": now["n"]} if "--at" in command else {}
        if then.get("kind") == "difference" and abs(then["estimate"] - then["unbiased"]) > 1e-6:
            # What lies past the end of a range no longer counts as evidence of a difference.
            assert now["low"] < then["low"] + 1e-6
            assert now["high"] > then["high"] - 1e-6
            then |= {key: now[key] for key in ("low", "high", "p")}
        assert {key: now[key] for key in then} == close(then, rel=1e-6, abs=1e-8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        study.write(Path(scratch))
        printed = {command: rows(*shlex.split(command)) for command in COMMANDS}
    short = json.loads(json.dumps(printed), parse_float=lambda text: float(f"{float(text):.8g}"))
    tables = {
        key: [[*each[0]], *([*map(row.get, each[0])] for row in each)]
        for key, each in short.items()
    }
    lines = (f"{json.dumps(key)}: {json.dumps(table)}" for key, table in tables.items())
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
