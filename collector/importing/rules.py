"""Turning any condition into what `show_if` can say: any of several lists of tests of gates.

A `Rule` holds if one of its terms does. A term holds if each of its gates was shown, and got one of
the listed answers. So a test that also passes where its gate was hidden, such as "not yes", needs
further terms for the ways in which that gate is hidden.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, combinations, product

from collector.importing.form import All, Answered, Condition, Entry

Variable = tuple[str, str]
"""A gate's id, and one of its boxes or else ""."""
Term = dict[Variable, frozenset[str]]
Rule = list[Term]

TICKED, UNTICKED = frozenset(["yes"]), frozenset(["no"])

_MOST_TERMS = 200
_MOST_STEPS = 500_000
_RESERVED_STEPS = 5_000
"""Those that each question can still take, whatever the conditions before it have taken."""


class TooComplex(Exception):
    """Working the rule out would take too long."""


@dataclass
class Gate:
    """An imported question. `answers` has, for each of twocoin's, those of the source."""

    entry: Entry
    answers: dict[str, list[str]]
    shown: Rule
    place: int
    hidden: Rule | None = None


@dataclass
class Rules:
    """The questions so far, by their id and by the key that conditions use."""

    gates: dict[str, Gate] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    _resolved: dict[tuple[Condition, bool], tuple[Rule, bool]] = field(default_factory=dict)
    _possible: dict[frozenset[object], bool] = field(default_factory=dict)
    _steps: int = 0

    def add(self, entry: Entry, answers: dict[str, list[str]], shown: Rule) -> None:
        self.ids[entry.keys[0]] = entry.id
        self.gates[entry.id] = Gate(entry, answers, shown, len(self.gates))
        self._steps = min(self._steps, _MOST_STEPS - _RESERVED_STEPS)

    def resolve(self, condition: Condition, holds: bool = True) -> tuple[Rule, bool]:
        """A rule that covers everyone for whom it `holds` or not, and whether nobody else."""
        if isinstance(condition, bool):
            return [{}] if condition == holds else [], True
        if (condition, holds) not in self._resolved:
            self._resolved[condition, holds] = [{}], False
            with suppress(TooComplex, RecursionError):
                if isinstance(condition, All) and self.ids.keys() & condition.names:
                    self._resolved[condition, holds] = self._all(condition, holds)
                elif isinstance(condition, Answered) and condition.name in self.ids:
                    self._resolved[condition, holds] = self._answered(condition, holds)
        return self._resolved[condition, holds]

    def _all(self, condition: All, holds: bool) -> tuple[Rule, bool]:
        every = holds != condition.negated
        rules, exact = zip(*(self.resolve(part, every) for part in condition.parts), strict=True)
        joined = reduce(self.both, rules) if every else [term for rule in rules for term in rule]
        return self.simplest(joined), all(exact)

    def _answered(self, condition: Answered, holds: bool) -> tuple[Rule, bool]:
        id, test = self.ids[condition.name], condition.test
        gate, blank = self.gates[id], test("")
        hidden = self._hidden(id) if blank == holds else []
        if gate.entry.kind != "checklist":
            found = {answer: set(map(test, given)) for answer, given in gate.answers.items()}
            passing = frozenset(answer for answer in found if holds in found[answer])
            shown = [{(id, ""): passing}] if passing else []
            return self.simplest(shown + hidden), all(len(each) == 1 for each in found.values())
        keys = {box: given[0] for box, given in gate.answers.items()}
        boxes = [box for box, key in keys.items() if test(key) != blank]
        # It is a test of these boxes alone if ticking more and more of them all bears that out.
        free = [option.key for option in gate.entry.options if not option.exclusive]
        for ticked in accumulate([key] for key in free):
            if (test(" ".join(ticked)) != blank) != any(keys[box] in ticked for box in boxes):
                return [{}], False
        if blank != holds:
            return [{(id, box): TICKED} for box in boxes], True
        if gate.entry.required and not {keys[box] for box in boxes} & {*free}:
            others: Rule = [{(id, box): TICKED} for box in keys if box not in boxes]
            return others + hidden, True
        return [{(id, box): UNTICKED for box in boxes}, *hidden], True

    def _hidden(self, id: str) -> Rule:
        gate = self.gates[id]
        if gate.hidden is None:
            gate.hidden = self._opposite(gate.shown)
        return gate.hidden

    def _opposite(self, rule: Rule) -> Rule:
        found: Rule = [{}]
        for term in rule:
            failing = [{key: self._domain(key) - answers} for key, answers in term.items()]
            hidden = [each for id in dict(term.keys()) for each in self._hidden(id)]
            found = self.both(found, self._merged([*failing, *hidden]))
        return found

    def _domain(self, variable: Variable) -> frozenset[str]:
        id, box = variable
        return TICKED | UNTICKED if box else frozenset(self.gates[id].answers)

    def both(self, one: Rule, other: Rule) -> Rule:
        return self._merged([_joined(*pair) for pair in product(one, other)])

    def _can_hold(self, term: Term) -> bool:
        """The last gate was shown, so its own rule holds too; and so on, back to the first."""
        if (key := frozenset(term.items())) not in self._possible:
            self._spend(len(term))
            found = all(term.values())
            if found and term:
                last = max(dict(term.keys()), key=lambda id: self.gates[id].place)
                rest = {variable: term[variable] for variable in term if variable[0] != last}
                found = any(self._can_hold(_joined(rest, each)) for each in self.gates[last].shown)
            self._possible[key] = found
        return self._possible[key]

    def _merged(self, terms: Rule) -> Rule:
        """Without terms that cannot hold or that add nothing, and with near twins made one."""
        if len(terms) > _MOST_TERMS * 20:
            raise TooComplex
        kept: Rule = []
        waiting = [term for term in reversed(terms) if self._can_hold(term)]
        while waiting:
            term = waiting.pop()
            self._spend(len(kept))
            if any(_within(term, other) for other in kept):
                continue
            kept = [other for other in kept if not _within(other, term)]
            if twin := next((other for other in kept if _are_twins(term, other)), None):
                kept.remove(twin)
                waiting.append({key: twin[key] | term[key] for key in twin})
            elif full := next((key for key in term if term[key] == self._domain(key)), None):
                rest = {key: term[key] for key in term if key != full}
                waiting += self.both([rest], self.gates[full[0]].shown)
            else:
                kept.append(term)
        if len(kept) > _MOST_TERMS:
            raise TooComplex
        return kept

    def covers(self, rule: Rule, other: Rule) -> bool:
        """Whether `rule` is sure to hold wherever the `other` does."""
        with suppress(TooComplex, RecursionError):
            return not self.both(other, self._opposite(rule))
        return False

    def simplest(self, rule: Rule) -> Rule:
        """The same rule, without the tests that others imply. The nearest gates are kept."""
        rule = self._merged(rule)
        if rule in ([], [{}]):
            return rule
        with suppress(TooComplex):
            opposite = self._opposite(rule)
            rule = self._merged([self._shortest(term, opposite) for term in rule])
        for one, other in combinations(rule.copy(), 2) if len(rule) < 20 else ():
            for wide, narrow in (one, other), (other, one):
                if wide in rule and narrow in rule and self.covers([wide], [narrow]):
                    rule.remove(narrow)
        return rule

    def _shortest(self, term: Term, opposite: Rule) -> Term:
        for variable in sorted(term, key=lambda each: self.gates[each[0]].place):
            rest = {key: term[key] for key in term if key != variable}
            if not any(self._can_hold(_joined(rest, each)) for each in opposite):
                term = rest
        return term

    def _spend(self, steps: int) -> None:
        self._steps += 1 + steps
        if self._steps > _MOST_STEPS:
            raise TooComplex


def _joined(one: Term, other: Term) -> Term:
    return one | {key: answers & one.get(key, answers) for key, answers in other.items()}


def _within(narrow: Term, wide: Term) -> bool:
    return all(key in narrow and narrow[key] <= answers for key, answers in wide.items())


def _are_twins(one: Term, other: Term) -> bool:
    return one.keys() == other.keys() and sum(one[key] != other[key] for key in one) == 1
