"""The kinds of value and of key that several tables have."""

import re
from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from client import limits
from client.errors import Refusal
from client.surveyfile.schema import Key

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_CONTROL = r"[\x00-\x1f\x7f\ud800-\udfff]"

Epsilon = Annotated[float, Meta(ge=limits.LEAST_EPSILON, le=limits.EPSILON)]
Bound = Annotated[float, Meta(ge=-1e15, le=1e15)]
Ids = Annotated[list[str], Meta(max_length=limits.QUESTIONS)]
Tables = Annotated[list[Any], Meta(max_length=limits.QUESTIONS)]
SomeTables = Annotated[list[Any], Meta(min_length=1, max_length=limits.QUESTIONS)]


def check_name(name: str, key: str) -> None:
    """Names go into links, columns and commands, so they keep to what is safe in all three."""
    if not NAME.fullmatch(name):
        raise Refusal(
            f"{key} {name[:70]!r} must be up to 64 letters (a-z), digits, - or _, "
            "and start with a letter or digit.",
            field=key,
        )


def check_label(label: str | int, key: str) -> None:
    label = str(label)
    if not 0 < len(label) <= 200 or label != label.strip() or re.search(_CONTROL, label):
        raise Refusal(
            f"in {key}, {label[:70]!r} must be 1 to 200 characters on one line, "
            "with no space at either end.",
            field=key,
        )


_NAMING = "Use up to 64 letters (a to z), digits, - or _, in a name that is not yet taken."
EPSILON_ADVICE = f"Give an epsilon from {limits.LEAST_EPSILON:g} to {limits.EPSILON:g}"

wording_key = partial(Key, kind="wording", advice="Type its wording.")
name_key = partial(Key, kind="name", check=check_name, advice=_NAMING)
design_key = partial(Key, frozen=True)
