"""Putting new allowances into a survey file, leaving the researcher's wording and comments be."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy

from client.surveyfile.allowance import DEFAULT_EPSILON, Allowance, own_epsilon, own_total
from client.surveyfile.editing import Data, put, rewritten
from client.surveyfile.reading import read_allowances
from client.surveyfile.toml import parse


def with_allowances(source: str, allowances: Sequence[Allowance], budget: float | None) -> str:
    """The file's text, changed only where it differs from these allowances and this budget."""
    data, (top, asked) = parse(source), read_allowances(source)
    tables = _tables(data)
    if top.budget != budget:
        data["budget"] = budget
    linked_sets, changed = [], any(each not in asked for each in allowances)
    spent = {entry.id: own_epsilon(entry) for each in allowances for entry in each.entries}
    for allowance in allowances:
        if len(allowance.entries) > 1:
            linked_sets.append(_linked(allowance, tables, top.answer_epsilon))
        elif changed:
            if allowance not in asked:
                _set_limit(tables[allowance.entries[0].id], allowance)
            _cover_coins(tables, allowance, spent)
    linked_sets.sort(key=lambda table: list(tables).index(table["questions"][0]))
    put(data, "linked", linked_sets or None)
    return rewritten(source, data)


def _tables(data: Data) -> dict[str, Data]:
    """Each question's and score's. A grid hands its limits down, as its items' may now differ."""
    tables: list[Data] = []
    for table in data["questions"]:
        if "items" not in table:
            tables.append(table)
            continue
        shared = {key: table.pop(key) for key in ("coins", "epsilon") if key in table}
        for item in table["items"]:
            item.update(deepcopy(shared) | item)
            tables.append(item)
    return {table["id"]: table for table in (*tables, *data.get("scores", ()))}


def _set_limit(table: Data, allowance: Allowance) -> None:
    [entry] = allowance.entries
    if entry.coins is not None:
        table["coins"].update(entry.coins)
    elif entry.type == "checklist":
        table["total_epsilon"] = allowance.total
    elif entry.epsilon is not None or allowance.total != DEFAULT_EPSILON:
        table["epsilon"] = allowance.total


def _cover_coins(tables: dict[str, Data], allowance: Allowance, spent: Mapping[str, float]) -> None:
    """A gate's limit, as a file gives it, also pays for the coins of its follow-ups."""
    [entry] = allowance.entries
    for joint in (each for each in allowance.joint if each.with_coins):
        limit = min(joint.epsilon, allowance.total) + math.fsum(
            spent[id] for id in joint.with_coins
        )
        if entry.type == "checklist" and not joint.one_box:
            tables[joint.source]["total_epsilon"] = min(limit, own_total(entry))
        else:
            tables[joint.source]["epsilon"] = limit


def _linked(allowance: Allowance, tables: dict[str, Data], usual: float | None) -> Data:
    """A limit that all its questions share is written once. Steps of 1 go without saying."""
    linked: Data = {"questions": [entry.id for entry in allowance.entries]}
    linked["total_epsilon"] = allowance.total
    # Where the file has a `usual` limit of its own, the default one has to be written.
    each = {e.id: own_epsilon(e) if usual else e.epsilon for e in allowance.entries}
    if not usual and len(set(each.values())) == 1:
        put(linked, "epsilon", allowance.entries[0].epsilon)
    for entry in allowance.entries:
        put(tables[entry.id], "coins", None)
        if "epsilon" not in linked:
            put(tables[entry.id], "epsilon", each[entry.id])
    if max(allowance.steps.values()) > 1 or allowance.sizes or allowance != allowance.chosen():
        linked["steps"] = dict(allowance.steps)
        put(linked, "sizes", dict(allowance.sizes) or None)
    return linked
