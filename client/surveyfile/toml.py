"""Reading TOML that people wrote, within limits on its size."""

import re
import tomllib
from itertools import accumulate
from pathlib import Path
from typing import Any

from client import limits
from client.errors import Refusal, check_type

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
