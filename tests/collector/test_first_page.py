"""What a report's first page says, as a dean would read it."""

import re
from html import unescape

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.first_page import CASES, measured
from client import Coins, parse_survey
from collector.report import html_report
from collector.report.figures import figures
from collector.report.plots import sections
from collector.store import Store
from estimator import compare_counts, estimate_counts
from tests.fieldwork import collect, source_of


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "twocoin.db", create=True) as store:
        yield store


def first_page(*arguments, **options):
    page = BeautifulSoup(html_report(*arguments, **options), "html.parser")
    return " ".join(page.select_one("#summary").text.split())


def exactly(store, source, n=1000, **yes):
    """n responses in each group, of which so many say yes. A fifth means 0%, four fifths 100%."""
    id = store.surveys.save(parse_survey(source)).survey.id
    for label, counts in yes.items():
        marks = np.random.default_rng(1).permuted(np.arange(n)[:, None] < counts, axis=0)
        collect(store, id, marks, g=label)


def waves(store, *counts):
    for year, yes in enumerate(counts, 2026):
        top = f'series = "climate"\nwave = {year}\nbudget = 9\ngroups.g = ["a"]'
        exactly(store, source_of(top, f"w{year}", **dict.fromkeys("xyz"[: len(yes)], "")), a=yes)


def test_findings_come_with_margins_and_with_what_cannot_be_told(store):
    source = source_of('budget = 5\ngroups.g = ["a", "b"]', gap="", even="", rare="")
    exactly(store, source, a=[500, 380, 200], b=[320, 380, 200])
    said = first_page(store, "s", difference=["a", "b"])
    for sentence in [
        "1. gap? About 35% (±4 points) answer “Yes”. The share who answer “Yes” is clearly higher "
        "for “a” than for “b”, by about 30 points (between 23 and 37).",
        "2. even? About 30% (±4 points) answer “Yes”. The groups cannot be told apart. A "
        "difference of up to about 12 points could easily be missed.",
        "3. rare? At most 3.1% answer “Yes”.",
        "Whether anyone’s true answer is “Yes” in question 3",
        "What those who did not take part would say",
    ]:
        assert sentence in said
    assert said.count("clearly") == 1


def test_nothing_is_claimed_from_a_few_responses(store):
    store.surveys.save(parse_survey(source_of(x="")))
    collect(store, "s", np.ones((2, 1), bool))
    assert "x? There are too few responses for a figure." in first_page(store, "s")
    collect(store, "s", np.arange(10)[:, None] < 4)
    said = first_page(store, "s")
    assert ("Anywhere from" in said, "About" in said) == (True, False)


def test_a_change_is_clear_only_if_it_survives_everything_that_the_page_looked_at(store):
    waves(store, [380, 380, 380], [334, 380, 380])  # For x alone, p = 0.032.
    alone, among_three = (first_page(store, "climate", questions=ids) for ids in (["x"], ()))
    assert (
        "The change from 2026 to 2027 is clear: the share who answer “Yes” fell by about 8 points "
        "(between 1 and 15)."
    ) in alone
    assert "is clear" not in among_three
    assert among_three.count("The waves cannot be told apart. A change of up to about") == 3
    assert "is clear" not in first_page(store, "climate", questions=["x"], anytime=True)


@pytest.mark.parametrize("anytime", [False, True])
def test_a_change_is_told_from_the_earlier_wave_to_the_later(store, anytime):
    waves(store, [500], [440], [320])
    said = first_page(store, "climate", anytime=anytime)
    assert "The trend is clear: the share who answer “Yes” fell by about 15 points a year" in said
    for pair in (["2026", "2028"], ["2028", "2026"]):
        said = first_page(store, "climate", difference=pair, anytime=anytime)
        assert "from 2026 to 2028 is clear: the share who answer “Yes” fell by about 30" in said


def test_each_arm_stands_under_its_own_wording(store):
    for id, yes in [("gentle", 500), ("blunt", 320)]:
        source = source_of('experiment = "trial"\ngroups.g = ["a"]', id, x="")
        exactly(store, source.replace("x?", f"Asked the {id} way?"), a=[yes])
    said = first_page(store, "trial")
    assert "Asked the gentle way? In arm gentle, about 50%" in said
    assert "Asked the blunt way? In arm blunt, about 20%" in said
    assert "than for arm" in said


def teams(store, first):
    """The first team's count of yes among 75, and 39 others' that scatter as chance has them."""
    counts = stats.binom.ppf(np.arange(1, 40) / 40, 75, 0.35)
    top = f"groups.g = {[f't{i}' for i in range(40)]}\ngroup_text.g.labels.t0 = 'Warehouse'"
    exactly(
        store, source_of(top, x=""), 75, **{f"t{i}": [k] for i, k in enumerate([first, *counts])}
    )


def test_no_team_is_named_for_being_the_highest_of_forty(store):
    teams(store, 37)  # It is estimated at 49% against a true 25%, and alone has p = 0.01.
    said = first_page(store, "s", by="g")
    assert not re.search(r"Warehouse|\bt\d|clear", said)
    assert "The groups cannot be told apart. A difference of up to about 38 points could" in said
    page = BeautifulSoup(html_report(store, "s", by="g"), "html.parser")
    own, pooled = (
        float(page.select_one(f"td.{cell}").text[:-1]) for cell in ("estimate", "pooled")
    )
    assert 25 < pooled < 33 < 48 < own
    assert "Pooling moves each figure toward the average" in page.text
    assert "40 comparisons behind the summary" in page.select_one(".methods").text


def test_a_team_that_truly_differs_is_named_in_its_own_words(store):
    teams(store, 46)
    said = first_page(store, "s", by="g")
    assert "is clearly higher for “Warehouse” than for everyone else, by about 44 points" in said
    assert "No other group can be told apart from everyone else." in said
    assert not re.search(r"\bt\d", said)


def test_two_groups_are_one_comparison(store):
    exactly(store, source_of('groups.g = ["a", "b"]', x=""), a=[334], b=[380])
    said = first_page(store, "s", by="g")
    assert said.count("clearly") == said.count("clearly lower for “a” than for “b”") == 1
    assert "cannot be told apart" not in said


def test_a_series_of_many_groups_is_pooled_and_compared_in_its_latest_wave(store):
    for year, first in ((2026, 60), (2027, 26)):
        top = f'series = "climate"\nwave = {year}\ngroups.g = {list("abcdefgh")}'
        counts = {label: [26] for label in "abcdefgh"} | {"a": [first], "b": [86 - first]}
        exactly(store, source_of(top, f"w{year}", x=""), 75, **counts)
    said = first_page(store, "climate", by="g")
    assert ("for “b” than for everyone else in 2027" in said, "“a”" in said) == (True, False)
    assert "Pooled" in html_report(store, "climate", by="g")


def test_first_pages_seldom_claim_a_difference_that_is_not_there():
    """Uncorrected, nearly all would. benchmarks/first_page.py has the long runs."""
    assert measured(CASES[2], runs=40)["claims"] <= 0.125
    assert measured(CASES[-1], runs=40)["names_it"] >= 0.7


def test_a_margin_of_the_weighting_is_no_finding(store):
    for year, women in ((2026, 300), (2027, 500)):
        top = (
            f'series = "climate"\nwave = {year}\nsampling.population.woman = {{ yes = 7, no = 3 }}'
        )
        source = source_of(top, f"w{year}", x="", woman="direct = true")
        survey, rng = store.surveys.save(parse_survey(source)).survey, np.random.default_rng(1)
        truths = {"x": rng.random(1000) < 0.3, "woman": (np.arange(1000) >= women).astype(int)}
        collect(store, survey.id, survey.randomize(truths, rng.bytes))
    assert "2. woman? Set by the weighting, so this is no finding. What" in first_page(
        store, "climate"
    )
    card = BeautifulSoup(html_report(store, "climate"), "html.parser").select("section.card")[1]
    assert {each.text for each in card.select(".interval")} == {"set by the weighting"}
    assert {each.text for each in card.select(".estimate")} == {"70.0%", "30.0%", "0.0"}


@given(st.integers(5, 10**6), st.floats(0, 1), st.floats(0, 1))
def test_a_figure_in_words_agrees_with_itself_after_rounding(n, rate, other):
    def numbers(words):
        return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", words)]

    [share] = figures(sections(estimate_counts(round(n * rate), n, Coins()))[0].panels[0])
    said = str(share)
    if "±" in said:
        value, margin = numbers(said)
        assert 0 < margin < min(value, 100 - value)
    elif "between" in said:
        value, low, high = numbers(said)
        assert 0 < low <= value <= high < 100
    counts = [round(n * rate), round(n * other)]
    [gap] = figures(sections(compare_counts(counts, [n, n], Coins()))[0].panels[1])
    if gap.low > 0 or gap.high < 0:
        value, near, far = numbers(gap.size())
        assert near <= value <= far
        assert value > 0
        assert near > 0 or "just over 0" in gap.size()


@pytest.mark.parametrize("plan", ["", "sampling.population.g = { a = 1, b = 2 }"])
def test_a_group_is_not_named_because_another_dodged(store, plan):
    exactly(store, source_of(f'groups.g = ["a", "b"]\n{plan}', x=""), 300, a=[6], b=[63])
    for options in ({"by": "g"}, {"difference": ["b", "a"]}):
        said = first_page(store, "s", **options)
        assert "The groups cannot be told apart" in said
        assert "People may be dodging" in said


def test_arms_that_match_the_first_are_not_said_to_match_each_other(store):
    for id, yes in [("a", 400), ("b", 440), ("c", 360)]:
        exactly(store, source_of('experiment = "trial"\ngroups.g = ["a"]', id, x=""), a=[yes])
    assert "No arm can be told apart from arm a." in first_page(store, "trial")


def test_no_privacy_is_claimed_for_direct_answers(store):
    top = 'experiment = "trial"\ngroups.g = ["a"]'
    exactly(store, source_of(top, "coins", x=""), a=[400])
    store.surveys.save(parse_survey(source_of(top, "control", x="direct = true")))
    collect(store, "control", np.eye(2, dtype=bool)[np.arange(100) % 2], g="a")
    both, alone = (html_report(store, id) for id in ("trial", "control"))
    assert both.count("satisfies local differential privacy") == 1
    assert "In arm 'control': The answers to “x?” were recorded as given" in unescape(both)
    assert not re.search("differential privacy|randomized response|random noise", alone)
    store.surveys.save(parse_survey(source_of(x="", y="direct = true")))
    assert "The protected part of a response satisfies" in html_report(store, "s")


def test_a_report_has_no_remark_about_a_question_that_it_leaves_out(store):
    exactly(store, source_of('groups.g = ["a"]', x="", y="optional = true"), a=[400, 400])
    assert "counts as no" in html_report(store, "s")
    assert "counts as no" not in html_report(store, "s", questions=["x"])


def test_a_page_says_responses_where_the_row_says_reports(store):
    exactly(store, source_of('groups.g = ["a"]', x=""), 2, a=[1])
    page = html_report(store, "s")
    assert ("too few responses</td>" in page, "too few reports" in page) == (True, False)


def test_a_question_that_only_one_wave_asks_is_said_to_be_untested(store):
    waves(store, [380], [380, 380])
    assert "Whether the waves differ on question 2: this page" in first_page(store, "climate")
