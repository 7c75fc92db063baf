import math
from fractions import Fraction

import pytest
from bs4 import BeautifulSoup

from client import Coins, load_survey, parse_survey
from collector.ethics import ethics_page
from estimator.output.explanation import most_sure, odds_in_words, out_of_100
from tests.fieldwork import source_of
from tests.support import EVERY_TYPE, ROOT, YES_NO, rows, run

TEN = ROOT / "examples" / "ten-questions.toml"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "survey.toml").write_text(EVERY_TYPE, encoding="utf-8")
    return tmp_path / "survey.toml"


def test_simulate_prints_a_seeded_row_for_each_pair_of_coins():
    command = "simulate", "--n", 500, "--truth", "0.5,2/3", "--yes", "0.25:0.75:3", "--seed"
    found = rows(*command, 1)
    assert " ".join(found[0]) == "truth yes epsilon n prevalence mean bias rmse coverage width"
    assert [(r["truth"], r["yes"]) for r in found] == [
        (truth, yes) for truth in (0.5, 2 / 3) for yes in (0.25, 0.5, 0.75)
    ]
    assert found == rows(*command, 1) != rows(*command, 2)


def test_show_prints_each_person_and_then_the_working():
    shown = run("simulate", "--n", 10, "--show")
    assert len(shown.stdout.splitlines()) == 11
    assert "Estimate: (" in shown.stderr


def test_a_survey_is_simulated_and_drawn(file, tmp_path):
    plot = tmp_path / "error.svg"
    found = rows("simulate", file, "--assume", "cheated=0.4", "--runs", 50, "--plot", plot)
    assert (found[0]["question"], found[0]["assumed"]) == ("cheated", 0.4)
    assert "Error against privacy" in plot.read_text(encoding="utf-8")
    run("simulate", "--truth", 0.6, "--yes", 0.5, "--plot", tmp_path / "one.png")
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")


def test_tune_gives_coins_and_a_size_that_simulate_confirms():
    [row] = rows("tune", "--epsilon", 1, "--prevalence", 0.1, "--margin", 0.03)
    assert list(row)[:4] == ["truth", "yes", "epsilon", "n"]
    assert 0.9999 < row["epsilon"] <= 1
    setting = "--truth", row["truth"], "--n", row["n"], "--prevalence", 0.1, "--seed", 1
    assert rows("simulate", *setting)[0]["width"] / 2 == pytest.approx(0.0297, abs=3e-4)
    [row] = rows("tune", "--power", 0.9, "--versus", 0.4)
    assert (row["power"], row["n"]) == (pytest.approx(0.905, abs=0.005), 2 * row["per_group"])


def test_tune_writes_a_ready_file(tmp_path):
    output = tmp_path / "tuned.toml"
    found = rows("tune", TEN, "--budget", 3, "--margin", 0.05, "--output", output)
    assert list(found[0])[:4] == ["question", "epsilon", "variance", "n"]
    assert all(row["variance"] <= 2.10 and row["n"] < row["even_n"] / 5 for row in found)
    assert load_survey(output).notes == ()
    assert "another name" in run("tune", output, "--output", output, ok=False).stderr


def test_an_output_replaces_only_a_file_of_its_own_kind(tmp_path):
    db = tmp_path / "twocoin.db"
    run("survey", "create", TEN, "--db", db)
    id, backup = load_survey(TEN).survey.id, tmp_path / "twocoin.bak"
    backup.write_bytes(b"precious")
    stored = [(command, id, "--db", db) for command in ("report", "export")]
    for command in [("tune", TEN), ("embed", TEN, "--form"), *stored]:
        assert "another name" in run(*command, "--output", backup, ok=False).stderr
    assert backup.read_bytes() == b"precious"
    for _ in range(2):
        run("export", id, "--db", db, "--output", tmp_path / "noisy.csv")


def test_check_states_the_real_epsilons_in_words():
    row = rows("survey", "check", TEN)[0]
    assert list(row.values())[:3] == ["copied", math.log(4), pytest.approx(3)]
    words = " ".join(run("survey", "check", TEN).stderr.split())
    assert "by linking 10 yes/no questions" in words
    assert "change about 33 in 100" in words
    assert "about 80 times in 100" in words, "Linked answers are described by their worst case."
    assert "at most 80% sure" in words


def test_the_ethics_page_shows_the_worst_case_and_rounds_epsilon_up():
    page = ethics_page(load_survey(TEN))
    assert ("80 in 100" in page, "67 in 100" in page) == (True, False)
    assert "<strong>1.07</strong>" in ethics_page(parse_survey(source_of(x="epsilon = 1.0614")))


def test_check_and_tune_never_link_answers_so_that_they_cannot_be_crossed(tmp_path):
    link = '[[linked]]\nquestions = ["x", "y", "z"]\ntotal_epsilon = 1.0986122886681098\n'
    (tmp_path / "s.toml").write_text(source_of(x="", y="", z="") + link, encoding="utf-8")
    for command in ("survey", "check"), ("tune",):
        assert "cross-table" not in run(*command, tmp_path / "s.toml").stderr


def test_odds_are_never_rounded_to_a_certainty():
    assert out_of_100(Fraction(1, 5000)) == "0.02"
    assert out_of_100(Fraction(4999, 5000)) == "99.98"
    assert most_sure(Fraction(22026)) == "99.996"


def test_the_ethics_page_gives_the_reason_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = 'reason = "Rare & <i>grave</i>"' + YES_NO.replace("an exam", "<script>{{ 7 * 7 }}")
    (tmp_path / "s.toml").write_text(source, encoding="utf-8")
    run("survey", "check", "s.toml", "--ethics")
    page = (tmp_path / "campus-ethics.html").read_text(encoding="utf-8")
    assert "Rare &amp; &lt;i&gt;grave" in page
    assert "&lt;script&gt;{{ 7 * 7 }}" in page
    assert "cannot be withdrawn" in page
    assert not any(loader in page for loader in ("<script", "src=", "href=", "url("))
    run("survey", "check", "s.toml", "--ethics", "s.toml", ok=False)
    assert (tmp_path / "s.toml").read_text(encoding="utf-8") == source


def test_audit_passes_the_real_client_and_fails_a_broken_one(file, monkeypatch):
    row = rows("audit", file, "--trials", 2000)[0]
    assert list(row)[:3] == ["question", "epsilon", "measured_epsilon"]
    monkeypatch.setattr(Coins, "randomize", lambda self, answers, source: answers)
    assert "Question cheated" in run("audit", file, "--trials", 2000, ok=False).stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("simulate --truth 1", "strictly between"),
        ("simulate --truth 0.1:0.9", "looks like"),
        ("simulate --truth 0.1:0.9:999 --yes 0.1:0.9:999", "pairs of coins"),
        ("simulate --n 0", "n must be"),
        ("simulate --runs 0", "runs must be"),
        ("simulate --prevalence 20", "Write 20% as 0.2"),
        ("simulate --show --n 5000", "To show each person"),
        ("simulate --always-no 0.7 --dodging 0.7", "together"),
        ("simulate FILE --truth 0.5", "does not go with"),
        ("simulate FILE --assume cheated", "QUESTION=X"),
        ("tune --epsilon nan", "epsilon must be"),
        ("tune --margin 5", "percentage points"),
        ("tune --posterior 0.1", "above the prior"),
        ("tune --epsilon 1 --epsilon-no 2", "limits both"),
        ("tune --power 0.8 --margin 0.1", "margin or for power"),
        ("tune --null 0.2", "nothing to detect"),
        ("tune --response-rate 0", "above 0"),
        ("tune --budget 3", "needs a survey file"),
        ("tune FILE --budget 11", "from 0.001 to 10"),
        ("tune FILE --budget 0.002", "too little"),
        ("audit FILE --trials 5", "trials must be"),
        ("audit missing.toml", "Cannot read"),
    ],
)
def test_bad_input_is_refused_with_its_cause(file, command, cause):
    words = [file if word == "FILE" else word for word in command.split()]
    assert cause in run(*words, ok=False).stderr


def test_a_checklists_odds_are_those_of_one_box():
    boxes = 'type = "checklist"\noptions = [{ id = "a", text = "Alcohol" }, "b", "c"]'
    source = source_of(x=boxes, y='show_if = { x = "a" }', z=boxes)
    assert "From one box alone" in odds_in_words(parse_survey(source).survey, "z")
    page = BeautifulSoup(ethics_page(parse_survey(source)), "html.parser").text
    assert "for one box." in page
    assert "Asked only if “x?” is “Alcohol”" in page


def test_a_scores_item_has_no_truth_to_simulate():
    screening = ROOT / "examples" / "screening.toml"
    refused = run("simulate", screening, "--assume", "mood1=2", ok=False)
    assert "item of a score" in refused.stderr
