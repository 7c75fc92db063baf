"""Reading TOML that people wrote, with messages that name the key at fault."""

import re
import tomllib
from collections.abc import Collection
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec

from client import limits
from client.errors import Refusal, check_type, nearest

S = TypeVar("S", bound=msgspec.Struct)

_TOO_BIG = f"The file is over the limit of {limits.SURVEY_BYTES // 10**6} MB."
_DEEPEST = 8
_MOST_TABLES = 100_000
# An unclosed string matches too, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{_DEEPEST}}}")
_PLAIN_TYPES = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
    "date": "a date",
    "datetime": "a date and time",
}


def read_text(path: str | Path) -> str:
    """A TOML file's text. Reads no further than the size limit."""
    try:
        with Path(path).open("rb") as file:
            return decode_text(file.read(limits.SURVEY_BYTES + 1))
    except OSError as error:
        raise Refusal(f"Cannot read the file: {error.strerror}.") from None


def decode_text(data: bytes) -> str:
    if len(data) > limits.SURVEY_BYTES:
        raise Refusal(_TOO_BIG)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("The file is not UTF-8 text. Save it with the encoding UTF-8.") from None


def parse(text: str) -> dict[str, Any]:
    check_type(text, str, "source", "a file's text")
    if len(text) > limits.SURVEY_BYTES:
        raise Refusal(_TOO_BIG)
    _check_depth(text)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        # Quoting the line also shows what cannot be seen, such as a no-break space.
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].strip(" \t\r") if number else ""
        quoted = f": {line[:80]!r}" if line else ""
        raise Refusal(f"This is not valid TOML: {error}{quoted}.") from None


def _check_depth(text: str) -> None:
    """A parser's time and memory grow with the square of a key's parts, so this comes first."""
    bare = _STRING_OR_COMMENT.sub("s", text)
    if _LONG_KEY.search(bare):
        raise Refusal(f"A key has more than the limit of {_DEEPEST} dotted parts.")
    if sum(map(bare.count, ".[{")) > _MOST_TABLES:
        raise Refusal(f"The file is over the limit of {_MOST_TABLES:,} tables, lists and decimals.")
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", bare))
    if any(depth > _DEEPEST for depth in accumulate(steps)):
        raise Refusal(
            f"This is not valid TOML: a bracket is not closed, or over {_DEEPEST} are nested."
        )


def check_keys(table: object, known: Collection[str]) -> None:
    """Refuse an unknown key, with the nearest known one."""
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise Refusal(f"unknown key {key!r}. {nearest(key, known)}", field=key)


def convert(table: object, shape: type[S]) -> S:
    """One TOML table as a struct. Its `examples` show how to write a key of the wrong type."""
    known = shape.__struct_encode_fields__
    check_keys(table, known)
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
        problem = problem.replace("Object missing required field", "missing key")
        problem = re.sub(r"`([^`]*)`", _in_plain_words, problem).removesuffix(".")
        key = path.split("$")[-1].strip(".`")
        if isinstance(table, dict) and key in known and problem.startswith("Invalid enum"):
            choices = get_args(get_type_hints(shape)[shape.__struct_fields__[known.index(key)]])
            problem = f"{table[key]!r:.70} is not known. {nearest(table[key], choices)}"
            raise Refusal(f"key {key!r}: {problem}", field=key) from None
        if not key:
            own = error.__cause__.field if isinstance(error.__cause__, Refusal) else None
            missing = [name for name in known if problem == f"missing key {name!r}"]
            stop = "" if problem.endswith((".", "?")) else "."
            raise Refusal(problem + stop, field=own or missing) from None
        field = key.partition("[")[0].split(".")
        place = f"in {key.replace('[...]', '')!r}" if "[...]" in key else f"key {key!r}"
        example = getattr(shape, "examples", {}).get(".".join(field))
        if example and re.search(", got |RFC3339", problem):
            problem += f". Write it as in {example}"
        raise Refusal(f"{place}: {problem}.", field=field) from None


def _in_plain_words(match: re.Match[str]) -> str:
    names = [name for name in match[1].split(" | ") if name != "null"]
    if match.string.startswith("missing key"):
        return repr(match[1])
    return " or ".join(_PLAIN_TYPES.get(name, name) for name in names)
