"""Conditions on earlier answers: who is shown a follow-up, and who is not eligible."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import msgspec


class Branch(msgspec.Struct, frozen=True):
    """Holds where the answer to `question`, its gate, is among `options`."""

    question: str
    options: tuple[str, ...]


Clauses = tuple[tuple[Branch, ...], ...]
"""Holds where all the branches of any one clause do."""

Condition = Branch | Clauses


def clauses(condition: Condition | None) -> Clauses:
    return ((condition,),) if isinstance(condition, Branch) else condition or ()


def branches(condition: Condition | None) -> list[Branch]:
    return [branch for clause in clauses(condition) for branch in clause]


def gates(condition: Condition | None) -> list[str]:
    """The ids of the questions that a condition reads, each once."""
    return list(dict.fromkeys(branch.question for branch in branches(condition)))


def holds(condition: Condition, test: Callable[[Branch], Any]) -> Any:
    """Combine what `test` says of each branch: a bool, or an array with one for each person.

    >>> a, b = Branch("a", ("yes",)), Branch("b", ("yes",))
    >>> holds(((a, b),), a.__eq__), holds(((a,), (b,)), a.__eq__)
    (False, True)
    """
    each = (reduce(operator.and_, map(test, clause)) for clause in clauses(condition))
    return reduce(operator.or_, each)
