"""The guides, followed word for word: from a survey file, through the real client and server.

Their respondents and coins are not seeded. Each check allows six standard errors, and so fails by
chance a few times in a billion.
"""

import shutil

import pytest
from scipy.special import expit, logit

from collector import Store, regress_stored
from collector.findings import findings
from tests.manual import Reader
from tests.support import ROOT


@pytest.fixture
def follow(tmp_path, serve, monkeypatch):
    """Gives the rehearsal's store, and the text of the report."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def followed(guide, report):
        Reader(serve, monkeypatch).follow(ROOT / f"docs/tutorial/{guide}.md")
        with Store("twocoin.db") as real:
            assert not any(real.counts.total(stored) for stored in real.surveys.all())
        page = (tmp_path / report).read_text("utf-8")
        assert "<title>Simulated: " in page
        return Store("rehearsal.db"), page

    return followed


def within_chance(row, truth):
    return abs(row.unbiased - truth) < 6 * row.se


def test_the_integrity_study(follow):
    store, report = follow("integrity", "integrity.html")
    with store:
        shares = findings(store, "integrity", any_of=["fabricated", "falsified"], by="rank")
    assert sum(row.n for row in shares) == 1000
    assert within_chance(shares["junior"], 1 - (1 - expit(logit(0.04) + 2.5)) ** 2)
    assert within_chance(shares["senior"], 1 - 0.96**2)
    assert "I feel pressure to publish more than I can do well." in report, "the model's term"


def test_the_campus_series(follow, tmp_path):
    store, report = follow("campus", "honesty.html")
    with store:
        result = findings(store, "honesty")
    odds = logit(0.4), logit(0.4) - 1.8
    first, last = (0.8 * expit(each) + 0.2 * expit(each + 0.5) for each in odds)
    assert within_chance(result["per year"], (last - first) / 2)
    raked = [row for row in result if row.question == "level"]
    assert raked[0].estimate == pytest.approx(0.7)
    assert all(row.low <= 0 <= row.high for row in raked if row.kind != "estimate")
    assert "In 2029, " in report
    assert "raked" in report
    assert (tmp_path / "honesty.png").stat().st_size


def test_the_village_guide_recovers_the_simulated_effect(follow, tmp_path):
    store, report = follow("villages", "hunting.html")
    with store:
        fit = regress_stored(store, "hunting", "hunted ~ sex + (1|village)")
    assert abs(fit["sex[T.woman]"].coefficient + 1.2) < 6 * fit["sex[T.woman]"].se
    assert "<bdi>sd(village)</bdi>" in report
    assert (tmp_path / "hunting.db").stat().st_size
