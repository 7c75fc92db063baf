"""From `show_if` and `end_if`, as they are written, to conditions on options."""

import math
from collections.abc import Mapping
from typing import Any

from client.condition import Branch, Condition
from client.errors import Remark
from client.mistake import Mistake
from client.options import as_number
from client.question import Question
from client.surveyfile.format import RangeEntry
from client.surveyfile.schema import convert, naming

Written = dict[str, Any] | list[dict[str, Any]]


def condition_of(written: Written, questions: Mapping[str, Question], key: str) -> Condition:
    """A table holds where all its entries do, and a list where any of its tables does."""
    with naming(key, key):
        tables = [written] if isinstance(written, dict) else written
        found = tuple(
            tuple(_branch(id, given, questions.get(id)) for id, given in table.items())
            for table in tables
        )
    return found[0][0] if len(found) == 1 and len(found[0]) == 1 else found


def _branch(id: str, given: Any, gate: Question | None) -> Branch:
    """An unknown gate is left for the questionnaire to refuse."""
    if isinstance(given, dict):
        return Branch(id, _within(convert(given, RangeEntry), gate) if gate else ())
    options = list(map(str, given if isinstance(given, list) else [given]))
    if gate and gate.type == "number":
        spelled = {as_number(choice): choice for choice in gate.choices}
        options = [spelled.get(as_number(option), option) for option in options]
    return Branch(id, tuple(dict.fromkeys(options)))


def _within(bounds: RangeEntry, gate: Question) -> tuple[str, ...]:
    """The answers whose ids are numbers in this range, ends included."""
    low = -math.inf if bounds.min is None else bounds.min
    high = math.inf if bounds.max is None else bounds.max
    answers = (option for option in gate.options if not option.missing)
    found = tuple(option.id for option in answers if low <= as_number(option.id) <= high)
    if not gate.direct:
        said = Remark("A range needs a direct question, and {gate} is protected.", gate=gate.id)
    elif not found:
        said = Remark("No answer to {gate} is a number in this range.", gate=gate.id)
    else:
        return found
    raise Mistake(said, said)
