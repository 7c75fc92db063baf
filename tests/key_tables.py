"""Writes the tables of keys in docs/reference/survey-file.md: `python -m tests.key_tables`."""

import re
from pathlib import Path

from client.surveyfile import format
from client.surveyfile.schema import keys

_TABLE = re.compile(r"<!-- keys: (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def row(key):
    choices = key.choices and f"One of {codes(key.choices)}."
    sentences = [f"**{key.label}.**", key.help.replace("(https://example.org)", "(#formatting)")]
    sentences += [key.more, choices]
    if key.types or key.protected:
        types = f" of type {codes(key.types)}" if key.types else ""
        sentences.append(f"For {'protected ' if key.protected else ''}questions{types}.")
    sentences.append(key.example and f"Example: `{key.example}`.")
    return f"| `{key.name}` | {' '.join(filter(None, sentences))} | {default(key)} |"


def codes(names):
    *others, last = (f"`{name}`" for name in names)
    return " or ".join(filter(None, [", ".join(others), last]))


def default(key):
    if key.required or key.placeholder:
        return key.placeholder or "required"
    if key.kind == "switch":
        return "`false`"
    return f"`{key.default}`" if key.default else "none"


def table(found):
    declared = sorted(keys(getattr(format, found[1])).values(), key=lambda key: not key.required)
    shared = []
    if found[1] in ("ItemEntry", "ScoreEntry"):
        questions = set(map(row, keys(format.QuestionEntry).values()))
        shared = [key for key in declared if row(key) in questions and not key.required]
    rows = [row(key) for key in declared if key not in shared]
    if shared:
        rows.append(f"| {', '.join(f'`{key.name}`' for key in shared)} | As for a question. | |")
    lines = ["", "| Key | Meaning | Default |", "|---|---|---|", *rows, ""]
    return "\n".join([f"<!-- keys: {found[1]} -->", *lines, "<!-- end -->"])


def updated(page):
    return _TABLE.sub(table, page)


if __name__ == "__main__":
    path = Path(__file__).parent.parent / "docs/reference/survey-file.md"
    path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
