"""The JavaScript twin, loaded as the separate modules that the repository holds."""

import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from client import parse_survey
from client.definition import to_definition
from collector.web.respondent import assets
from estimator.audit import audit
from tests.client.test_vectors import VECTORS
from tests.support import EVERY_TYPE, YES_NO

_HARNESS = """async () => {
  const { drawReport, readSurvey } = await import("/survey.js");
  const { encode } = await import("/delivery.js");
  const answers = (truth) => new Map(Object.entries(truth));
  window.replay = async (definition, cases) => {
    const survey = await readSurvey(definition).catch(() => null);
    return survey && {
      epsilon: survey.epsilon,
      cases: cases.map(({ truth, random }) => {
        const script = random.match(/../g).map((byte) => Number.parseInt(byte, 16));
        const source = (count) => {
          if (count > script.length) throw new Error("The script ran out.");
          return Uint8Array.from(script.splice(0, count));
        };
        return { report: drawReport(survey, answers(truth), source).answers, left: script.length };
      }),
    };
  };
  window.respond = async (definition, people) => {
    const survey = await readSurvey(definition);
    const groups = Object.fromEntries(Object.entries(survey.groups).map(([k, v]) => [k, v[0]]));
    return people.map((truth) => encode(survey, { ...drawReport(survey, answers(truth)), groups }));
  };
}"""

LONG_LIST = f'{YES_NO}type = "choice"\nepsilon = 1\noptions = {list(range(12))}'
CHECKLIST = f'{YES_NO}type = "checklist"\noptions = ["a", "b", "c"]'


@pytest.fixture
def twin(page, site):
    """Loads the twin, with a fault planted if one is given, and gives a way to call it."""

    def load(file=None, right="", wrong=""):
        for name in ("chance.js", "mechanisms.js", "survey.js", "delivery.js"):
            site.files[f"/{name}"] = assets.read(name)
        if file:
            assert assets.read(file).count(right) == 1
            site.files[f"/{file}"] = assets.read(file).replace(right, wrong)
        page.goto(site.show(""))
        page.evaluate(_HARNESS)
        call = "async ([name, text]) => JSON.stringify(await window[name](...JSON.parse(text)))"
        return lambda name, *given: json.loads(page.evaluate(call, [name, json.dumps(given)]))

    return load


def test_the_vectors(twin):
    call = twin()
    for vector in VECTORS["accepted"]:
        result = call("replay", vector["definition"], vector["cases"])
        expected = [{"report": case["report"], "left": 0} for case in vector["cases"]]
        assert result["cases"] == expected, vector["name"]
        assert result["epsilon"] == pytest.approx(vector["epsilon"], rel=1e-12)
    for vector in VECTORS["rejected"]:
        assert call("replay", vector["definition"], []) is None, vector["name"]


@st.composite
def _answered_question(draw):
    kind = draw(st.sampled_from(["yes_no", "choice", "checklist", "number"]))
    options = [f"o{i}" for i in range(draw(st.integers(2, 64)))]
    low, width = draw(st.integers(-1000, 1000)) / 8, draw(st.floats(0.01, 1e6))
    keys, answers = {
        "yes_no": ("", st.sampled_from(["yes", "no"])),
        "choice": (f"options = {options}", st.sampled_from(options)),
        "checklist": (f"options = {options}", st.lists(st.sampled_from(options), unique=True)),
        "number": (f"min = {low}\nmax = {low + width}", st.floats(low - 1, low + width + 1)),
    }[kind]
    keys += f'\ntype = "{kind}"\nepsilon = {draw(st.floats(0.001, 3))}'
    if draw(st.booleans()):
        return f"{keys}\noptional = true", draw(answers | st.just("prefer_not_to_say"))
    return keys, draw(answers)


def test_any_design_gives_the_same_report_as_python(twin):
    call = twin()

    @settings(suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(_answered_question(), min_size=1, max_size=3), st.integers(0, 2**32))
    def agree(questions, seed):
        tables = (
            f'[[questions]]\nid = "{-i % 9}"\ntext = "?"\n{q[0]}' for i, q in enumerate(questions)
        )
        survey = parse_survey("\n".join(['id = "any"\ntitle = "Any"', *tables])).survey
        truth = {q.id: answer for q, (_, answer) in zip(survey.questions, questions, strict=True)}
        generator, script = random.Random(seed), []

        def source(count):
            script.append(generator.randbytes(count))
            return script[-1]

        report = survey.draw(truth, source)
        case = {"truth": truth, "random": b"".join(script).hex()}
        result = call("replay", to_definition(survey), [case])
        assert result["cases"] == [{"report": report, "left": 0}]
        assert result["epsilon"] == pytest.approx(survey.epsilon, rel=1e-9)

    agree()


def _audit(call, source, trials):
    survey = parse_survey(source).survey
    definition = to_definition(survey)
    return audit(survey, lambda people: call("respond", definition, people), trials=trials, seed=1)


@pytest.mark.parametrize("source", [EVERY_TYPE, LONG_LIST], ids=["every type", "long list"])
def test_the_audit_passes_the_twin_on_the_browsers_own_generator(twin, source):
    """The audit's false-failure rate is 1e-9."""
    assert _audit(twin(), source, 10_000).broken == []


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (YES_NO, ("chance.js", "source) < wins", "source) <= wins")),
        (CHECKLIST, ("mechanisms.js", "cell !== flipped", "cell !== (flipped && place < 2)")),
        (
            LONG_LIST,
            (
                "survey.js",
                "return [question.id, question.type",
                "cells.sort((a) => (a === answers.get(question.id) ? -1 : 0));\n"
                "return [question.id, question.type",
            ),
        ),
    ],
    ids=["biased coin", "skipped last box", "unsorted subset"],
)
def test_the_audit_catches_a_broken_twin(twin, source, fault):
    assert _audit(twin(*fault), source, 5_000).broken
