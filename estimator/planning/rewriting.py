"""Putting new allowances into a survey file, leaving the researcher's wording and comments be."""

from collections.abc import Sequence

from client.surveyfile.editing import Data, put, rewritten
from client.surveyfile.reading import DEFAULT_EPSILON, Allowance, read_allowances
from client.surveyfile.toml import parse


def with_allowances(source: str, allowances: Sequence[Allowance], budget: float) -> str:
    """The file's text, changed only where it differs from these allowances and this budget."""
    data, (top, asked) = parse(source), read_allowances(source)
    tables = {table["id"]: table for table in data["questions"]}
    if top.budget != budget:
        data["budget"] = budget
    for allowance in (each for each in allowances if each not in asked):
        for entry in allowance.entries:
            _set_limits(tables[entry.id], allowance)
    sheets = [_linked(each) for each in allowances if len(each.entries) > 1]
    sheets.sort(key=lambda sheet: list(tables).index(sheet["questions"][0]))
    put(data, "linked", sheets or None)
    return rewritten(source, data)


def _set_limits(table: Data, allowance: Allowance) -> None:
    entry, *others = allowance.entries
    if others:
        put(table, "epsilon", None)
        put(table, "coins", None)
    elif entry.coins is not None:
        table["coins"].update(entry.coins)
    elif entry.type == "checklist":
        table["total_epsilon"] = allowance.total
    elif entry.epsilon is not None or allowance.total != DEFAULT_EPSILON:
        table["epsilon"] = allowance.total


def _linked(sheet: Allowance) -> Data:
    table = {"questions": [entry.id for entry in sheet.entries], "total_epsilon": sheet.total}
    return table if sheet.epsilon == DEFAULT_EPSILON else table | {"epsilon": sheet.epsilon}
