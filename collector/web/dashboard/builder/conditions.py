"""A `show_if` or an `end_if` as the form has it: a row for each question that it reads."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from client.surveyfile.editing import Data, put
from client.surveyfile.format import RangeEntry
from collector.web.dashboard.builder.fields import Fields


class Term(NamedTuple):
    """`value` is an answer, a list of them or a range. "And" joins terms more tightly than "or"."""

    gate: str
    value: Any
    joiner: str = "and"

    @property
    def ticked(self) -> list[str]:
        return list(map(str, self.value if isinstance(self.value, list) else [self.value]))

    def with_answers(self, answers: list[str]) -> "Term":
        if isinstance(self.value, dict) or set(answers) == set(self.ticked):
            return self
        return self._replace(value=answers[0] if len(answers) == 1 else answers)


def terms(table: Data, key: str = "show_if") -> list[Term]:
    clauses = table.get(key, [])
    return [
        Term(gate, value, "or" if number and not place else "and")
        for number, clause in enumerate(clauses if isinstance(clauses, list) else [clauses])
        for place, (gate, value) in enumerate(clause.items())
    ]


def write(table: Data, key: str, new: list[Term]) -> None:
    """A table can name a question only once, so naming it again begins another alternative."""
    clauses: list[Data] = []
    for term in new:
        if not clauses or term.joiner == "or" or term.gate in clauses[-1]:
            clauses.append({})
        clauses[-1][term.gate] = term.value
    if new != terms(table, key):
        put(table, key, clauses[0] if len(clauses) == 1 else clauses or None)


def fill(table: Data, key: str, fields: Fields, gates: Mapping[str, Data]) -> None:
    """Read each row, and the empty one after them. The first row's menu has the key's own name."""
    new, joiner = list[Term](), "and"
    for place, term in enumerate([*terms(table, key), Term("", [])]):
        row = fields.under(f"{key}.{place}")
        if "or" in (joiner, row.changed("joiner", "") or term.joiner):
            joiner = "or"  # It passes to the next row, if this one is removed.
        gate = row.changed("gate", term.gate) if place else fields.changed(key, term.gate)
        if gate is not None:
            start = {"yes_no": "yes", "number": {}}.get(
                gates.get(gate, {}).get("type", "yes_no"), []
            )
            term = Term(gate, start)
        elif isinstance(term.value, dict):
            row.write(bounds := dict(term.value), RangeEntry)
            term = term._replace(value=bounds)
        elif ticks := row.rows("when"):
            term = term.with_answers(list(filter(None, ticks)))
        if term.gate:
            new.append(term._replace(joiner=joiner if new else "and"))
            joiner = "and"
    write(table, key, new)
