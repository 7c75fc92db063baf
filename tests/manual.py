"""Following a page of the docs as a reader would: each example in turn, in one folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby

import numpy as np
import pandas as pd

from client import Coins, load_survey, parse_survey
from collector import Store
from tests.fieldwork import collect, source_of
from tests.researcher import fill_every_type
from tests.support import ROOT, TWOCOIN, run

NOT_RUN = "not-run"
"""The word after a fence's language, for an example that installs or administers a system."""

SHELLS = ("sh", "bash", "shell", "console")
LOCAL = "http://127.0.0.1:8000"


def fences(page):
    """The words that open each block, and its text."""
    found = re.findall(r"^( *)```(.*?)\n(.*?)^\1```", page.read_text("utf-8"), re.S | re.M)
    return [(words.split(), re.sub(f"(?m)^{indent}", "", text)) for indent, words, text in found]


def furnish(folder):
    """The files that the examples speak of, and a database with responses. All are synthetic."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copytree(ROOT / "examples" / "qualtrics", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples" / "campus.toml", folder)
    random, n = np.random.default_rng(1), 1200

    def noisy(share, truth=0.6, yes=0.5):
        said = Coins(truth=truth, yes=yes).randomize(random.random(n) < share, random.bytes)
        return np.where(said, "yes", "no")

    answers = pd.DataFrame({"cheated": noisy(0.4), "stole": noisy(0.3)})
    answers["age"] = random.integers(18, 60, n)
    labels = {"site": ["north", "south"], "sex": ["f", "m"], "wave": [1, 2], "arm": ["a", "b"]}
    answers = answers.assign(**{name: random.choice(each, n) for name, each in labels.items()})
    arms = np.where(answers.arm == "a", noisy(0.3, 0.5, 0.9), noisy(0.3, 0.5, 0.1))
    tables = {
        "answers": answers,
        "waves": answers,
        "arms": answers.assign(q=arms),
        "coded": answers.assign(cheated=answers.cheated.map({"no": 1, "yes": 2})),
        "people": answers[["site"]].assign(email=[f"p{i}@example.org" for i in range(n)])[:40],
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    with Store(folder / "twocoin.db", create=True) as store:
        fill_every_type(store, 300)
        campus = store.surveys.save(load_survey(folder / "campus.toml")).survey
        truths = {id: random.random(n) < 0.3 for id in ("cheated", "ghostwritten")}
        truths["drinks"] = random.integers(4, size=n)
        collect(store, "campus", campus.randomize(truths, random.bytes))
        for id in ("trial-a", "trial-b"):
            store.surveys.save(parse_survey(source_of('experiment = "trial"', id, cheated="")))


class Reader:
    """Works in the current folder. `serve` starts a real server there, at most once."""

    def __init__(self, serve, monkeypatch):
        self._serve, self._monkeypatch = serve, monkeypatch
        self._server, self._names = None, {"__name__": "__main__"}
        for name in ("TWOCOIN_MEMORY", "XDG_STATE_HOME"):
            monkeypatch.setenv(name, os.path.abspath("state"))

    def follow(self, page):
        for (language, *marks), text in (block for block in fences(page) if block[0]):
            if NOT_RUN in marks:
                continue
            if language == "toml" and (named := re.match(r"# ([\w.-]+\.toml)\n", text)):
                with open(named[1], "w", encoding="utf-8") as file:
                    file.write(text)
            elif language == "python":
                exec(compile(self._addressed(text), page.name, "exec"), self._names)
            elif language in SHELLS:
                for command, shown in _commands(text):
                    self._type(self._addressed(command), shown)

    def _addressed(self, text):
        """An example that needs a collector gets one, on a free port."""
        if LOCAL not in text and "TWOCOIN_URL" not in text:
            return text
        return text.replace(LOCAL, (self._server or self._start()).url)

    def _start(self, *arguments):
        self._server = self._serve(options=arguments, cwd=os.getcwd())
        self._monkeypatch.setenv("TWOCOIN_URL", self._server.url)
        with Store(self._server.db) as store:
            self._monkeypatch.setenv("TWOCOIN_TOKEN", store.tokens.create())
        return self._server

    def _type(self, command, shown):
        """Output that the page shows is all that is printed, or all of standard output."""
        if not _is_plain(command):
            programs = {"twocoin": shlex.join(TWOCOIN), "python": shlex.quote(sys.executable)}
            defined = "".join(f'{name}() {{ {to} "$@"; }}\n' for name, to in programs.items())
            printed = [subprocess.check_output(["sh", "-ec", defined + command], text=True)]
        elif (words := shlex.split(command, comments=True)[1:])[0] == "serve":
            printed = [self._start(*words[1:]).log.read_text()]
        else:
            result = run(*words, ok="Error:" not in shown)
            printed = [result.output, result.stdout]
        assert not shown or shown.split() in [text.split() for text in printed], printed[0]


def _is_plain(command):
    """Whether it is one `twocoin` command that needs no shell, so can run in this process."""
    if command.startswith("twocoin demo"):  # It starts a server.
        return False
    bare = re.sub(r"""'[^']*'|"[^"$]*"| #.*""", "", command)
    return command.startswith("twocoin ") and not re.search(r"[|<>;&$*\n]", bare)


def _commands(text):
    """Each command and the output shown for it. Lines that need a shell share one."""
    text = text.replace("\\\n", "")
    if text.startswith("$ "):
        return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", text)[1:]]
    commands = []
    for plain, group in groupby(text.splitlines(), _is_plain):
        lines = list(group)
        commands += lines if plain else ["\n".join(lines)]
    return [(command, "") for command in commands]
