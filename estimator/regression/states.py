"""The states that several true answers can be in, and the chance of a response in each."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from client.chance import Marks
from client.errors import Refusal
from client.mechanisms.protocol import NO_SIGNAL
from client.question import NOT_ASKED
from estimator.analysis.joint import Observed, likelihoods, observed_options, observed_yes_no
from estimator.data.answers import Answers
from estimator.data.factor import Indices
from estimator.data.keys import AnswerRef
from estimator.data.responses import Responses
from estimator.inference.share import Floats

MOST_FACTS = 8
_YES = frozenset([0])


@dataclass(frozen=True)
class Source:
    """One answer as its mechanism sees it: a die's several cells, or one `cell`'s yes and no."""

    name: str | None
    cell: int | None

    def faces(self, answers: Answers) -> frozenset[int]:
        return frozenset(range(len(answers.cells) if self.cell is None else 2))


class Fact(NamedTuple):
    """That the true answer of a source is one of these faces."""

    source: Source
    faces: frozenset[int]


def facts_of(answers: Answers, options: Iterable[str]) -> list[Fact]:
    """Those of which any one means that an answer is among these options, or has these boxes."""
    cells = [answers.cells.index(option) for option in options]
    if answers.exclusive and answers.channel:
        return [Fact(Source(answers.name, None), frozenset(cells))]
    return [Fact(Source(answers.name, cell), _YES) for cell in cells]


def named(responses: Responses, names: Iterable[str]) -> list[tuple[Answers, Fact]]:
    """The same for yes/no answers, boxes, options and whole checklists, as a formula names them."""
    found: dict[str | None, tuple[Answers, list[str]]] = {}
    for name in names:
        question, option = AnswerRef.parse(name)
        answers = responses.find(name)
        if not answers or answers.exclusive:
            answers = responses.yes_no(name)  # It refuses, and names the cause.
        if option and (whole := responses.find(question)) and option in whole.cells:
            answers, cells = whole, [option]
        else:
            cells = list(answers.cells)
        found.setdefault(answers.name, (answers, []))[1].extend(cells)
    return [(a, fact) for a, own in found.values() for fact in facts_of(a, dict.fromkeys(own))]


def can_join(facts: Iterable[tuple[Answers, Fact]]) -> bool:
    """Not if two sources are options of one question, as when each came from its own column."""
    sources = {fact.source: answers for answers, fact in facts}.values()
    dice = [
        a.question.id if a.question else a.name
        for a in sources
        if a.exclusive or (a.channel and a.channel.exclusive)
    ]
    return len(set(dice)) == len(dice)


@dataclass(frozen=True)
class States:
    """`truths` has a row for each state, and a column for each of the `facts`.

    `asked`, `outcome` and each of the `predictors` say in which states they hold.
    """

    answers: Mapping[str | None, Answers]
    facts: Sequence[Fact]
    truths: Marks
    asked: Marks
    outcome: Marks
    predictors: Mapping[str, Marks]

    @classmethod
    def of(
        cls,
        outcome: Sequence[tuple[Answers, Fact]],
        predictors: Mapping[str, tuple[Answers, Fact]],
    ) -> Self:
        """The outcome is any of its facts, among those who passed the gates that they share."""
        conditions = gate_conditions(outcome)
        unasked = [
            (a, facts_of(a, [NOT_ASKED])[0]) for a, _ in outcome if conditions and a.exclusive
        ]
        used = [*outcome, *predictors.values(), *unasked, *((a, f) for a, f, _ in conditions)]
        answers, facts = {a.name: a for a, _ in used}, list(dict.fromkeys(f for _, f in used))
        if not can_join(used):
            raise Refusal("To relate options of one question, give the whole question's responses.")
        if len(facts) > MOST_FACTS:
            raise Refusal("The model joins too many protected answers. Drop a protected term.")
        truths = np.array(list(itertools.product([False, True], repeat=len(facts))))
        holds = dict(zip(facts, truths.T, strict=True))
        asked, yes = np.ones(len(truths), np.bool_), np.zeros(len(truths), np.bool_)
        for _, fact, wanted in conditions:
            asked &= holds[fact] == wanted
        for _, fact in outcome:
            yes |= holds[fact]
        possible = np.array([all(_faces(answers, facts, row).values()) for row in truths])
        possible &= asked | ~yes
        for _, fact in unasked:
            possible &= holds[fact] != asked
        if yes[possible & asked].all():
            raise Refusal("The outcome names every option, so it is true for everyone.")
        given = {name: holds[fact][possible] for name, (_, fact) in predictors.items()}
        states = cls(answers, facts, truths[possible], asked[possible], yes[possible], given)
        for name, (_, fact) in predictors.items():
            states._check_predictor(name, fact, [f.source for _, f in outcome])
        return states

    def channel(self, rows: Indices) -> Floats:
        """For each state, the chance of each record's marks, up to a factor of the record's own."""
        by_state = [_faces(self.answers, self.facts, truths) for truths in self.truths]
        observed, classes = [], []
        for source in by_state[0]:
            answers, faces = self.answers[source.name], [each[source] for each in by_state]
            kinds = [_YES] if source.cell is not None else list(dict.fromkeys(faces))
            observed.append(_observed(answers, source, kinds, rows))
            classes.append([1 + kinds.index(each) if each in kinds else 0 for each in faces])
        return likelihoods(observed, [each.codes for each in observed], np.transpose(classes)).T

    def _check_predictor(self, name: str, fact: Fact, outcome: Sequence[Source]) -> None:
        among_asked, own = self.predictors[name][self.asked], self.answers[fact.source.name]
        if fact.source in outcome or among_asked.all() or not among_asked.any():
            raise Refusal(f"{name!r} cannot explain the outcome: one of them determines the other.")
        if any(abs(own.pair_signal(self.answers[each.name])) < NO_SIGNAL for each in outcome):
            raise Refusal(f"The linked coins erase how {name!r} and the outcome go together.")


def _observed(
    answers: Answers, source: Source, kinds: Sequence[frozenset[int]], rows: Indices
) -> Observed:
    """What these records sent of one source. Its classes are the other faces, then the `kinds`."""
    if not (answers.channel and answers.channel.exclusive):
        cell = source.cell or 0
        return observed_yes_no(answers, answers.marks[rows, cell], *answers.rates(rows, cell))
    counts = [answers.marks[rows[:, None], sorted(kind)].sum(axis=1) for kind in kinds]
    return observed_options(answers, answers.channel, counts, list(map(len, kinds)))


def gate_conditions(outcome: Sequence[tuple[Answers, Fact]]) -> list[tuple[Answers, Fact, bool]]:
    """The facts that must be true, or false, for someone to be asked all the outcome's answers."""
    first = outcome[0][0]
    shared = len({each.question and each.question.show_if for each, _ in outcome}) == 1
    if not (shared and first.behind_coins):
        return []
    for answers, fact in outcome:
        if answers.exclusive and answers.cells.index(NOT_ASKED) in fact.faces:
            return []
    conditions, answers = list[tuple[Answers, Fact, bool]](), first
    while answers.behind_coins:
        assert answers.gate
        gate, opening = answers.gate, answers.opening
        if gate.cells != ("yes",) or opening == [0]:
            return [*conditions, (gate, facts_of(gate, [gate.cells[i] for i in opening])[0], True)]
        # A hidden yes/no gate is sent as no, so a no shows nothing unless the gate was asked too.
        conditions += [(gate, facts_of(gate, ["yes"])[0], False)] * (0 not in opening)
        answers = gate
    return conditions


def _faces(
    answers: Mapping[str | None, Answers], facts: Sequence[Fact], truths: Marks
) -> dict[Source, frozenset[int]]:
    """The faces that each source can show where the facts have these truths."""
    left = {source: source.faces(answers[source.name]) for source, _ in facts}
    for (source, faces), true in zip(facts, truths, strict=True):
        left[source] = left[source] & faces if true else left[source] - faces
    return left
