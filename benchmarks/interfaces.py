"""Each feature as users call it, on a usual input and on one ten times as large.

It prints a table in Markdown, of CPU time but for the browser's rows.
Any arguments keep only the calls that hold one of them.
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import partial
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

import twocoin
from benchmarks.inputs import prepare
from benchmarks.load import cpu_seconds
from benchmarks.long_study import GROUPS
from collector.store import Store
from collector.store.sessions import Sessions
from collector.web.dashboard.frame import COOKIE
from tests.install_programs import find
from tests.support import TWOCOIN, Server, fetch

COINS = "--truth 0.6 --yes 0.5"
# In each, {k} is 1 or 10. Those that change the database come last.
COMMANDS = [
    f"estimate --count {{k}}00 --n {{k}}000 {COINS}",
    f"estimate data.csv --column said {COINS} --by site --weight weight --cluster class",
    f"estimate data.csv --column said {COINS} --rake margins.csv",
    f"regress data.csv said~age+site+weight {COINS}",
    f"regress data.csv said~sex+(1|class) {COINS}",
    f"compare data.csv --column said --by wave {COINS}",
    "survey check survey.toml",
    "survey import form.qsf --protect Q1,Q2 --output qualtrics.toml",
    "survey import form.xlsx --protect Q1,Q2 --output xlsform.toml",
    "survey translate survey.toml --language sw",
    "survey translate survey.toml --from translated.xlsx --output translated.toml",
    "tune --epsilon 1 --prevalence 0.2 --power 0.8 --versus 0.23",
    "tune survey.toml --budget 5",
    "simulate survey.toml --n {k}000 --seed 1",
    "simulate survey.toml --against arm.toml --assume q0=0.3 --runs 40 --seed 1",
    "simulate survey.toml --model q0~d0 --effect d0.yes=0.7 --runs 40 --seed 1",
    "audit survey.toml",
    "results s",
    "results s --by q0",
    "results grid --by a,b,c",
    "results halves --by {halves}",
    "results field --by d3",
    "results s --rake sites.csv",
    "results s --any-of q0 --any-of q1 --any-of q4",
    "results staff --by team --test",
    "results staff --by team --against-rest",
    "results staff --by team --pooled",
    "results yearly",
    "regress s q0~sex+d0+d1+d2+d3",
    "regress s q0~sex+d0+d1+d2+d3 --differences",
    "regress s q0~sex+d0+d1+d2+d3 --joint-tests",
    "regress field q0~d0+(1|village)",
    "report s --output report.html",
    "report staff --by team --output teams.html",
    "report staff --each team --output pages",
    "export s",
    *(f"export s --output export.{ending}" for ending in ("sqlite", "xlsx", "dta", "sav", "zip")),
    "backup backup.db",
    "restore backup.db --db restored.db",
    "anonymity records.csv --quasi age,sex,clinic --sensitive diagnosis",
    "publish plan.toml records.csv --output release",
    "publish cumulative.toml records.csv --output cumulative",
    "invite field --count {k}0000 --group village=village0",
    "share staff --by team --links https://surveys.example.org",
]
PATHS = [
    "/api/v1/surveys/s/results",
    "/api/v1/surveys/s/results?by=q0",
    "/api/v1/surveys/grid/results?by=a,b,c",
    "/api/v1/surveys/s/export",
    "/api/v1/surveys/s/report.html",
    "/dashboard/",
    "/dashboard/surveys/s",
    "/dashboard/surveys/field?by=d3",
    "/dashboard/surveys/s/models?outcome=q0&term=sex&term=d2",
    "/dashboard/surveys/draft/edit",
    "/dashboard/surveys/s/classroom",
    "/dashboard/surveys/staff/classroom",
    "/dashboard/surveys/staff/viewers?by=team",
]
MANAGERS_PATHS = ["/dashboard/surveys/shared"]
PYTHON = [
    'load_survey("survey.toml")',
    'estimate("said", coins, data=data, by="site")',
    'regress("said ~ age + site", coins, data=data)',
    'findings(store, "s", by="q0")',
]

# A process inherits its parent's peak memory, so a small one stands in between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)
"""


def wanted(calls: Iterable[str]) -> list[str]:
    return [call for call in calls if any(word in call for word in sys.argv[1:] or [""])]


def milliseconds(call: Callable[[], object], clock: Callable[[], float]) -> str:
    """The quicker of two calls, since the first may have modules to load."""
    return f"{min(timeit.repeat(call, 'gc.enable()', clock, number=1, repeat=2)) * 1000:,.0f} ms"


def commands(folder: Path, k: int) -> dict[str, str]:
    figures, halves = {}, ",".join(f"g{i}" for i in range(6 if k == 1 else 9))
    for line in wanted(COMMANDS):
        words = line.format(k=k, halves=halves).split()
        measure = [sys.executable, "-c", _MEASURE, *TWOCOIN, *words]
        done = subprocess.run(measure, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"twocoin {line}\n{done.stderr}")
        name = line.replace(f" {COINS}", "").format(k=1, halves="g0,g1,...")
        figures[f"`{name}`"] = "{:.1f} s, {:.0f} MB".format(*map(float, done.stdout.split()))
    return figures


def in_python(folder: Path) -> dict[str, str]:
    with Store(folder / "twocoin.db") as store, chdir(folder):
        coins, data = twocoin.Coins(truth=0.6, yes=0.5), pd.read_csv("data.csv")
        names = {"twocoin": twocoin, "coins": coins, "data": data, "store": store}
        calls = [f"twocoin.{call}" for call in PYTHON]
        return {
            f"`{call}`": milliseconds(partial(eval, call, names), time.process_time)
            for call in wanted(calls)
        }


def signed_in(folder: Path, **access: str) -> dict[str, str]:
    with Store(folder / "twocoin.db") as store:
        secret = store.tokens.create(**access)
        session = Sessions(store.database).start(store.tokens.check(secret))
    return {"Authorization": f"Bearer {secret}", "Cookie": f"{COOKIE}={session}"}


def over_http(folder: Path) -> dict[str, str]:
    readers = dict.fromkeys(PATHS, signed_in(folder))
    readers |= dict.fromkeys(MANAGERS_PATHS, signed_in(folder, survey="shared", label="team=team0"))

    def get(path: str) -> None:
        status, _, body = fetch(server.url + path, None, readers[path])
        assert (status, b"Sign in" in body) == (200, False), path

    server = Server(folder)
    try:
        clock = partial(cpu_seconds, server.process.pid)
        figures = {f"`GET {to}`": milliseconds(partial(get, to), clock) for to in wanted(readers)}
        if wanted(["Chromium"]):
            groups = "&".join(f"{name}={name}0" for name in GROUPS)
            figures |= in_a_browser(f"{server.url}/s/s?{groups}")
        return figures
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
            columns.append(over_http(folder) | in_python(folder) | commands(folder, k))
    print("| Call | Usual | Ten times as large |\n|---|---|---|")
    for call, usual in columns[0].items():
        escaped = call.replace("|", "\\|")
        print(f"| {escaped} | {usual} | {columns[1][call]} |")


if __name__ == "__main__":
    main()
