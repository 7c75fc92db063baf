"""Reading TOML that people wrote, with messages that name the key at fault."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec

from client import limits
from client.errors import Refusal, nearest

S = TypeVar("S", bound=msgspec.Struct)

_TOO_BIG = f"The file is over the limit of {limits.SURVEY_BYTES // 10**6} MB."
_PLAIN_TYPES = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
    "datetime": "a date and time",
}


def read_text(path: str | Path) -> str:
    """A TOML file's text. Reads no further than the size limit."""
    try:
        with open(path, "rb") as file:
            return decode_text(file.read(limits.SURVEY_BYTES + 1))
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None


def decode_text(data: bytes) -> str:
    if len(data) > limits.SURVEY_BYTES:
        raise Refusal(_TOO_BIG)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("The file is not UTF-8 text. Save it with the encoding UTF-8.") from None


def parse(text: str) -> dict[str, Any]:
    if len(text) > limits.SURVEY_BYTES:
        raise Refusal(_TOO_BIG)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"This is not valid TOML: {error}.") from None


def convert(table: object, shape: type[S]) -> S:
    """One TOML table as a struct. An unknown key is refused, with the nearest known one."""
    known = shape.__struct_encode_fields__
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise Refusal(f"unknown key {key!r}. {nearest(key, known)}")
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
        problem = problem.replace("Object missing required field", "missing key")
        problem = re.sub(r"`([^`]*)`", _in_plain_words, problem)
        key = path.split("$")[-1].strip(".`")
        if isinstance(table, dict) and key in known and problem.startswith("Invalid enum"):
            choices = get_args(get_type_hints(shape)[shape.__struct_fields__[known.index(key)]])
            raise Refusal(f"key {key!r}: {nearest(str(table[key]), choices)}") from None
        raise Refusal(f"key {key!r}: {problem}." if key else f"{problem}.") from None


def _in_plain_words(match: re.Match[str]) -> str:
    names = [name for name in match[1].split(" | ") if name != "null"]
    if match.string.startswith("missing key"):
        return repr(match[1])
    return " or ".join(_PLAIN_TYPES.get(name, name) for name in names)
