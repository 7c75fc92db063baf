"""The command as a whole, and the commands that run a collector."""

import json
import re
import subprocess
import sys

import click
import pytest

from client import parse_survey
from collector.cli import COMMANDS, main
from collector.cli.serve import describe_links
from collector.store import Store
from tests.support import ROOT, TWOCOIN, YES_NO, fetch, free_port, report, rows, run


def every_command(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from every_command(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def test_every_command_is_in_the_docs_and_every_option_has_help():
    reference = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
    for name, command in every_command():
        assert f"`{name}" in reference
        assert command.help
        assert all(p.help for p in command.params if isinstance(p, click.Option)), name
    assert set(re.findall(r"^  (\w+)  ", run("--help").output, re.M)) == set(COMMANDS)
    assert "Did you mean 'results'?" in run("resluts", ok=False).output


def test_estimating_from_counts_loads_nothing_heavy():
    script = (
        "import sys; from collector.cli import main;"
        "main('estimate --count 4 --n 9 --truth 0.6 --yes 0.5'.split(), standalone_mode=False);"
        "heavy = {'flask', 'sqlite_utils', 'pandas', 'matplotlib', 'scipy.stats'};"
        "sys.exit(str(heavy & set(sys.modules)) if heavy & set(sys.modules) else 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_survey_from_creation_to_deletion(tmp_path, monkeypatch):
    monkeypatch.setenv("TWOCOIN_DB", str(tmp_path / "twocoin.db"))
    (tmp_path / "s.toml").write_text(YES_NO.replace("Campus life", r"\u001b[2J[bold]Life"))
    run("survey", "create", tmp_path / "s.toml", "--draft")
    assert "\\x1b[2J[bold]Life" in run("survey", "list").stdout
    for verb, status in [("open", "open"), ("close", "closed")]:
        run("survey", verb, "campus")
        assert rows("survey", "list")[0]["status"] == status
    secret = run("token", "create", "--survey", "campus", "--read-only").stdout.strip()
    assert [(t["survey"], t["read_only"]) for t in rows("token", "list")] == [("campus", True)]
    run("token", "revoke", secret)
    assert "Did you mean 'campus'?" in run("survey", "delete", "campos", ok=False).output
    run("survey", "delete", "campus")
    assert rows("survey", "list") == rows("token", "list") == []
    assert b"cheated" not in (tmp_path / "twocoin.db").read_bytes()


def test_serve_restarts_with_the_same_file_and_refuses_changed_coins(serve, tmp_path):
    server = serve(YES_NO)
    fetch(f"{server.url}/api/v1/surveys/campus/reports", report(parse_survey(YES_NO).survey))
    refused = run("serve", "--port", server.port, "--db", server.db, ok=False).output
    assert "Cannot listen" in refused
    assert "choose another with --port." in refused
    assert server.stop() == 0
    assert f"{server.url}/s/campus?preview=1" in server.log.read_text()
    serve(YES_NO, port=server.port).stop()
    (tmp_path / "new.toml").write_text(YES_NO + "epsilon = 1")
    refused = run(
        "serve", tmp_path / "new.toml", "--db", server.db, "--port", free_port(), ok=False
    )
    assert "the coins of question 'cheated' changed" in refused.output
    assert rows("results", "campus", "--db", server.db)[0]["n"] == 1


@pytest.mark.parametrize(
    ("base", "code"), [("http://127.0.0.1:8000", False), ("https://example.org", True)]
)
def test_a_qr_code_is_printed_only_where_a_phone_could_use_it(tmp_path, base, code):
    with Store(tmp_path / "twocoin.db", create=True) as store:
        lines = describe_links(store.surveys.save(parse_survey(YES_NO)), base)
    assert any("█" in line for line in lines) == code


def test_the_demo_recovers_the_simulated_truth_and_exits_without_a_terminal(tmp_path):
    """Each of two shares is six standard errors off with a chance below 2e-9."""
    command = [*TWOCOIN, "demo", "--n", "400", "--format", "json"]
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=tmp_path,
        timeout=120,
        check=True,
    )
    results = json.loads(done.stdout)
    assert [row["n"] for row in results] == [400] * 2
    assert all(abs(row["estimate"] - row["truth"]) < 7 * row["se"] for row in results)
    assert not list(tmp_path.iterdir())
