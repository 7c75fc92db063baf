"""Declaring the keys of a TOML table, and reading a table against its declarations.

A table is a `msgspec.Struct`. A field's annotation holds its type, its limits and a `Key`. The
reader, its refusals, the builder's controls and the reference page all come from that.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import inspect

from client.errors import Refusal, nearest
from client.mistake import naming as naming
from client.question import Text

S = TypeVar("S", bound=msgspec.Struct)

Control = Literal[
    "wording",  # Text in one or more languages.
    "switch",
    "menu",
    "line",
    "name",
    "language",
    "number",  # Below a thousand.
    "whole",
    "amount",  # A number of any size.
    "percent",  # Typed from 0 to 100, and stored from 0 to 1.
    "share",
    "shares",
    "time",
    "structure",  # A list or a table, which needs a control of its own.
]

_LANGUAGE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")
_CONTROLS: dict[type, Control] = {
    inspect.BoolType: "switch",
    inspect.LiteralType: "menu",
    inspect.StrType: "line",
    inspect.FloatType: "number",
    inspect.IntType: "whole",
    inspect.DateTimeType: "time",
}
_NOUNS: dict[type, str] = {
    inspect.BoolType: "true or false",
    inspect.StrType: "text in quotes",
    inspect.FloatType: "a number",
    inspect.IntType: "a whole number",
    inspect.DateTimeType: "a date and time",
    inspect.ListType: "a list",
    inspect.TupleType: "a pair",
}


@dataclass(frozen=True, eq=False)
class Key:
    """The declaration of one key. `keys` fills in what the field's own annotation tells."""

    label: str
    """What a form calls it."""
    help: str = ""
    """Plain words, for a form and for the reference page."""
    more: str = ""
    """Markdown that only the reference page adds."""
    placeholder: str = ""
    """What applies while it is left out, where its default value does not say so."""
    advice: str = ""
    """What a form says of a bad value. By default, its type and limits."""
    example: str = ""
    """TOML, for the refusal of a bad value."""
    kind: Control | None = None
    """How a form shows and reads it. By default this follows from its type."""
    panel: str = "more"
    """Where the builder puts its control. Empty where there is none, or a specially made one."""
    choices: Mapping[str, str] = field(default_factory=dict)
    types: tuple[str, ...] = ()
    """The types of question that take it, unless all do."""
    protected: bool = False
    """Whether only a protected question takes it."""
    frozen: bool = False
    """Whether it is part of the design, which cannot change once there are responses."""
    table: type[msgspec.Struct] | None = None
    """The declarations of the table, or the tables, that it holds."""
    check: Callable[[Any, str], None] | None = None
    """Given the value and the key's name, refuses what its type cannot rule out."""

    name: str = ""
    annotation: Any = None
    default: Any = None
    required: bool = False

    def applies(self, question: Mapping[str, Any]) -> bool:
        """Whether a question with these keys, as they are written in a file, can take this one."""
        fits = not self.types or question.get("type", "yes_no") in self.types
        return fits and not (self.protected and question.get("direct"))


@cache
def keys(shape: type[msgspec.Struct]) -> dict[str, Key]:
    """A table's declarations, by name and in order."""
    return {each.name: _declaration(each) for each in msgspec.structs.fields(shape)}


def _declaration(source: msgspec.structs.FieldInfo) -> Key:
    declared = (each for each in getattr(source.type, "__metadata__", ()) if isinstance(each, Key))
    key = next(declared, Key(source.name))
    first = _alternatives(inspect.type_info(source.type))[0]
    kind = key.kind or _CONTROLS.get(type(first), "structure")
    optional = "" if source.required else ", or leave it empty"
    return replace(
        key,
        name=source.name,
        annotation=source.type,
        default=None if source.default is msgspec.NODEFAULT else source.default,
        required=source.required,
        kind=kind,
        panel="" if kind == "structure" else key.panel,
        advice=key.advice or f"Give {_described(first)}{optional}.",
    )


def convert(table: object, shape: type[S]) -> S:
    """One TOML table as its struct. A refusal's `field` is the key at fault."""
    if not isinstance(table, dict):
        raise Refusal(f"this must be a table, not {table!r:.70}.")
    known = keys(shape)
    check_keys(table, known)
    try:
        entry = msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise _first_fault(table, known) or error.__cause__ or error from None
    for name in table:
        _check(known[name], getattr(entry, name))
    return entry


def _check(key: Key, value: Any) -> None:
    if value is not None and key.kind == "wording":
        check_text(value, key.name, needed=key.required)
    if value is not None and key.check:
        key.check(value, key.name)


def _first_fault(table: Mapping[str, Any], known: Mapping[str, Key]) -> Refusal | None:
    """Key by key, which is slower. None means that the table's own `__post_init__` refused it."""
    for name, key in known.items():
        if name in table:
            try:
                _check(key, msgspec.convert(table[name], key.annotation))
            except msgspec.ValidationError:
                return _diagnosis(key, table[name])
        elif key.required:
            return Refusal(f"missing key {name!r}.", field=name)
    return None


def _diagnosis(key: Key, given: object) -> Refusal:
    """Why a value does not have its key's type."""
    wanted = inspect.type_info(key.annotation)
    for each in _alternatives(wanted):
        if isinstance(each, inspect.StructType) and isinstance(given, dict):
            with naming(key.name, key.name):
                convert(given, each.cls)
        if isinstance(each, inspect.LiteralType):
            known = nearest(str(given), map(str, each.values))
            return Refusal(f"key {key.name!r}: {given!r:.70} is not known. {known}", field=key.name)
    example = f" Write it as in {key.example}." if key.example else ""
    found = repr(given)[:71]
    if isinstance(given, list) and len(found) > 70:
        found = f"this list of {len(given):,}"
    right = _described(wanted, key.name if key.table else "entries")
    return Refusal(f"key {key.name!r} must be {right}, not {found}.{example}", field=key.name)


def _alternatives(kind: inspect.Type) -> list[Any]:
    options = kind.types if isinstance(kind, inspect.UnionType) else [kind]
    return [each for each in options if not isinstance(each, inspect.NoneType)]


def _described(kind: Any, entries: str = "entries") -> str:
    """A type and its limits in words, such as "a number from 0.001 to 10"."""
    if isinstance(kind, inspect.UnionType):
        return " or ".join(_described(each, entries) for each in _alternatives(kind))
    noun = _NOUNS.get(type(kind), "a table")
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        bounds = (
            ("from", kind.ge),
            ("above", kind.gt),
            ("to" if kind.gt is None else "up to", kind.le),
        )
        return " ".join([noun, *(f"{word} {at:,.10g}" for word, at in bounds if at is not None)])
    if isinstance(kind, inspect.StrType) and kind.max_length:
        return f"{noun}, of at most {kind.max_length:,} characters"
    if isinstance(kind, inspect.ListType | inspect.DictType):
        if kind.min_length or kind.max_length:
            most = f"to {kind.max_length:,}" if kind.max_length else "or more"
            noun += f" of {kind.min_length or 0} {most} {entries}"
        inner = kind.item_type if isinstance(kind, inspect.ListType) else kind.value_type
        return noun if isinstance(inner, inspect.AnyType) else f"{noun} (each {_described(inner)})"
    return noun


def check_keys(table: object, known: Collection[str]) -> None:
    """Refuse an unknown key, and suggest the nearest known one."""
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise Refusal(f"unknown key {key!r}. {nearest(key, known)}", field=key)


def check_text(text: Text, key: str, *, needed: bool = False, field: str = "") -> None:
    """Refuse a bad language tag, and empty wording where it is `needed`."""
    for tag in text if isinstance(text, dict) else ():
        if not _LANGUAGE.fullmatch(tag):
            problem = f"in {key}, {tag!r} is not a language tag such as en or pt-BR."
            raise Refusal(problem, field=field or key)
    wordings = list(text.values()) if isinstance(text, dict) else [text]
    if not wordings or (needed and not all(wording.strip() for wording in wordings)):
        raise Refusal(f"{key} is empty.", field=field or key)
