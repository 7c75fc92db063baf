"""R opens the labelled exports, and its own arithmetic agrees with a replication package."""

import os
import subprocess
from zipfile import ZipFile

import pytest

from collector import export_file
from collector.findings import findings
from tests.awkward_study import collected
from tests.support import program

RAKED = """
population.by = { "=north" = 500, "São Paulo" = 300, NA = 200 }
population."tools.saw" = { yes = 550, no = 450 }
"""
PLANS = {
    "plain": "",
    "clustered and raked": f'[sampling]\ncluster = "village"{RAKED}',
    "trimmed": f'[sampling]\ncluster = "village"\ntrim = 1.3{RAKED}',
    "stratified": '[sampling]\ncluster = "village"\nstrata = "by"',
    "lone clusters": '[sampling]\ncluster = "tools.axe"\nstrata = "tools.saw"',
    "finite": '[sampling]\nstrata = "by"\nfpc = { "=north" = 500, "São Paulo" = 130, NA = 200 }',
    "finite and raked": f"[sampling]\nfpc = 1000{RAKED}",
}


def rscript(*arguments, locale="C.UTF-8", **options):
    environment = os.environ | {"LC_ALL": locale}
    command = [program("r-base"), "--vanilla", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, **options)


def unpacked(store, id, folder):
    export_file(store, id, folder / "package.zip")
    with ZipFile(folder / "package.zip") as archive:
        archive.extractall(folder / "the package")
    return folder / "the package"


@pytest.mark.parametrize("plan", PLANS)
def test_the_script_recomputes_every_plain_share(plan, tmp_path):
    with collected(tmp_path / "db", PLANS[plan]) as store:
        folder = unpacked(store, "work", tmp_path)
        [stole] = [row for row in findings(store, "work") if row.question == "stole"]
    for locale in "C.UTF-8", "C":
        ran = rscript(folder / "check.R", locale=locale)
        assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
        assert f"stole = yes  share {stole.unbiased:.6f}  se {stole.se:.6f}" in ran.stdout
        assert "All 16 shares" in ran.stdout


def test_the_script_takes_each_wave_with_its_own_plan(tmp_path):
    collected(tmp_path / "db", id="w1", top='series = "all"').close()
    with collected(tmp_path / "db", PLANS["trimmed"], "w2", 'series = "all"', n=240) as store:
        ran = rscript("check.R", cwd=unpacked(store, "all", tmp_path))
    assert "All 32 shares" in ran.stdout, ran.stderr


@pytest.mark.parametrize(
    ("name", "old", "new"), [("responses.csv", ",yes,", ",no,"), ("sampling.csv", "500", "600")]
)
def test_the_script_fails_if_the_data_or_the_plan_are_changed(name, old, new, tmp_path):
    with collected(tmp_path / "db", PLANS["clustered and raked"]) as store:
        path = unpacked(store, "work", tmp_path) / name
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
    ran = rscript(path.with_name("check.R"))
    assert ran.returncode == 1
    assert "shares differ from results.csv" in ran.stderr


OPENING = """
for (data in list(haven::read_dta("work.dta"), haven::read_sav("work.sav"))) {
  cat(nrow(data), attr(data$stole, "label"), sum(haven::as_factor(data$stole) == "Yes"),
      levels(haven::as_factor(data$vby)), round(mean(data$v2nd, na.rm = TRUE), 6),
      attr(data, "label"), "\\n", sep = "|")
}
data <- readxl::read_excel("work.xlsx")
book <- readxl::read_excel("work.xlsx", "Codebook")
labels <- readxl::read_excel("work.xlsx", "Labels")
cat(nrow(data), book$wording[book$name == "stole"], sum(data$stole == "yes"),
    labels$label[labels$name == "by"], sep = "|")
"""


def test_haven_and_readxl_open_the_three_formats_with_their_labels(tmp_path):
    with collected(tmp_path / "db") as store:
        for kind in "dta", "sav", "xlsx":
            export_file(store, "work", tmp_path / f"work.{kind}")
        rows = {(row.question, row.option): row for row in findings(store, "work")}
        a, b = store.surveys.get("work").survey.channel("stole").rates
    yes = round(366 * (b + (a - b) * rows["stole", "yes"].unbiased))
    (tmp_path / "open.R").write_text(OPENING)
    ran = rscript("open.R", cwd=tmp_path)
    common = f"Have you stolen at work?|{yes}|=north|São Paulo|NA"
    labelled = (
        f"366|[Noisy] {common}|{round(rows['2nd', 'mean'].estimate, 6)}"
        "|Protected answers: plain counts and percentages are wrong.|"
    )
    assert ran.stdout.split("\n") == [labelled, labelled, f"366|{common}"], ran.stderr
