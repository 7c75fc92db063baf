"""One question's counts in each group, and what they say before any estimate is made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from client.errors import prefixed
from estimator.data.answers import Answers
from estimator.data.factor import Factor, Indices
from estimator.data.keys import AnswerRef
from estimator.data.sample import Sample
from estimator.data.suppression import Breakdown, Suppressed
from estimator.inference.binomials import Binomials
from estimator.inference.share import Floats, outside_the_coins, surprising


@dataclass(frozen=True)
class Grouped:
    answers: Answers
    sample: Sample
    groups: Factor
    suppressed: Mapping[str | None, Suppressed] = field(default_factory=dict)

    @classmethod
    def of(cls, breakdown: Breakdown, answers: Answers) -> Self:
        """From the merged table, in which a suppressed label has no records."""
        groups, suppressed, _ = breakdown.shown(answers)
        return cls(answers, breakdown.responses.having(answers), groups, suppressed)

    @cached_property
    def n(self) -> Floats:
        """The responses of each group."""
        return self.sample.counter(self.groups).n

    @cached_property
    def counts(self) -> Floats:
        """The responses that mark each cell, with a row for each group."""
        return self.sample.counter(self.groups).counts(self.answers.marks)

    @cached_property
    def rows(self) -> list[Indices]:
        """The records of each group."""
        return self.groups.split(self.sample.usable)

    @cached_property
    def members(self) -> tuple[Indices, Indices]:
        """The records that the plan can use and that are in a group, and their groups."""
        self.sample.settle()
        return self.groups.members(self.sample.rows)

    @cached_property
    def weight_shares(self) -> Floats:
        """Each member's share of its group's weight."""
        rows, groups = self.members
        totals = self.sample.weighting.totals(rows)
        return np.asarray(totals / np.bincount(groups, totals)[groups])

    def binomials(self, group: int, cell: int) -> Binomials:
        """One cell's counts, apart for each design."""
        if not (self.answers.varies and self.n[group]):
            rates = (1, 0) if self.answers.varies else self.answers.rates(np.arange(0), cell)
            return Binomials(*map(np.ravel, (self.counts[group, cell], self.n[group], *rates)))
        rows = self.rows[group]
        marks, rates = self.answers.marks[rows, cell], self.answers.rates(rows, cell)
        return Binomials.of(marks, *rates, self.sample.times(rows))

    def warnings(self, tests: int) -> Iterator[str]:
        """Counts that no true share explains, allowing for `tests` such checks."""
        answers, n = self.answers, self.n[:, None]
        far = np.broadcast_to(n > 1, self.counts.shape)
        if not answers.varies:
            far = surprising(self.counts, n, answers.a, answers.b, tests)
        for group, cell in np.argwhere(far):
            each = self.binomials(group, cell)
            for count, size, a, b in zip(each.yes, each.n, each.a, each.b, strict=True):
                if warning := outside_the_coins(int(count), int(size), a, b, tests * each.n.size):
                    yield self._placed(group, cell, warning)
                    break

    def _placed(self, group: int, cell: int, warning: str) -> str:
        name, cells, label = self.answers.name, self.answers.cells, self.groups.labels[group]
        option = None if cells == ("yes",) else cells[cell]
        answer = AnswerRef(name, option) if name else option
        if label is None:
            return prefixed("For {answer}: ", warning, answer=answer) if answer else warning
        prefix = "For {answer} in {label}: " if answer else "In {label}: "
        return prefixed(prefix, warning, answer=answer, label=label)
