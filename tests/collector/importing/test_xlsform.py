import random
import tomllib

import pytest

from client import Refusal, parse_survey
from collector.importing import import_form, read_form
from tests.source_forms import asked, xlsform
from tests.support import ROOT, run

CHOICES = """
list_name | name | label
yn | 1 | Yes
yn | 0 | No
abc | a | A
abc | b | B
abc | c | C
agree | 1 | Disagree
agree | 2 | Agree
agree | 98 | Don't know
"""
HEADER = "type | name | label | relevant | required | constraint | appearance | calculation"


@pytest.fixture
def imported(tmp_path):
    def convert(rows, *protect, header=HEADER, choices=CHOICES, **sheets):
        survey = f"{header}\n{rows.strip()}\nselect_one yn | last | Last? | | yes"
        form = read_form(xlsform(tmp_path / "form.xlsx", survey=survey, choices=choices, **sheets))
        found = import_form(form, protect or ["last"])
        data = tomllib.loads(found.source)
        return data | {each["id"]: each for each in data["questions"]}, "\n".join(found.notes)

    return convert


def test_the_command_writes_a_survey_that_can_be_stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["survey", "import", ROOT / "examples" / "work.xlsx", "--output", "work.toml"]
    assert "harassed: Have you been harassed" in run(*command, ok=False).stderr
    assert "Did you mean 'harassed'" in run(*command, "--protect", "harased", ok=False).stderr
    assert not list(tmp_path.iterdir())
    said = run(*command, "--protect", "harassed, stole").stderr
    assert "Left out: comments. It is free text" in said
    assert "Protected: 'harassed', 'reported' and 'stole'." in said
    run("survey", "create", "work.toml")
    assert "may hold your own edits" in run(*command, "--protect", "stole", ok=False).stderr


def test_pages_grids_and_notes(imported):
    data, _ = imported("""
        note | welcome | **Welcome**, all
        begin_group | about | About you
        select_multiple abc | kinds | # Which <b>kinds</b>, if <5 or <none>?
        begin group | views | How far do you agree? | | | | table-list
        select_one agree | safe | I feel safe. | | yes
        select_one agree | heard | I am heard. | | yes
        end group
        end_group
    """)
    assert data["sections"] == [
        {"text": "Welcome, all", "questions": []},
        {"title": "About you", "questions": ["kinds"]},
        {"title": "About you", "questions": ["views"]},
        {"questions": ["last"]},
    ]
    assert data["kinds"]["text"] == "Which kinds, if <5 or <none>?"
    assert (data["kinds"]["type"], data["kinds"]["optional"]) == ("checklist", True)
    assert [item["id"] for item in data["views"]["items"]] == ["safe", "heard"]
    assert data["views"]["options"][2] == {"id": "98", "text": "Don't know", "missing": True}


def test_only_the_rows_under_a_heading_row_are_its_grid(imported):
    data, _ = imported("""
        select_one abc | head | How often? | | | | label
        select_one abc | one | One | | | | list-nolabel
        select_one abc | two | Two | | | | list-nolabel
        select_one abc | other | Other?
    """)
    assert [each["text"] for each in data["questions"]] == ["How often?", "Other?", "Last?"]
    assert [item["id"] for item in data["head"]["items"]] == ["one", "two"]


def test_label_columns_become_translations(imported):
    data, notes = imported(
        "select_one yn | ok | Sawa? | Fine? | Elo",
        header="Type | Name | label::Kiswahili (sw) | label::English | label::Elvish",
        choices="list name|name|label::sw|label::English\nyn|1|Ndiyo|Yes\nyn|0|Hapana|No",
        settings="form_title | default_language\nKazi | English",
    )
    assert (data["title"], data["language"]) == ("Kazi", "en")
    assert data["ok"]["text"] == {"en": "Fine?", "sw": "Sawa?"}
    assert data["strings"] == {"sw": {"yes": "Ndiyo", "no": "Hapana"}}
    assert "the language 'Elvish'" in notes


@pytest.mark.parametrize(
    ("kind", "constraint", "keys"),
    [
        ("integer", ". >= 18 and . <= 99", {"min": 18, "max": 99}),
        ("integer", "0 < . and . < 10", {"min": 1, "max": 9}),
        ("integer", "(.>=0 and .<=60) or .=-99 or .=98", {"min": 0, "max": 60, "optional": True}),
        ("decimal", ". > 0 and . <= 24", {"min": 0.1, "max": 24, "step": 0.1}),
        ("integer", ". >= 0", None),
    ],
)
def test_a_number_takes_its_ends_from_its_constraint(imported, kind, constraint, keys):
    data, notes = imported(f"{kind} | n | How many? | | yes | {constraint}")
    common = {"id": "n", "text": "How many?", "type": "number", "direct": True}
    assert data.get("n") == (keys and common | keys)
    assert ("Left out: n." in notes) == (keys is None)


def test_a_wide_direct_number_is_asked_in_bands_that_keep_its_conditions(imported):
    data, notes = imported("""
        integer | cows | Cows? | | yes | (. >= 0 and . <= 500) or . = -99
        integer | born | Born? | | yes | . >= 1700 and . <= 2025
        select_one yn | herder | ? | ${cows} > 150 or ${cows} = 7 | yes
    """)
    assert ", ".join(each["id"] for each in data["cows"]["options"]) == (
        "0, 1, 2 to 4, 5 to 6, 7, 8 to 9, 10 to 19, 20 to 49, 50 to 99, 100 to 150, 151 to 199, "
        "200 to 500"
    )
    assert data["born"]["options"][-1] == {"id": "2020 to 2025", "text": "2020 – 2025"}
    assert data["herder"]["show_if"] == {"cows": ["7", "151 to 199", "200 to 500"]}
    assert "Changed: cows, born. Each is asked in bands" in notes
    assert "cannot keep" not in notes


def repeat(imported, count, *protect):
    return imported(
        f"""integer | n | How many? | | yes | . >= 0 and . <= 3
        begin repeat | child | Child | | | | | | {count}
        select_one yn | ill | Ill? | | yes
        select_one yn | seen | Seen by a doctor? | ${{ill}} = 1 | yes
        end repeat
        calculate | total | | | | | | sum(${{ill}})
        select_one yn | worried | Worried? | ${{total}} > 0 | yes""",
        *protect,
        header=f"{HEADER} | repeat_count",
    )


@pytest.mark.parametrize(
    ("count", "times", "second"),
    [("2", 2, None), ("${n}", 3, {"n": {"min": 2}}), ("", 5, {"child_2": "yes"})],
)
def test_a_repeat_is_written_out_with_its_own_conditions(imported, count, times, second):
    data, notes = repeat(imported, count)
    assert [id for id in data if id.startswith("ill")] == [f"ill_{n + 1}" for n in range(times)]
    assert (data["ill_2"].get("show_if"), data["seen_2"]["show_if"]) == (second, {"ill_2": "yes"})
    assert {"title": "Child (2)", "questions": ["ill_2", "seen_2"]} in data["sections"]
    assert f"'child' is written out {times} times" in notes
    assert ("Nobody can give more than 5" in notes) == ("child_2" in data) == (not count)
    assert "worried. It is asked of everyone" in notes


@pytest.mark.parametrize("name", ["ill", "ill_2"])
def test_every_copy_of_a_repeated_question_is_protected(imported, name):
    data, _ = repeat(imported, "2", name)
    assert [each["id"] for each in data["questions"] if "direct" in each] == ["n", "last"]


def test_repeats_within_repeats_are_written_out_up_to_a_limit(imported):
    def nested(count):
        begin = f"begin repeat | r | | | | | | | {count}\n"
        rows = f"{begin * 2}select_one yn | q | ?\nend repeat\nend repeat"
        return imported(rows, header=f"{HEADER} | repeat_count")[0]["questions"]

    assert [each["id"] for each in nested(2)] == ["q_1_1", "q_1_2", "q_2_1", "q_2_2", "last"]
    with pytest.raises(Refusal, match="over 5,000"):
        nested(1000)


def test_a_box_that_must_be_alone_is_exclusive_and_other_constraints_are_listed(imported):
    data, notes = imported("""
        select_multiple abc | one | ? | | | not(selected(., 'c') and count-selected(.) > 1)
        select_multiple abc | two | ? | | | count-selected(.) <= 2
    """)
    assert [each.get("exclusive") for each in data["one"]["options"]] == [None, None, True]
    assert "Changed: two. It lost a rule" in notes


GATES = """
select_one abc | role | Role? | | yes
integer | age | Age? | | yes | . >= 0 and . <= 120
select_multiple abc | boxes | Boxes? | | yes
select_one yn | more | More? | ${role} = 'a' | yes
calculate | adult | | | | | | if(${age} >= 18, 'y', 'n')
calculate | asked | | ${role} = 'b' | | | | 1
text | why | Why? | ${more} = 1
"""


@pytest.mark.parametrize(
    ("relevant", "show_if"),
    [
        ("${role} != 'a'", {"role": ["b", "c"]}),
        ("${role}=‘a’ and ${more}=1", {"more": "yes"}),
        ("not(selected(${more}, '1'))", [{"more": "no"}, {"role": ["b", "c"]}]),
        ("${adult} = 'y' and ${role} = 'b'", {"role": "b", "age": {"min": 18}}),
        ("${asked} != 1", {"role": ["a", "c"]}),
        ("${age} < 18 or ${age} > 65", [{"age": {"max": 17}}, {"age": {"min": 66}}]),
        ("selected(${boxes}, 'a') or selected(${boxes}, 'c')", {"boxes": ["a", "c"]}),
    ],
)
def test_a_condition_is_kept_in_its_simplest_form(imported, relevant, show_if):
    data, notes = imported(f"{GATES}select_one yn | q | ? | {relevant} | yes")
    assert data["q"]["show_if"] == show_if
    assert "cannot keep" not in notes


@pytest.mark.parametrize(
    "relevant", ["${why} != ''", "${age} mod 2 = 0", "not(selected(${boxes}, 'a'))", "${age} >"]
)
def test_a_condition_that_cannot_be_kept_is_listed_and_nobody_must_answer(imported, relevant):
    data, notes = imported(f"{GATES}select_one yn | q | ? | {relevant} | yes")
    assert "Changed: q. It is asked of everyone" in notes
    assert data["q"]["optional"]


def test_what_can_be_kept_of_a_condition_stays(imported):
    data, notes = imported(
        f"""{GATES}begin group | g | | ${{role}} = 'a'
        select_multiple abc | inner | ? | | yes
        select_one yn | q | ? | selected(${{inner}}, 'a') and selected(${{inner}}, 'b') | yes
        end group""",
        "inner",
    )
    assert data["q"]["show_if"] == {"inner": "a"}
    data, notes = imported(f"""{GATES}begin group | g | | ${{role}} = 'a'
        select_multiple abc | inner | ? | | yes
        select_one yn | q | ? | not(selected(${{inner}}, 'a')) | yes
        end group""")
    assert data["q"]["show_if"] == {"role": "a"}
    assert "q. It is asked of more people than in the source" in notes


@pytest.mark.parametrize(
    "row",
    [
        "select_one yn | q | ? | ${more} = 1",
        "select_one yn | q | ? | ${why} != ''",
        "select_one yn | q | Is ${role} hard?",
        "begin group | g | | ${role} = 'b' or ${age} > 3\nselect_one yn | q | ?\nend group",
        "calculate | c | | | | | | concat(${role}, 1)\nselect_one yn | q | ? | ${c} = 'a1'",
    ],
)
def test_whatever_depends_on_a_protected_question_is_protected(imported, row):
    data, notes = imported(GATES + row, "role")
    assert [id for id in ("role", "age", "more", "q") if "direct" in data[id]] == ["age"]
    assert "Changed: more, q. Each is protected too" in notes


def test_all_that_is_left_out_is_named(imported):
    rows = ["geopoint | a", "date | b", "select_one_from_file x.csv | c", "select_one none | d"]
    rows += ["begin_repeat | people", "text | e | ?", "end_repeat", "start | f"]
    data, notes = imported("\n".join(rows))
    assert len(data["questions"]) == 1
    assert sorted(line.split()[2] for line in notes.split("\n") if "Left" in line) == [
        f"{name}." for name in "abcdef"
    ]


def test_imported_text_stays_text(imported):
    text = '""" \\u0041 = [x] <script>alert(1)</script> {{ 7*7 }}'
    data, _ = imported(f"select_one abc | q.1 | {text}\nselect_one abc | q_1 | =1+1")
    assert (data["q_1_2"]["text"], data["q_1"]["text"]) == (text, "=1+1")


@pytest.mark.parametrize("name", ["form.xlsx", "form.qsf", "form.docx"])
def test_a_file_that_is_no_questionnaire_is_refused(tmp_path, name):
    xlsform(tmp_path / name, data="a | b\n1 | 2")
    with pytest.raises(Refusal, match=r"XLSForm|Qualtrics"):
        read_form(tmp_path / name)


def condition(draw, gates, depth=2):
    """A random expression, and a function that evaluates it as ODK does."""
    if depth and draw.random() < 0.6:
        (one, f), (two, g) = (condition(draw, gates, depth - 1) for _ in "12")
        return draw.choice([
            (f"({one} and {two})", lambda a: f(a) and g(a)),
            (f"({one} or {two})", lambda a: f(a) or g(a)),
            (f"not({one})", lambda a: not f(a)),
        ])  # fmt: skip
    id, value, n = draw.choice(gates), draw.choice("abc"), draw.randint(0, 3)
    if id.startswith("integer"):
        return draw.choice([
            (f"${{{id}}} > {n}", lambda a: any(int(each) > n for each in a[id])),
            (f"${{{id}}} != {n}", lambda a: a[id] != [str(n)]),
        ])  # fmt: skip
    return draw.choice([
        (f"selected(${{{id}}}, '{value}')", lambda a: value in a[id]),
        (f"${{{id}}} = '{value}'", lambda a: a[id] == [value]),
        (f"${{{id}}} != ''", lambda a: a[id] != []),
    ])  # fmt: skip


@pytest.mark.parametrize("seed", [*range(30), 487, 580, 588, 631, 1260, 1306])
def test_the_same_people_are_asked_unless_a_note_says_otherwise(tmp_path, seed):
    draw, questions = random.Random(seed), {}
    rows = [HEADER.split(" | ")]
    for place in range(7):
        kind = draw.choice(["select_one", "select_one", "select_multiple", "integer"])
        text, test = condition(draw, list(questions)) if place > 1 else ("", lambda _: True)
        questions[id := f"{kind}{place}"] = test, (required := draw.random() < 0.5)
        rule = ". >= 0 and . <= 3" if kind == "integer" else ""
        rows.append([kind + " abc" * (not rule), id, "?", text, "yes" * required, rule])
    rows.append(["select_one yn", "secret", "?"])
    form = read_form(xlsform(tmp_path / "form.xlsx", survey=rows, choices=CHOICES))
    found = import_form(form, ["secret", form.questions[draw.choice([-1, -1, -3, -4])].id])
    survey = parse_survey(found.source).survey
    wider, declining = (
        " ".join(note for note in found.notes if words in note)
        for words in ("cannot keep", "decline")
    )
    for _ in range(150):
        answers, shown = {}, []
        for id, (test, required) in questions.items():
            values = "0123" if id.startswith("integer") else "abc"
            count = draw.randint(required, 3 if "multiple" in id else 1)
            shown += [id] if test(answers) else []
            answers[id] = sorted(draw.sample(values, count)) if id in shown else []
        ours = asked(survey, answers)
        for id in questions:
            if id in declining:
                break
            assert (id in ours) == (id in shown) or (id in ours and id in wider), (id, answers)
