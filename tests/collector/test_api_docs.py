"""The examples in docs/api.md, run as they are written against a real server."""

import re
import shutil
import subprocess

import pytest

from collector.findings import findings
from collector.store import Store
from tests.researcher import fill_every_type
from tests.support import ROOT


def example(language):
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_python_and_shell_examples(serve, monkeypatch):
    server, names = serve(), {}
    monkeypatch.setenv("TWOCOIN_URL", server.url)
    with Store(server.db) as store:
        fill_every_type(store, 100)
        monkeypatch.setenv("TWOCOIN_TOKEN", store.tokens.create(read_only=True, survey="wellbeing"))
        exec(example("python"), names)
        expected = [row["estimate"] for row in findings(store, "wellbeing", by="site").rows]
        assert names["estimates"]["estimate"].tolist() == pytest.approx(expected)

        monkeypatch.setenv("TWOCOIN_TOKEN", store.tokens.create())
        subprocess.run(["sh", "-ec", example("sh")], cwd=ROOT, check=True)
        stored = store.surveys.get("campus")
        assert (stored.status, stored.settings.closes.year) == ("open", 2099)
