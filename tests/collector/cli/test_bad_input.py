"""Odd files and options give a result or a refusal, and never a traceback.

Each command is also run on sound input, which it must answer, so refusing everything fails.
"""

import json
import shlex
from random import Random
from uuid import UUID

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from collector.cli import main
from tests.plans import BY_SEX, cumulative, model
from tests.support import run

EXAMPLES = 150
COINS = "--truth 0.6 --yes 0.5"
COLUMNS = {
    "id": [str(number) for number in range(40)],
    "y": ["1", "0"],
    "r": ["yes", "no"],
    "x": ["1", "2.5", "-3", "7"],
    "sex": ["f", "m"],
    "w": ["1", "2"],
    "c": ["1", "2", "3"],
    "p": ["0.7", "0.9"],
}
CELLS = ["", "NA", "0", "-1", "-99", "1e308", "1e-320", "inf", "1,234", "M", "Total", "é", '"', ","]
NUMBERS = ["0", "1", "-1", "0.5", "2/3", "1/0", "1e-300", "1e99", "nan", "inf", "", "9" * 400, "x"]
ANALYSES = [
    f"estimate FILE --column y {COINS}",
    f"estimate FILE --column y --column r --by sex {COINS}",
    f"estimate FILE --column y --anytime {COINS}",
    "estimate FILE --column y --warner p",
    "estimate FILE --column sex --forced f=0.1 --forced m=0.2 --by c",
    f"regress FILE 'y ~ x + sex' {COINS}",
    "regress FILE 'y ~ C(c) * sex' --warner p --odds-ratios",
    f"regress FILE 'y ~ np.log(w) + x' --at x=1 {COINS}",
    f"regress FILE 'y ~ x' --likelihood-ratios {COINS}",
    f"regress FILE 'x ~ y + sex' --noisy y {COINS}",
    f"regress FILE 'x ~ y' --noisy y --method likelihood {COINS}",
    f"compare FILE --column y --by sex {COINS}",
    f"correlate FILE --column y --with x {COINS}",
    f"correlate FILE --column y --column r {COINS}",
    f"dodging FILE --column y {COINS}",
    "dodging FILE --column y --by sex --groups f m --truth 0.5 --yes 0.9 --yes 0.1",
]
OPTIONS = [
    "--weight w",
    "--weight x",
    "--inclusion p",
    "--strata sex",
    "--cluster c",
    "--post-strata sex --population f=3 --population m=5",
    "--where c=1",
    "--where w=2",
    "--missing 1",
    "--missing -99",
    "--decimal comma",
    "--encoding rot13",
    "--encoding utf-16",
]
WITH_NUMBERS = [
    "estimate --count 4 --n 10 --truth 0.6 --yes 0.5 --level 0.9",
    "estimate --count 4 --n 10 --yes-given-yes 0.9 --yes-given-no 0.5 --anytime",
    "compare --count 4 --n 10 --count 5 --n 9 --forced-yes 0.1 --forced-no 0.2",
    "dodging --count 4 --n 10 --warner 0.7 --assume 0.1",
    "dodging --count 4 --n 10 --count 5 --n 9 --truth 0.5 --yes 0.9 --yes 0.1",
    "budget cadence --epsilon 3 --releases 12 --n 100 --prevalence 0.1 --delta 0.001",
]
UNFIT = ["--weight x", "--encoding rot13", "--encoding utf-16"]
_CHOOSE = Random(1).choice
SOUND = "\n".join(map(",".join, [COLUMNS, *(map(_CHOOSE, COLUMNS.values()) for _ in range(400))]))
FORMULA_PARTS = [*"~+*:-/()`.|^01 xw", "sex", "C(", "I(", "np.log(", "bs(", "poly(", "class", "**"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    run("budget", "set", "patients", "1000000", "--delta", "0.5", "--db", folder / "db")
    return folder


@st.composite
def files(draw):
    random = draw(st.randoms(use_true_random=True))
    size = draw(st.sampled_from([0, 1, 2, 3, 8, 40, 200]))
    rows = [list(map(random.choice, COLUMNS.values())) for _ in range(size)]
    for cell in draw(st.lists(st.sampled_from(CELLS), max_size=2)):
        place = random.randrange(len(COLUMNS))
        for row in rows[: random.choice([1, 1, size])]:
            row[place] = cell
    return "\n".join(map(",".join, [COLUMNS, *rows]))


def survives(words):
    """The rows of the result, or None for a refusal."""
    result = CliRunner().invoke(main, [*words, "--format", "json"], catch_exceptions=False)
    if result.exit_code:
        assert (result.stdout, "Error: " in result.stderr) == ("", True)
        return None
    found = json.loads(result.stdout, parse_constant=pytest.fail)
    assert found
    return found


def on_file(folder, text, line):
    (path := folder / "data.csv").write_text(text, encoding="utf-8")
    return survives([str(path) if word == "FILE" else word for word in shlex.split(line)])


@pytest.mark.parametrize("line", [*ANALYSES, *WITH_NUMBERS])
def test_sound_input_is_answered(folder, line):
    assert on_file(folder, SOUND, line)


@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_is_refused_only_if_it_does_not_fit(folder, option):
    refused = on_file(folder, SOUND, f"{ANALYSES[0]} {option}") is None
    assert refused == (option in UNFIT)


@pytest.mark.parametrize("cell", CELLS)
def test_an_odd_answer_is_counted_left_out_or_refused(folder, cell):
    found = on_file(folder, f"{SOUND}\n0,{cell},yes,1,f,1,1,0.7", ANALYSES[0])
    assert (found and found[0]["n"]) == {"": 400, "NA": 400, "0": 401}.get(cell)


@settings(max_examples=EXAMPLES)
@given(files(), st.sampled_from(ANALYSES), st.lists(st.sampled_from(OPTIONS), max_size=2))
def test_any_file_and_options_of_an_analysis(folder, text, line, options):
    on_file(folder, text, " ".join([line, *options]))


@settings(max_examples=EXAMPLES)
@given(st.sampled_from(WITH_NUMBERS), st.data())
def test_no_number_crashes_a_command(line, data):
    words = line.split()
    places = [at for at, word in enumerate(words) if word[0].isdigit()]
    for at in data.draw(st.lists(st.sampled_from(places), min_size=1, max_size=2)):
        words[at] = data.draw(st.sampled_from(NUMBERS))
    survives(words)


@settings(max_examples=EXAMPLES)
@given(st.lists(st.sampled_from(FORMULA_PARTS), max_size=6))
@example(["x", "+", "sex"])
def test_no_formula_crashes_regress(folder, parts):
    text = "y,x,w,sex\n" + "".join(f"{n % 2},{n % 7},{n % 5},{'ffm'[n % 3]}\n" for n in range(60))
    found = on_file(folder, text, f"regress FILE 'y ~ {''.join(parts)}' {COINS}")
    assert found or parts != ["x", "+", "sex"]


@settings(max_examples=EXAMPLES // 6)
@given(files(), st.sampled_from([BY_SEX, cumulative(3), model("x") + "steps = 10"]), st.uuids())
@example(SOUND, BY_SEX, UUID(int=0))
def test_no_records_crash_publish_or_anonymity(folder, text, plan, name):
    (folder / "plan.toml").write_text(plan)
    plan, output, db = (shlex.quote(str(folder / each)) for each in ("plan.toml", "out", "db"))
    line = f"publish {plan} FILE --name r{name.hex} --output {output} --db {db}"
    published = on_file(folder, text, line)
    measured = on_file(folder, text, "anonymity FILE --quasi sex,c --sensitive x")
    assert (published and measured) or text != SOUND
