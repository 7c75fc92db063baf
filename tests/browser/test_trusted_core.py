"""The lint rules that fence client/web/core/, and the page that tells auditors what to read."""

import json
import re
import shutil
import subprocess

import pytest

from tests.browser.support import from_npm
from tests.support import ROOT

CORE = ROOT / "client/web/core"
INSIDE = [
    'fetch("/");',
    'navigator.sendBeacon("/");',
    'localStorage.setItem("a", "b");',
    'indexedDB.open("a");',
    'window.fetch("/");',
    'document.cookie = "a";',
    'history.pushState(1, "");',
    "export const outside = (node) => node.ownerDocument;",
    'import "../delivery.js";',
    'export { memory } from "../memory.js";',
    'import("./../memory.js");',
    'import("https://example.org/a.js");',
    "deliver();",  # Once the modules are joined, it would be in scope.
]
OUTSIDE = [
    "export const read = (input) => input.checked;",
    "export const read = ({ value }) => value;",
    "export const read = (form) => new FormData(form);",
    'import { controls } from "./core/controls.js"; controls();',
    'import { drawResponse } from "./core/survey.js"; drawResponse();',
]
ALLOWED_GLOBALS = {"Array", "BigInt", "Boolean", "Infinity", "JSON", "Map", "Math", "NaN", "Number"}
ALLOWED_GLOBALS |= {"Object", "RangeError", "Set", "String", "TextEncoder", "Uint8Array", "crypto"}
ALLOWED_GLOBALS |= {"addEventListener", "removeEventListener", "undefined"}


@pytest.fixture
def lint(tmp_path):
    """Gives the files with errors in a copy of client/web, under the project's own rules."""
    from_npm("@biomejs/biome/package.json")
    shutil.copytree(CORE.parent, tmp_path / "client/web")
    config = json.loads((ROOT / "biome.json").read_text()) | {"vcs": {"enabled": False}}

    def run(more_denied=()):
        rule = config["overrides"][0]["linter"]["rules"]["style"]["noRestrictedGlobals"]
        rule["options"]["deniedGlobals"] |= dict.fromkeys(more_denied, "Not on the list.")
        (tmp_path / "biome.json").write_text(json.dumps(config))
        command = [ROOT / "node_modules/.bin/biome", "lint", "--reporter=github", "client"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        rules = r"::error title=\S*(?:Restricted|Undeclared)\w+,file=\S*?(\w+)\.js"
        return set(re.findall(rules, done.stdout))

    return run


def test_the_lint_catches_each_way_through_the_fence_and_nothing_else(lint, tmp_path):
    planted = {f"core/inside{i}": code for i, code in enumerate(INSIDE)}
    planted |= {f"outside{i}": code for i, code in enumerate(OUTSIDE)}
    for name, code in planted.items():
        (tmp_path / f"client/web/{name}.js").write_text(code)
    assert lint() == {name.removeprefix("core/") for name in planted}


def test_of_all_the_browsers_globals_the_core_uses_only_harmless_ones(lint, page, site):
    page.goto(site.url)
    names = page.evaluate("Object.getOwnPropertyNames(window)")
    assert lint(set(names) - ALLOWED_GLOBALS) == set()
    assert lint(["crypto"]) == {"chance", "survey"}


def test_the_auditors_page_names_every_file_of_the_core():
    text = (ROOT / "docs/explanation/trusted-core.md").read_text(encoding="utf-8")
    named = re.findall(r"^\| `(\w+\.js)` \|", text, re.MULTILINE)
    assert sorted(named) == sorted(path.name for path in CORE.iterdir())
