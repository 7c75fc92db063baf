"""Each feature as users call it, on a usual input and on one ten times as large."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from client import parse_survey
from collector.store import Store
from tests.fieldwork import collect, source_of
from tests.install_programs import find
from tests.support import ROOT, TWOCOIN, Server, fetch

COINS = "--truth 0.6 --yes 0.5"
# In each, {k} is 1 or 10. A survey has 10 k questions and 10,000 k reports; a file 100,000 k rows.
COMMANDS = [
    f"estimate --count {{k}}00 --n {{k}}000 {COINS}",
    f"estimate data.csv --column said {COINS} --by site --weight weight --cluster class",
    f"regress data.csv said~age+site+weight {COINS}",
    f"compare data.csv --column said --by wave {COINS}",
    "survey check survey.toml",
    "tune --epsilon 1 --prevalence 0.2 --power 0.8 --versus 0.23",
    "tune survey.toml --budget 5",
    "simulate survey.toml --n {k}000 --seed 1",
    "audit survey.toml",
    "results s",
    "results s --by q0",
    "report s --output report.html",
    "export s",
    "backup backup.db",
    "invite s --count {k}0000 --group site=north",
    "anonymity records.csv --quasi age,sex,clinic --sensitive diagnosis",
    "publish plan.toml records.csv --output release",
]
PATHS = [
    "/api/v1/surveys/s/estimates",
    "/api/v1/surveys/s/estimates?by=q0",
    "/api/v1/surveys/s/export",
]

# A process inherits its parent's peak memory, so a small one stands in between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


def prepare(folder: Path, k: int) -> None:
    random, rows, people = np.random.default_rng(k), 100_000 * k, 10_000 * k
    kinds = [
        "",
        "",
        "",
        'type = "choice"\noptions = ["a", "b", "c", "d"]',
        'type = "scale"\nmin = 1\nmax = 5',
    ]
    questions = {f"q{i}": kinds[i % 5] for i in range(10 * k)}
    source = source_of('[groups]\nsite = ["north"]', **questions)
    (folder / "survey.toml").write_text(source)
    with Store(folder / "twocoin.db", create=True) as store:
        survey = store.surveys.save(parse_survey(source)).survey
        truths = {
            q.id: random.integers(max(2, len(q.cells)), size=people) for q in survey.questions
        }
        collect(store, "s", survey.randomize(truths), site="north")
    data = {
        "said": random.choice(["yes", "no"], rows, p=[0.35, 0.65]),
        "age": random.integers(18, 80, rows),
        "site": random.choice(list("abcdefgh"), rows),
        "wave": random.integers(2, size=rows),
        "class": random.integers(rows // 30, size=rows),
        "weight": random.uniform(0.5, 3, rows).round(3),
    }
    pd.DataFrame(data).to_csv(folder / "data.csv", index=False)
    clinic = ROOT / "examples" / "clinic"
    subprocess.run(
        [sys.executable, clinic / "make_records.py", folder / "records.csv", str(rows)], check=True
    )
    (folder / "plan.toml").write_text(
        (clinic / "plan.toml").read_text().replace("60000", str(rows))
    )
    subprocess.run(
        [*TWOCOIN, "budget", "set", "patients", "3"], cwd=folder, check=True, capture_output=True
    )


def command(folder: Path, line: str) -> str:
    measure = [sys.executable, "-c", _MEASURE, *TWOCOIN, *line.split()]
    done = subprocess.run(measure, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"twocoin {line}\n{done.stderr}")
    return "{:.2f} s, {:.0f} MB".format(*map(float, done.stdout.split()))


def over_http(folder: Path) -> dict[str, str]:
    server, figures = Server(folder), {}
    try:
        with Store(server.db) as store:
            token = {"Authorization": f"Bearer {store.tokens.create()}"}
        for path in PATHS:
            times = []
            for _ in range(3):
                start = time.perf_counter()
                assert fetch(server.url + path, None, token)[0] == 200
                times.append(time.perf_counter() - start)
            figures[f"GET {path}"] = f"{statistics.median(times) * 1000:.0f} ms"
        link = f"{server.url}/s/s?site=north"
        wrk = ["wrk", "-t1", "-c64", "-d3s", "-H", "Accept-Encoding: gzip", link]
        rate = re.findall(r"Requests/sec:\s+(\S+)", subprocess.check_output(wrk, text=True))[0]
        figures["GET /s/s, 64 connections"] = f"{float(rate):,.0f} a second"
        return figures | in_a_browser(link)
    finally:
        server.stop()


def in_a_browser(link: str) -> dict[str, str]:
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"))
        for _ in range(3):
            page = browser.new_page()
            page.goto(link)
            page.wait_for_selector("input")
            shown = page.evaluate("performance.now()")
            page.evaluate("for (const input of document.querySelectorAll('input')) input.click()")
            start = time.perf_counter()
            page.evaluate("document.querySelector('[type=submit]').click()")
            page.get_by_text("Your response was counted").wait_for()
            times.append((shown, (time.perf_counter() - start) * 1000))
    shown, sent = map(statistics.median, zip(*times, strict=True))
    return {"Chromium: open the page": f"{shown:.0f} ms", "Chromium: send": f"{sent:.0f} ms"}


def main() -> None:
    columns = []
    for k in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            prepare(folder := Path(name), k)
            figures = over_http(folder)
            lines = {line.replace(f" {COINS}", ""): line.format(k=k) for line in COMMANDS}
            columns.append(figures | {key: command(folder, line) for key, line in lines.items()})
    for key, usual in columns[0].items():
        print(f"{key:76} {usual:>16} {columns[1][key]:>16}")


if __name__ == "__main__":
    main()
