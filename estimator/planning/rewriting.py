"""Putting new allowances into a survey file, leaving the researcher's wording and comments be."""

from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import AoT, Item, Table

from client.survey_file import DEFAULT_EPSILON, Allowance, read_allowances


def rewritten(source: str, allowances: Sequence[Allowance], budget: float) -> str:
    """The file's text, changed only where it differs from these allowances and this budget."""
    document = tomlkit.parse(source.replace("\r\n", "\n").rstrip("\n") + "\n")
    top, asked = read_allowances(source)
    questions: Any = document["questions"]
    tables = {table["id"]: table for table in questions}
    if top.budget != budget:
        document["budget"] = budget
    for allowance in (each for each in allowances if each not in asked):
        for entry in allowance.entries:
            _set_limits(tables[entry.id], allowance)
    _set_linked(document, [each for each in allowances if len(each.entries) > 1], list(tables))
    text = tomlkit.dumps(document)
    return text.replace("\n", "\r\n") if "\r\n" in source else text


def _set_limits(table: Any, allowance: Allowance) -> None:
    entry, *others = allowance.entries
    if others:
        _remove(table, "epsilon")
        _remove(table, "coins")
    elif entry.coins is not None:
        table["coins"].update(entry.coins)
    elif entry.type == "checklist":
        _set(table, "total_epsilon", allowance.total)
    elif entry.epsilon is not None or allowance.total != DEFAULT_EPSILON:
        _set(table, "epsilon", allowance.total)


def _set(table: Any, key: str, value: float) -> None:
    if key in table or not isinstance(table, Table):
        table[key] = value
    else:
        _add_line(table, f"{key} = {value!r}")


def _remove(table: Any, key: str) -> None:
    """A remark on the line stays, as a line of its own."""
    if key in table:
        item = table.item(key) if isinstance(table, Table) else None
        remark = item.trivia.comment if isinstance(item, Item) else ""
        del table[key]
        if remark:
            _add_line(table, remark)


def _add_line(table: Any, line: str) -> None:
    """Below the id. At the table's end it would follow the comments on the next question."""
    table.item("id").trivia.trail += f"{line}\n"


def _set_linked(document: tomlkit.TOMLDocument, sheets: list[Allowance], order: list[str]) -> None:
    """Tables that are there already are used again, which keeps their comments."""
    old: Any = document.get("linked", tomlkit.aot())
    if not sheets:
        document.pop("linked", None)
        return
    sheets = sorted(sheets, key=lambda sheet: order.index(sheet.entries[0].id))
    del old[len(sheets) :]
    for place, sheet in enumerate(sheets):
        keys: dict[str, Any] = {"questions": [entry.id for entry in sheet.entries]}
        keys |= {"total_epsilon": sheet.total}
        keys |= {} if sheet.epsilon == DEFAULT_EPSILON else {"epsilon": sheet.epsilon}
        if place == len(old):
            old.append(tomlkit.table() if isinstance(old, AoT) else tomlkit.inline_table())
        if "epsilon" not in keys:
            old[place].pop("epsilon", None)
        old[place].update({key: v for key, v in keys.items() if old[place].get(key) != v})
    if "linked" not in document:
        document["linked"] = old
