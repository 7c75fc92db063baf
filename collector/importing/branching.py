"""Who is asked each imported question: its rule, cut down to what twocoin allows, as `show_if`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import reduce
from itertools import groupby, product
from typing import Any

from client import limits
from client.question import SKIP
from collector.importing.form import Condition
from collector.importing.rules import TICKED, Gate, Rule, Rules, Term, TooComplex, Variable


def kept_rule(rules: Rules, condition: Condition, protected: Collection[str]) -> tuple[Rule, bool]:
    """The narrowest rule that twocoin allows and that covers the condition; and if it is exact."""
    rule, exact = rules.resolve(condition)
    with suppress(TooComplex, RecursionError):
        allowed = rule
        while (fewer := _fewer_tests(rules, allowed, protected)) != allowed:
            allowed = rules.simplest(fewer)
        if sum(map(len, show_if(rules, allowed))) <= limits.BRANCHES:
            same = exact and allowed == rule
            return allowed, same or not rules.both(allowed, rules.resolve(condition, False)[0])
    return [{}], False


def _fewer_tests(rules: Rules, rule: Rule, protected: Collection[str]) -> Rule:
    """A protected gate stands alone: the last that every term tests. Failing that, none stays."""
    kept = [_allowed(rules, term, protected) for term in rule]
    tested = [key for term in kept for key in term]
    shared = [key for key in tested if key[0] in protected and tested.count(key) == len(rule)]
    if last := max(shared, key=lambda key: rules.gates[key[0]].place, default=None):
        return [{last: term[last]} for term in rule]
    fewer: Rule = []
    for term, allowed in zip(rule, kept, strict=True):
        direct = {key: term[key] for key in allowed if key[0] not in protected}
        # A test that goes still tells that its gate was shown.
        implied = (rules.gates[id].shown for id, box in term if (id, box) not in direct)
        fewer += reduce(rules.both, implied, [direct])
    return fewer


def _allowed(rules: Rules, term: Term, protected: Collection[str]) -> list[Variable]:
    """A term can test one ticked box of a checklist, and no protected number or refusal."""
    kept: dict[str, Variable] = {}
    for (id, box), answers in term.items():
        secret = id in protected and (rules.gates[id].entry.kind == "number" or answers == {SKIP})
        if answers == TICKED if box else not secret:
            kept.setdefault(id, (id, box))
    return list(kept.values())


def show_if(rules: Rules, rule: Rule) -> list[dict[str, Any]]:
    """The rule's alternatives. Those that differ only in one checklist's box become one."""
    found: list[dict[str, list[str]]] = []
    for term in rule:
        own = {id: [box] if box else [*answers] for (id, box), answers in term.items()}
        for other in found:
            differing = [id for id in own if {*own[id]} != {*other.get(id, ())}]
            if own.keys() == other.keys() and len(differing) == 1:
                other[differing[0]] += own[differing[0]]
                break
        else:
            found.append(own)
    written = []
    for term_ in found:
        ids = sorted(term_, key=lambda id: rules.gates[id].place)
        tests = product(*(_tests(rules.gates[id], term_[id]) for id in ids))
        written += [dict(zip(ids, each, strict=True)) for each in tests]
    return written


def _tests(gate: Gate, answers: Collection[str]) -> Iterator[Any]:
    """One test of this gate, or for a number one for each range."""
    if gate.entry.kind != "number":
        listed = [each for each in gate.answers if each in answers]
        yield listed if len(listed) > 1 else listed[0]
        return
    values = gate.entry.values
    for passes, run in groupby(values, lambda value: f"{value:.15g}" in answers):
        low, high = (ends := list(run))[0], ends[-1]
        bounds = {"min": low} if low > values[0] or high == values[-1] else {}
        bounds |= {"max": high} if high < values[-1] else {}
        if passes:
            yield {key: plain_number(value) for key, value in bounds.items()}
    if SKIP in answers:
        yield SKIP


def plain_number(value: float) -> float:
    return int(value) if value % 1 == 0 else value
