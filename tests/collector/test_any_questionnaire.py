"""Questionnaires of any make-up, from the file through the store to each thing that reads them."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.fieldwork import collect, source_of
from tests.researcher import Collector
from tests.support import close, rows, run

GROUPS = {"site": ["north", "south"], "village": ["a", "b", "c"]}
PLANS = ["", 'sampling.cluster = "village"', "sampling.population.site = { north = 6, south = 4 }"]
# Each type's keys, and the answer that opens a follow-up.
TYPES = {
    "yes_no": ("", "yes"),
    "choice": ('options = ["a", "b", "c"]', "a"),
    "checklist": ('options = ["a", "b"]', "b"),
    "scale": ("min = 1\nmax = 4", "2"),
    "number": ("min = 0\nmax = 3", None),
}


@st.composite
def questionnaires(draw):
    """The keys of each question. The last is protected, as one must be."""
    questions, gates, count = {}, [], draw(st.integers(1, 5))
    for place in range(count):
        id, type = f"q{place}", draw(st.sampled_from(list(TYPES)))
        direct, (keys, opening) = place < count - 1 and draw(st.booleans()), TYPES[type]
        flags = {"direct": direct, "optional": draw(st.booleans())}
        lines = [f'type = "{type}"', keys, *(f"{key} = true" for key in flags if flags[key])]
        usable = [branch for branch, is_direct in gates if is_direct or not direct]
        questions[id] = "\n".join([*lines, draw(st.sampled_from(["", *usable]))])
        if opening:
            gates.append((f'show_if = {{ {id} = "{opening}" }}', direct))
    return questions


def people(survey, random, n):
    truths = {}
    for question in survey.asked:
        options = max(2, len(question.options))
        truths[question.id] = random.integers(options, size=n)
        if question.type == "checklist":
            declining = np.zeros((n, len(question.cells) - options), bool)
            truths[question.id] = np.hstack([random.random((n, options)) < 0.4, declining])
    return survey.resolve(truths)


def by_key(found):
    figures = ("n", "estimate", "se", "low", "high")
    return {(r["question"], r["option"], r["group"]): {k: r[k] for k in figures} for r in found}


@settings(max_examples=8)
@given(questionnaires(), st.sampled_from(PLANS))
@example({"q0": "direct = true", "q1": 'type = "scale"\nmin = 1\nmax = 4'}, "")
@example({"q0": "direct = true", "q1": 'show_if = { q0 = "yes" }'}, "")
def test_any_questionnaire_has_a_report_and_its_export_agrees(tmp_path_factory, questions, plan):
    top = [f"groups.{name} = {labels}" for name, labels in GROUPS.items()]
    source = source_of("\n".join([*top, plan, "min_group = 1"]), **questions)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        Path("s.toml").write_text(source, encoding="utf-8")
        collector, random = Collector("twocoin.db", source), np.random.default_rng(0)
        survey = collector.store.surveys.get("s").survey
        for labels in itertools.product(*GROUPS.values()):
            marks = survey.randomize(people(survey, random, 60), random.bytes)
            collect(collector.store, "s", marks, **dict(zip(GROUPS, labels, strict=True)))

        run("export", "s", "--output", "s.csv")
        splits = ["site,village", *(name for q in survey.direct[:1] for name in q.columns)]
        for request in [(), *(("--by", by) for by in splits)]:
            stored = by_key(rows("results", "s", *request))
            exported = by_key(rows("estimate", "s.csv", "--survey", "s.toml", *request))
            assert exported == {key: close(row, abs=1e-6) for key, row in stored.items()}

        report = run("report", "s", "--output", "-").stdout
        assert all(f"{question.id}?" in report for question in survey.questions)
        visit = collector.signed_in()
        assert visit("/surveys/s").status == visit("/surveys/s/edit").press("Save").status == 200
        assert collector.store.surveys.get("s").survey == survey
