"""Changing a survey's file as a person would: what is not changed stays as it was written."""

import re
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, Item, Table

from client.errors import Refusal
from client.surveyfile.toml import parse

Data = dict[str, Any]

# To tomlkit a comment above a table ends the table before, and would stay when its own one moves.
# So it is put under its header, marked with #^, for the time of the edit.
# Comments above no header match too, or the search would start again at each of their lines.
_ABOVE = re.compile(r"^((?:#.*\n+)++)(\[\[?\w+\]\]?.*\n)?", re.MULTILINE)
_UNDER = re.compile(r"^(\[\[?\w+\]\]?.*\n)#\^\n((?:#.*\n+)+?)#\^\n", re.MULTILINE)
_SECTIONS = ("groups", "sections", "questions", "scores", "linked", "sampling")
_NESTED = ("strings", "group_text")


def put(table: Data, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def rewritten(source: str, data: Data) -> str:
    """The TOML text of `data`, with the comments and layout of `source` wherever they agree.

    >>> rewritten("n = 1  # people\\n", {"n": 2})
    'n = 2  # people\\n'
    """
    old = parse(source)
    if _alike(old, data):
        return source
    with suppress(ValueError, KeyError, RecursionError, TOMLKitError):
        ended = source.replace("\r\n", "\n").removesuffix("\n") + "\n"
        document = tomlkit.parse(_ABOVE.sub(_under_header, ended))
        _patch_table(document, old, data, top=True)
        text = _UNDER.sub(r"\2\1", tomlkit.dumps(document))
        if _alike(parse(text), data):
            return text.replace("\n", "\r\n") if "\r\n" in source else text
    raise Refusal("This change does not fit the way the file is laid out. Edit it as a file.")


def _under_header(comments: re.Match[str]) -> str:
    return f"{comments[2]}#^\n{comments[1]}#^\n" if comments[2] else comments[1]


def _alike(one: Any, other: Any) -> bool:
    """Equality, under which TOML's nan is itself."""
    return bool(one == other) or repr(one) == repr(other)


def _is_rearranged(old: list[Any], new: list[Any]) -> bool:
    places = {repr(item): place for place, item in enumerate(old)}
    moved = (
        not _alike(was, now) and repr(now) in places for was, now in zip(old, new, strict=True)
    )
    return len(old) != len(new) or any(moved)


def _patch_table(table: Any, old: Data, new: Data, *, top: bool = False) -> None:
    for key in old.keys() - new.keys():
        item = table.item(key) if isinstance(table, Table) else None
        del table[key]
        if isinstance(item, Item) and item.trivia.comment:
            table.add(tomlkit.comment(item.trivia.comment.lstrip("# ")))
    for key, value in new.items():
        if key in old and not (top and key in _SECTIONS and not old[key]):
            _patch(table, key, old[key], value)
        elif top and key in _SECTIONS:
            table[key] = (
                _section(value) if isinstance(value, dict) else AoT([*map(_section, value)])
            )
        elif top and key in _NESTED:
            table[key] = tomlkit.table(is_super_table=True)
            table[key].update({name: _section(inner) for name, inner in value.items()})
        elif isinstance(table, Table) and table.is_super_table() and isinstance(value, dict):
            table[key] = _section(value)
        else:
            table[key] = _inline(value)


def _patch(container: Any, key: str | int, old: Any, new: Any) -> None:
    if _alike(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        _patch_table(container[key], old, new)
    elif isinstance(container[key], AoT) and not all(isinstance(item, dict) for item in new):
        del container[key]
        container[key] = _inline(new)
    elif isinstance(old, list) and isinstance(new, list) and new:
        _patch_list(container[key], old, new)
    else:
        container[key] = _inline(new)


def _patch_list(items: Array | AoT, old: list[Any], new: list[Any]) -> None:
    if not _is_rearranged(old, new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            _patch(items, place, *pair)
        return
    before, after = list(map(repr, old)), list(map(repr, new))
    written = dict(zip(before, items, strict=True))
    steps = SequenceMatcher(None, before, after).get_opcodes()
    for kind, start, end, first, last in reversed(steps):
        if kind == "equal":
            continue
        for place in reversed(range(start, end)):
            del items[place]
        for place in reversed(range(first, last)):
            fresh = _section if isinstance(items, AoT) else _inline
            item = written.pop(after[place], None)
            items.insert(start, fresh(new[place]) if item is None else item)


def _section(data: Data) -> Table:
    table = tomlkit.table()
    table.trivia.indent = "\n"
    table.update({key: _inline(value) for key, value in data.items()})
    return table


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(inner) for key, inner in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array.multiline(any(isinstance(inner, dict) for inner in value))
    return tomlkit.item(value)
