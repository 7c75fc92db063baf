"""Two stores differ only in which of two withheld rows has one "yes". No token can tell which."""

import json

import numpy as np
import pytest

from tests.fieldwork import collect, find, source_of
from tests.researcher import Collector

DIRECT = "direct = true"
SITES = 'groups = { site = ["a", "b", "c"] }\n'
RAKED = "rake=site:a=1&rake=site:b=2&rake=site:c=9"
SIZES = {"a": 60, "b": 40, "c": 2}


def add(collector, id, answers, **groups):
    survey = collector.store.surveys.get(id).survey
    blocks = [
        q.mark(answers[q.id].astype(int)) if q.direct else answers[q.id][:, None]
        for q in survey.reported
    ]
    collect(collector.store, id, np.hstack(blocks), **groups)


def twins(folder, top="", everyone=0, ids=("s",)):
    """`SIZES` are those asked the follow-up, which is all of a site unless `everyone` is more."""
    questions = {"gate": DIRECT, "y": "", "z": "", "then": 'show_if = { gate = "yes" }'}
    for moved in (False, True):
        sources = [source_of(SITES + top, id, **questions) for id in ids]
        collector = Collector(folder / f"{moved}.db", *sources)
        for id in ids:
            for site, asked in SIZES.items():
                people = np.arange(max(asked, everyone))
                yes = people % 2 == 0
                if moved and site != "a":
                    yes[:2] = site == "c"
                answers = {"gate": people >= asked, "z": people < 0, "then": yes}
                add(collector, id, answers | {"y": people < 30 if everyone else yes}, site=site)
        yield collector


def alike(collectors, query, **scope):
    """The one reply of both, but for rounding."""
    first, second = (
        json.loads(
            each.api(**scope).get(f"/api/v1/surveys/{query}").text,
            parse_float=lambda text: round(float(text), 8),
        )
        for each in collectors
    )
    assert first == second, query
    return first


@pytest.mark.parametrize("name", ["s", "climate", "trial"])
def test_no_column_of_a_withheld_row_holds_a_figure(tmp_path, name):
    both = list(twins(tmp_path, 'series = "climate"\nexperiment = "trial"', ids=("s", "t")))
    queries = {
        "s": ["by=site&always_no=0.1", "by=site&any_of=y&any_of=z", "difference=a&difference=c"],
        "climate": ["by=site", RAKED],
        "trial": ["", RAKED],
    }
    for query in queries[name]:
        assert alike(both, f"{name}/results?{query}", read_only=True)["rows"]


@pytest.mark.parametrize(
    ("plan", "queries"),
    [
        ("", [RAKED, "population=a=1&population=b=2&population=c=9&by=site"]),
        ("sampling.population.site = { a = 100, b = 200, c = 900 }", ["", "by=site", "trim=1.5"]),
        ('sampling.strata = "site"', [""]),
        ('sampling.cluster = "site"', [""]),
    ],
)
def test_no_plan_singles_out_the_few_who_were_asked_a_follow_up(tmp_path, plan, queries):
    both = list(twins(tmp_path, plan, everyone=80))
    replies = [alike(both, f"s/results?{query}", read_only=True) for query in queries]
    for query in ("by=y", "by=then", "any_of=then&any_of=z", "any_of=then&any_of=z&by=site,gate"):
        assert alike(both, f"s/results?{query}&{'' if plan else RAKED}", read_only=True)["rows"]
    assert alike(both, "s/model?outcome=then", read_only=True)["rows"]
    assert find(replies[0]["rows"], "then")["estimate"] == pytest.approx(0.5)


def test_a_token_that_cannot_export_direct_answers_gets_no_model_of_a_small_group(tmp_path):
    both = list(twins(tmp_path))
    assert alike(both, "s/model?outcome=y&term=site", survey="s")["status"] == 403
    assert both[0].api().get("/api/v1/surveys/s/model?outcome=y&term=site").status_code == 200


def test_only_full_access_can_split_by_questions_that_are_not_weighed_together(tmp_path):
    """The rows of d4 and d5 are all large, and differ by one person."""
    questions = {f"d{place}": DIRECT for place in range(7)}
    source = source_of('series = "climate"\nsampling.strata = "d6"', y="", **questions)
    collector, odd = Collector(tmp_path / "t.db", source), np.arange(100) % 2 == 1
    answers = dict.fromkeys(questions, np.zeros(100)) | {"y": odd, "d4": odd}
    add(collector, "s", answers | {"d5": np.r_[True, odd[1:]]})
    later = ["s/results?by=d0,+d5", "s/estimates?rake=d5:yes=1&rake=d5:no=1", "s/report.html?by=d4"]
    later += ["s/model?outcome=y&term=d5"]
    for scope, status in (({"read_only": True}, 403), ({"survey": "s"}, 403), ({}, 200)):
        api = collector.api(**scope)
        assert {api.get(f"/api/v1/surveys/{path}").status_code for path in later} == {status}
        assert api.get("/api/v1/surveys/s/results?by=d3,d6").status_code == 200
        replanned = source.replace('strata = "d6"', 'strata = "d5"')
        assert api.put("/api/v1/surveys/s/file", data=replanned).status_code == status
    reader = collector.api(read_only=True)
    assert reader.get("/api/v1/surveys/climate/results?by=d4").status_code == 403
    page = collector.signed_in(read_only=True)("/surveys/s?by=d4")
    assert (page.status, "full access can split or weight by 'd4'" in page.text) == (403, True)


def test_a_report_can_be_weighted_by_the_only_direct_question(tmp_path):
    collector = Collector(tmp_path / "t.db", source_of(y="", d=DIRECT))
    add(collector, "s", {"y": np.arange(40) < 15, "d": np.arange(40) % 2})
    reply = collector.api().get("/api/v1/surveys/s/report.html?population=yes=1&population=no=2")
    assert reply.status_code == 200
