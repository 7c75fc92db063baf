"""A questionnaire as another program defines it, in terms that every format's reader shares."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Literal

from client import limits
from client.errors import Refusal
from client.question import in_language

Words = dict[str, str]
"""Wording by language tag. A language that has none is absent."""

MOST_ENTRIES = 5_000

PIPED = "shows ${...} as it is typed, since twocoin puts no earlier answer into wording"
MEDIA = "lost its picture, sound or video"
RULE = "lost a rule about which answers are allowed"
ALL_OPTIONS = "shows all its options to everyone, whatever they answered before"
TEXT_BOX = "lost the text box beside an option, since no coin can hide free text"
REPEATED = "is in a loop or matrix that twocoin cannot ask"
FREE_TEXT = "is free text, which no coin can hide"
UNBOUNDED = "is a number with no lowest or no highest value. Give it both in the source"


@dataclass(frozen=True, eq=False)
class Answered:
    """The answer to `name` passes the `test`, which is given it as text.

    That is "" where there is none, and for a checklist its ticked boxes with spaces between them.
    `constant` is the number that the test compares it with, if there is one.
    """

    name: str
    test: Callable[[str], bool]
    constant: float = math.nan

    @property
    def names(self) -> frozenset[str]:
        return frozenset([self.name])


@dataclass(frozen=True, eq=False)
class Unknown:
    """What twocoin cannot evaluate, such as a date or a random draw. It may use these `names`."""

    names: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class All:
    """Every part holds, or if `negated`, some part does not."""

    parts: tuple["Condition", ...]
    names: frozenset[str]
    negated: bool = False


Condition = bool | Answered | Unknown | All


def names_in(condition: Condition) -> frozenset[str]:
    return frozenset() if isinstance(condition, bool) else condition.names


def parts_of(condition: Condition) -> tuple[Condition, ...]:
    """Conditions that all hold exactly where this one does."""
    if isinstance(condition, All) and not condition.negated:
        return condition.parts
    return () if condition is True else (condition,)


def tests_in(conditions: Iterable[Condition]) -> set[Answered]:
    seen, waiting = set[Condition](), list(conditions)
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            waiting += each.parts if isinstance(each, All) else ()
    return {each for each in seen if isinstance(each, Answered)}


def all_of(conditions: Iterable[Condition]) -> Condition:
    parts = tuple(part for each in conditions for part in parts_of(each))
    if False in parts or len(parts) < 2:
        return False not in parts and (not parts or parts[0])
    return All(parts, frozenset().union(*map(names_in, parts)))


def negation(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return All((condition,), condition.names, negated=True)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return negation(all_of(map(negation, conditions)))


def check_size(entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise Refusal(f"It has over {MOST_ENTRIES:,} questions and other elements. Import a part.")


def finest_step(low: float, high: float, least: float) -> float:
    """The smallest power of ten, from `least` to 1, at which a direct number has room."""
    steps = (step for step in (0.01, 0.1) if step >= least and high - low < step * limits.OPTIONS)
    return next(steps, 1)


def in_steps(step: float) -> str:
    return f"takes numbers in steps of {step:g}"


@dataclass
class Choice:
    """`key` is its value in conditions, and `name` its value in the data."""

    key: str
    name: str
    text: Words
    exclusive: bool = False
    last: bool = False
    missing: bool = False


@dataclass(eq=False)
class Grid:
    name: str
    text: Words
    hint: Words = field(default_factory=dict)


@dataclass(eq=False)
class Entry:
    """A question, a note, the start of a page, or something `hidden` such as a calculation.

    Conditions refer to it by any of its `keys`, of which the first is its alone. It `uses` other
    entries in its wording or options. Its `id` is its `name` as twocoin allows it.

    A number has `ends`, a `step`, and `codes` such as -99 for no answer. `changes` say what
    twocoin does differently, and `left_out` why it is not imported. In a repeated group, it is a
    `copy_of` the source's question of that name.
    """

    keys: list[str]
    name: str
    kind: Literal["choice", "scale", "checklist", "number", "other", "note", "page", "hidden"]
    text: Words = field(default_factory=dict)
    hint: Words = field(default_factory=dict)
    shown: Condition = True
    uses: frozenset[str] = frozenset()
    required: bool = True
    options: list[Choice] = field(default_factory=list)
    shuffle: bool = False
    ends: tuple[float, float] = (0, 0)
    step: float = 1
    codes: list[str] = field(default_factory=list)
    grid: Grid | None = None
    changes: list[str] = field(default_factory=list)
    left_out: str = ""
    copy_of: str = ""
    id: str = ""

    @property
    def closed(self) -> bool:
        """Whether it is a question with a fixed set of answers."""
        return self.kind in ("choice", "scale", "checklist", "number")

    @property
    def values(self) -> list[float]:
        """Those that a direct number can take, or none if they are too many."""
        low, high = self.ends
        steps = math.floor((high - low) / self.step + 1e-9)
        points = range(steps + 1) if steps < limits.OPTIONS else ()
        return [round(low + at * self.step, 10) for at in points]


@dataclass
class Form:
    """`language` is the default one, and `notes` are about the whole questionnaire."""

    name: str
    title: str
    language: str
    entries: list[Entry]
    notes: list[str]

    @property
    def questions(self) -> list[Entry]:
        """Those that can be imported, in order."""
        return [each for each in self.entries if each.closed and not each.left_out]

    def wording(self, entry: Entry) -> str:
        """On one line, in the default language if it has that. An item's follows its grid's."""
        parts = filter(None, [entry.grid.text if entry.grid else None, entry.text])
        return " ".join(" – ".join(in_language(part, self.language) for part in parts).split())


def plain_text(html: str) -> str:
    """What a browser would show, with each link's address after it.

    >>> plain_text("<p>Under&nbsp;<b>18</b>,\\n or &lt;5?</p><script>go()</script><p>Say</p>")
    'Under 18, or <5?\\n\\nSay'
    """
    reader = _TextReader()
    reader.feed(re.sub(r"<!\[|<(?=[^<>]*+(?:<|$))", "&lt;", html))
    reader.close()
    text = re.sub(r"[^\S\n]+|[\0-\t\x0b-\x1f\x7f\ud800-\udfff]", " ", "".join(reader.pieces))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.strip, text.split("\n")))).strip()


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._address = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        breaks = {"br": "\n", "div": "\n", "tr": "\n", "td": " ", "li": "\n- "}
        self.pieces.append(breaks.get(tag, ""))
        if tag == "a":
            self._address = dict(attrs).get("href") or ""

    def handle_endtag(self, tag: str) -> None:
        if re.fullmatch(r"p|ul|ol|table|h\d", tag):
            self.pieces.append("\n\n")
        if tag == "a" and self._address.startswith("http"):
            self.pieces.append("" if self._address in self.pieces[-1] else f" ({self._address})")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.pieces.append(data.replace("\n", " "))
