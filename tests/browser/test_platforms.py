"""The documented recipes in other people's libraries, from the click to `twocoin estimate`."""

import csv
import io
import json
import re
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from client import parse_survey
from tests.browser.support import EVERY_ANSWER, UNGROUPED, fill, load_coins, press, says
from tests.support import ROOT, YES_NO, rows
from tests.test_docs import blocks

SOURCE = f"""{UNGROUPED.replace('"wellbeing"', '"campus"')}
[[questions]]
id = "long"
text = "How many?"
type = "choice"
options = {list(range(12))}
epsilon = 1
"""
SURVEY = parse_survey(SOURCE).survey
PEOPLE = [
    EVERY_ANSWER | {"long": "7"},
    {"cheated": "no", "drinks": "never", "lonely": "2", "used": [], "missed": "0", "long": "1"},
]
SCRIPT = '<script src="/campus.js"></script>'
JQUERY_AND_PROTOTYPE = ("jquery/dist/jquery.min.js", "prototype-js-core/prototype.js")

# As much of Qualtrics' JavaScript interface as the recipe uses.
QUALTRICS = """<div id="QID1"></div><button id="NextButton">Next</button><script>
const next = document.getElementById("NextButton"), data = {};
next.onclick = () => { window.response = data; };
const question = {
  getQuestionContainer: () => document.getElementById("QID1"),
  hideNextButton: () => { next.hidden = true; },
  showNextButton: () => { next.hidden = false; },
};
const Qualtrics = { SurveyEngine: {
  addOnReady: (then) => then.call(question),
  setJSEmbeddedData: (name, value) => { data[`__js_${name}`] = value; },
} };
</script>"""


def recipe(page, word, language="js"):
    [code] = [code for code in blocks(ROOT / "docs/how-to" / page, language) if word in code]
    return code.replace("https://example.org/twocoin-campus.js", "/campus.js")


def as_csv(responses):
    table = csv.DictWriter(text := io.StringIO(), list(responses[0]))
    table.writeheader()
    table.writerows(responses)
    return text.getvalue()


@pytest.fixture
def tag(site, tmp_path):
    return site.add_form_script(SOURCE, tmp_path)


@pytest.fixture
def visits(page):
    """Two people answer in turn on one computer. Each visit yields before the coins."""

    def visit(link):
        load_coins(page, 0x70)
        for place, answers in enumerate(PEOPLE):
            page.goto(link)
            if place:
                press(page, "I am someone else")
            fill(page, answers)
            yield

    return visit


@pytest.fixture
def check_export(tmp_path):
    """The export must give the estimates of the same coins flipped in Python."""

    def estimate(text, *options):
        (export := tmp_path / "export.csv").write_text(text, encoding="utf-8", newline="")
        return rows("estimate", export, "--survey", tmp_path / "survey.toml", *options)

    def check(text, *options):
        drawn = [SURVEY.draw(answers, lambda count: b"\x70" * count) for answers in PEOPLE]
        assert isinstance(drawn[0]["long"], list)
        written = [
            {id: json.dumps(v) if isinstance(v, list) else v for id, v in noisy.items()}
            for noisy in drawn
        ]
        found = estimate(text, *options)
        assert {(row["question"], row["n"]) for row in found} == {(id, 2) for id in SURVEY.columns}
        assert found == estimate(as_csv(written))

    return check


def save(page):
    press(page, "Flip the coins and save")


def response(page):
    return page.wait_for_function("() => window.response").json_value()


def test_a_jspsych_study_exports_noisy_responses(page, site, tag, visits, check_export):
    libraries = site.add_package(
        "jspsych/dist/index.browser.min.js", "@jspsych/plugin-call-function/dist/index.browser.js"
    )
    study = f"""<script>
      const jsPsych = initJsPsych({{ on_finish: (data) => {{ window.response = data.csv(); }} }});
      {recipe("embedding.md", "jsPsych")}
      jsPsych.run([sensitive, {{ type: jsPsychCallFunction, func: () => 1 }}]);
    </script>"""
    exports = []
    for _ in visits(site.show(libraries + SCRIPT + study)):
        save(page)
        exports.append(response(page))
    check_export(exports[0] + exports[1].split("\n", 1)[1])


def surveyjs_form(site, model="{ elements: [age, sensitive] }", sensitive="{}"):
    """`model` may use the questions `age` and `sensitive`, which gets these further keys."""
    libraries = site.add_package(
        "survey-core/survey.core.min.js", "survey-js-ui/survey-js-ui.min.js"
    )
    question = re.search(
        "`({ type: .text.*)`", (ROOT / "docs/how-to/embedding.md").read_text("utf-8")
    )[1]
    form = f"""<div id="form"></div><script>
      const age = {{ type: "text", name: "age" }}, sensitive = {{ ...{question}, ...{sensitive} }};
      const survey = new Survey.Model({model});
      {recipe("embedding.md", "onAfterRenderQuestion")}
      survey.onComplete.add(() => {{ window.response = survey.data; }});
      survey.render(document.getElementById("form"));
    </script>"""
    return site.show(libraries + SCRIPT + form)


def test_a_surveyjs_form_exports_noisy_responses(page, site, tag, visits, check_export):
    responses = []
    for _ in visits(surveyjs_form(site)):
        press(page, "Complete")
        expect(page.get_by_text("Please finish this part first")).to_be_visible()
        save(page)
        says(page, "Your response is ready")
        press(page, "Complete")
        responses.append(response(page))
    check_export(as_csv(responses))


def test_surveyjs_blocks_nobody_with_visible_if_a_trigger_or_a_time_limit(page, site, tmp_path):
    site.add_form_script(YES_NO, tmp_path)
    pages = "pages: [{ elements: [age] }, { elements: [sensitive] }]"
    exit = '[{ type: "complete", expression: "{age} < 18" }]'
    for model, keys in [
        ("{ elements: [age, sensitive] }", '{ visibleIf: "{age} >= 18" }'),
        (f"{{ {pages}, triggers: {exit} }}", "{}"),
    ]:
        page.goto(surveyjs_form(site, model, keys))
        page.get_by_role("textbox", name="age").fill("12")
        page.keyboard.press("Tab")
        press(page, "Complete")
        assert response(page) == {"age": "12"}
    page.goto(surveyjs_form(site, "{ elements: [sensitive], showTimer: true, timeLimit: 1 }"))
    expect(page.get_by_text("Please finish this part first")).to_be_visible()
    fill(page)
    save(page)
    assert "twocoin_design" in response(page)


def test_surveyjs_with_a_question_on_each_page_keeps_answers_on_going_back(page, site, tmp_path):
    site.add_form_script(YES_NO, tmp_path)
    last = '{ type: "text", name: "last" }'
    model = f'{{ elements: [age, sensitive, {last}], questionsOnPageMode: "questionPerPage" }}'
    load_coins(page, 0)
    page.goto(surveyjs_form(site, model))
    press(page, "Next")
    fill(page)
    for label in ("Previous", "Next", "Next"):
        press(page, label)
    expect(page.get_by_text("Please finish this part first")).to_be_visible()
    save(page)
    says(page, "Your response is ready")
    press(page, "Next")
    press(page, "Complete")
    assert response(page)["cheated"] == "yes"


def test_the_qualtrics_recipe_beside_jquery_and_prototype(page, site, tag, visits, check_export):
    code = f"<script>{recipe('qualtrics.md', 'addOnReady')}</script>"
    responses = []
    for _ in visits(site.show(site.add_package(*JQUERY_AND_PROTOTYPE) + QUALTRICS + code)):
        expect(page.get_by_text("Next", exact=True)).to_be_hidden()
        save(page)
        press(page, "Next")
        responses.append(response(page))
    check_export(as_csv(responses), *(f"--field={id}=__js_{id}" for id in SURVEY.columns))


def test_a_tag_that_jquery_inserts_beside_prototype(page, site, tag, visits, check_export):
    form = '<form method="post" action="/next"><div></div><button>Next</button></form>'
    markup = json.dumps(tag).replace("<", "\\u003c")
    insert = f"<script>jQuery(() => jQuery('form div').html({markup}))</script>"
    for _ in visits(site.show(site.add_package(*JQUERY_AND_PROTOTYPE) + form + insert)):
        page.get_by_role("combobox").select_option("pt")
        expect(page.get_by_text("Já copiou num exame?")).to_be_visible()
        press(page, "Next")
        page.wait_for_url("**/next")
    check_export(as_csv([dict(parse_qsl(body)) for body in site.posted]))


def test_a_script_that_jquery_fetches_offers_only_its_function(page, site, tag):
    page.goto(site.show(site.add_package(*JQUERY_AND_PROTOTYPE) + "<main></main>"))
    page.evaluate("async () => { await jQuery.getScript('/campus.js'); }")
    assert "No script" in page.evaluate("twocoin.ask('other').catch((error) => error.message)")
    expect(page.locator(".twocoin")).to_have_count(0)
    page.evaluate(
        """() => {
          const asking = twocoin.ask("campus", jQuery("main")[0], { lang: "de", preview: true });
          asking.then((fields) => { window.response = fields; });
        }"""
    )
    expect(page.locator(".embedded")).to_have_attribute("lang", "de")
    fill(page, PEOPLE[0])
    page.locator("form .primary").click()
    assert response(page) == dict.fromkeys([*SURVEY.columns, "twocoin_design"], "")


@pytest.mark.parametrize("names", [("1X2X3cheated", "1X2X3design"), ("Q3_S4", "Q3_S5")])
def test_the_limesurvey_recipe_with_the_field_names_of_versions_6_and_7(
    page, site, tmp_path, names
):
    site.add_form_script(YES_NO, tmp_path)
    text = recipe("embedding.md", "pjax", "html").replace("{QID}", "3")
    assert not re.search(r"{\S|\S}", text), "LimeSurvey would read this as an expression."
    inputs = "".join(f'<input type="text" id="answer{name}">' for name in names)
    question = f'<form id="question3">{text}<div class="answer-container">{inputs}</div></form>'
    load_coins(page, 0)
    page.goto(site.show(site.add_package(JQUERY_AND_PROTOTYPE[0]) + question))
    page.evaluate("() => { $(document).trigger('pjax:scriptcomplete'); }")
    fill(page)
    save(page)
    answer, design = (page.locator(f"#answer{name}") for name in names)
    expect(design).to_have_value(parse_survey(YES_NO).survey.design)
    expect(answer).to_have_value("yes")
    expect(answer).to_be_hidden()
