"""The JavaScript twin, loaded as the separate modules that the repository holds."""

import json
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs

from client import parse_survey
from client.definition import to_definition
from client.mechanisms import LinkedDice
from client.mechanisms.members import Member
from client.question import Option
from client.survey import Part
from collector.web.respondent import assets
from estimator.audit import audit
from tests.client.test_vectors import ACCEPTED, REJECTED
from tests.fieldwork import survey_of
from tests.support import EVERY_TYPE, ROOT, YES_NO

_HARNESS = """async () => {
  const { answerOdds, drawResponse, readSurvey } = await import("/core/survey.js");
  const { encode } = await import("/delivery.js");
  const answers = (truth) => new Map(Object.entries(truth));
  window.replay = async (definition, cases, pin) => {
    const survey = await readSurvey(definition, pin).catch(() => null);
    const limit = ([top, bottom]) => Math.log(Number((top << 64n) / bottom) / 2 ** 64);
    const hidden = survey && [...survey.asked, ...survey.scores].filter((q) => !q.direct);
    return survey && {
      limits: Object.fromEntries(hidden.map((q) => [q.id, limit(answerOdds(survey, q))])),
      epsilon: survey.epsilon,
      cases: cases.map(({ truth, random }) => {
        const script = (random.match(/../g) ?? []).map((byte) => Number.parseInt(byte, 16));
        const source = (count) => {
          if (count > script.length) throw new Error("The script ran out.");
          return Uint8Array.from(script.splice(0, count));
        };
        const report = drawResponse(survey, answers(truth), source).answers;
        return { report, left: script.length };
      }),
    };
  };
  // Every way in which the device's draws can fall, by the bounds that it asks for.
  window.enumerate = async (definition, truth) => {
    const survey = await readSurvey(definition);
    const counts = {};
    const path = [];
    do {
      let depth = 0;
      window.pickFor = (bound) => (path[depth++] ??= { bound, value: 0n }).value;
      const report = JSON.stringify(drawResponse(survey, answers(truth)).answers);
      counts[report] = (counts[report] ?? 0) + 1;
      while (path.length && ++path.at(-1).value === path.at(-1).bound) path.pop();
    } while (path.length);
    const odds = [survey.parts[0], ...survey.questions.map((question) => question.channel)];
    return { counts, odds: odds.map((each) => each.odds.join("/")) };
  };
  window.respond = async (definition, people) => {
    const survey = await readSurvey(definition);
    const groups = Object.fromEntries(Object.entries(survey.groups).map(([k, v]) => [k, v[0]]));
    const draw = (truth) => ({ ...drawResponse(survey, answers(truth)), groups });
    return people.map((truth) => encode(survey, draw(truth)));
  };
}"""

_MARKED = "marked(question, tosses.get(question.part).marks)"

LONG_LIST = f'{YES_NO}type = "choice"\nepsilon = 1\noptions = {list(range(12))}'
LINKED = EVERY_TYPE.replace("budget = 10", "budget = 3").replace("epsilon = 1.5", "")
CHECKLIST = f'{YES_NO}type = "checklist"\noptions = ["a", "b", "c"]'
ROUTED = (ROOT / "tests" / "routed.toml").read_text(encoding="utf-8")
GATE = f'{YES_NO}[[questions]]\nid = "caught"\ntext = "?"\nshow_if = {{ cheated = "yes" }}'
SCORE = f"""{YES_NO}[[questions]]
id = "copied"
text = "?"
[[scores]]
id = "either"
any_of = ["cheated", "copied"]"""


@pytest.fixture
def twin(page, site):
    """Loads the twin, with a fault planted if one is given, and gives a way to call it."""

    def load(file=None, right="", wrong="", beside=()):
        web = ROOT / "client/web"
        for name in (path.relative_to(web).as_posix() for path in web.rglob("*.js")):
            site.files[f"/{name}"] = assets.read(name)
        if file:
            path = f"/core/{file}"
            assert site.files[path].count(right) == 1
            site.files[path] = site.files[path].replace(right, wrong)
        page.goto(site.show(site.add_package(*beside)))
        page.evaluate(_HARNESS)
        call = "async ([name, text]) => JSON.stringify(await window[name](...JSON.parse(text)))"
        return lambda name, *given: json.loads(page.evaluate(call, [name, json.dumps(given)]))

    return load


@pytest.mark.parametrize("beside", [[], ["prototype-js-core/prototype.js"]], ids=["", "Prototype"])
def test_the_browser_reproduces_the_vectors(twin, beside):
    call = twin(beside=beside)
    for vector in ACCEPTED:
        result = call("replay", vector["definition"], vector["cases"], vector.get("pin"))
        expected = [{"report": case["report"], "left": 0} for case in vector["cases"]]
        assert result["cases"] == expected, vector["name"]
        assert result["epsilon"] == pytest.approx(vector["epsilon"], rel=1e-12)
        assert result["limits"] == pytest.approx(vector.get("limits", result["limits"]), rel=1e-12)
    for vector in REJECTED:
        assert call("replay", vector["definition"], []) is None, vector["name"]


def test_an_option_that_no_input_can_hold_is_refused_under_its_own_fingerprint(twin):
    call, survey = twin(), survey_of(a='type = "choice"\noptions = ["no", "yes"]')
    [question], [part] = survey.asked, survey.parts
    for id, accepted in (("1", True), (1, False), ("", False)):
        odd = (structs.replace(question, options=(question.options[0], Option(id, "Yes"))),)
        definition = to_definition(replace(survey, asked=odd, parts=(Part(odd, part.mechanism),)))
        assert bool(call("replay", definition, [])) == accepted


def test_enumerating_linked_dice_gives_exactly_the_stated_limits(twin):
    bound = "const runs = BigInt(bound);"
    call = twin("chance.js", bound, f"{bound} return pickFor(runs);")
    survey = survey_of(a="", b='type = "choice"\noptions = ["w", "x", "y", "z"]', c="")
    dice = LinkedDice((Member(1, 1, 1), Member(4, 2, 2), Member(1, 1, 1)), 1, (5, 3, 1))
    definition = to_definition(replace(survey, parts=(Part(survey.questions, dice),)))
    profiles = list(product(["yes", "no"], "wxyz", ["yes", "no"]))
    found = {x: call("enumerate", definition, dict(zip("abc", x, strict=True))) for x in profiles}
    assert {len(each["counts"]) for each in found.values()} == {2 * 6 * 2}

    def worst(fixed):
        return max(
            Fraction(count, found[y]["counts"][report])
            for x, y in product(profiles, repeat=2)
            if all(x[i] == y[i] for i in fixed)
            for report, count in found[x]["counts"].items()
        )

    real = [worst(fixed) for fixed in ((), (1, 2), (0, 2), (0, 1))]
    assert real == [Fraction(odds) for odds in found[profiles[0]]["odds"]]
    assert real == [dice.total_odds, *(channel.odds for channel in dice.channels)]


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


def test_any_design_gives_the_same_response_as_python(twin):
    call = twin()

    @settings(suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(_answered_question(), min_size=1, max_size=3), st.integers(0, 2**32))
    def agree(questions, seed):
        ids = [str(-i % 9) for i in range(len(questions))]
        linked = f"linked = [{{ questions = {ids}, total_epsilon = 2.5 }}]"
        top = f'id = "any"\ntitle = "Any"\n{linked if seed % 2 and ids[1:] else ""}'
        tables = (
            f'[[questions]]\nid = "{-i % 9}"\ntext = "?"\n{q[0]}' for i, q in enumerate(questions)
        )
        survey = parse_survey("\n".join([top, *tables])).survey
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


@pytest.mark.parametrize(
    "source",
    [EVERY_TYPE, LONG_LIST, LINKED, GATE, SCORE, ROUTED],
    ids=["every type", "long list", "linked", "gate", "score", "routed"],
)
def test_the_audit_passes_the_twin_on_the_browsers_own_generator(twin, source):
    """The audit's false-failure rate is 1e-9."""
    assert _audit(twin(), source, 10_000).broken == []


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (YES_NO, ("chance.js", "source) < wins", "source) <= wins")),
        (CHECKLIST, ("linked.js", "!== missed[place]", "!== (missed[place] && place < 2)")),
        (LINKED, ("linked.js", "roll /= ways;", "roll /= 8n * ways;")),
        (
            LONG_LIST,
            (
                "survey.js",
                "return [question.id, question.type",
                "cells.sort((a) => (a === answers.get(question.id) ? -1 : 0));\n"
                "return [question.id, question.type",
            ),
        ),
        (
            GATE,
            ("survey.js", _MARKED, f'truths.get(question.id) === NOT_ASKED ? ["no"] : {_MARKED}'),
        ),
        (SCORE, ("survey.js", _MARKED, f"question.items ? [truths.get(question.id)] : {_MARKED}")),
    ],
    ids=[
        "biased coin",
        "skipped last box",
        "linked dice that seldom miss",
        "unsorted subset",
        "hidden follow-up with no coins",
        "score with no coins",
    ],
)
def test_the_audit_catches_a_broken_twin(twin, source, fault):
    assert _audit(twin(*fault), source, 5_000).broken
