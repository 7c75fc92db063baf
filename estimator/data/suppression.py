"""Primary and complementary cell suppression: one rule for one table, before the analysis.

The responses of suppressed labels go into one merged cell, which is never shown. An analysis sees
that cell and not the labels in it, so no figure or remark can tell those labels apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from client.chance import Marks
from estimator.data.answers import Answers
from estimator.data.factor import EVERYONE, Factor, Indices, crossed
from estimator.data.keys import TOO_FEW, columns_in
from estimator.data.responses import Responses
from estimator.data.sample import Column, named_columns
from estimator.inference.share import Floats

REVEALING = "would reveal a smaller group"


def merge_small(sizes: Floats, least: int, merged: Marks) -> Marks:
    """Which labels are in the merged cell, given those that are `merged` already.

    Labels with some responses but fewer than `least` join it. The whole sample less the shown
    labels gives that cell, so if it is still too small the next smallest label joins too.

    >>> merge_small(np.array([500, 400, 2, 0]), 5, np.zeros(4, bool)).tolist()
    [False, True, True, False]
    """
    merged = merged | ((sizes > 0) & (sizes < least))
    others = np.flatnonzero(~merged & (sizes > 0))
    if 0 < sizes[merged].sum() < least and others.size:
        merged[others[sizes[others].argmin()]] = True
    return merged


class Suppressed(NamedTuple):
    """All that a suppressed label's rows show. They have no `size` where that is an answer."""

    reason: str
    size: int | None


Suppressions = Mapping[str | None, Suppressed]


def suppressed_labels(
    labels: Sequence[str | None],
    sizes: Floats,
    least: int,
    inherited: Suppressions | None = None,
) -> dict[str | None, Suppressed]:
    """In a table of everyone; or of those who passed a gate, whose own table is `inherited`."""
    before = inherited or {}
    merged = merge_small(sizes, least, np.array([label in before for label in labels], np.bool_))
    found = {}
    for place in np.flatnonzero(merged).tolist():
        label, size = labels[place], int(sizes[place])
        reason = before[label].reason if label in before else TOO_FEW if size < least else REVEALING
        found[label] = Suppressed(reason, size if inherited is None else None)
    return found


class Table(NamedTuple):
    """Where one question's records lie: in the `groups` that are shown, or in the `merged` cell.

    Those who were not asked the question are in neither.
    """

    groups: Factor
    suppressed: Suppressions
    merged: Marks | None = None

    @property
    def cells(self) -> Factor:
        """The groups, and the merged cell as a further one."""
        labels, codes = self.groups
        if self.merged is None:
            return self.groups
        return Factor([*labels, None], np.where(self.merged, len(labels), np.asarray(codes)))


@dataclass(frozen=True)
class Breakdown:
    """Responses split into `groups`, by these `columns`. It gives each question its merged table.

    Labels that are `chosen` are the only ones to get rows. The rule still applies to them all.
    """

    responses: Responses
    groups: Factor = EVERYONE
    columns: Sequence[str] = ()
    chosen: Sequence[str] | None = None
    _tables: dict[str | None, Table] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, responses: Responses, by: Column | None) -> Self:
        return cls(responses, responses.sample.groups(by), columns_in(by))

    @property
    def answers(self) -> Sequence[Answers]:
        """Those that get rows: a direct question needs none in the breakdown by itself."""
        every = self.responses.answers
        return [each for each in every if not (each.direct and each.name in self.columns)] or every

    def only(self, labels: Sequence[str]) -> Self:
        return replace(self, chosen=labels)

    def table(self, answers: Answers | None = None) -> Table:
        """The table of these answers, or else that of the questions which everyone is asked."""
        while answers and answers.behind_coins:
            answers = answers.gate
        own = answers if answers and (answers.gate or answers.direct) else None
        key = own.name if own else None
        if key not in self._tables:
            self._tables[key] = self._of_question(own) if own else self._of_everyone()
        return self._tables[key]

    def shown(self, answers: Answers | None = None) -> Table:
        """The same, with the chosen labels alone."""
        table = self.table(answers)
        if self.chosen is None:
            return table
        suppressed = {label: why for label, why in table.suppressed.items() if label in self.chosen}
        return Table(table.groups.only(self.chosen), suppressed)

    def _of_everyone(self) -> Table:
        labels, least = self.groups.labels, self.responses.min_group
        if least <= 1:
            return Table(self.groups, {})
        if self._sizes_are_suppressed():
            return self._merging(self._codes, dict.fromkeys(labels, Suppressed(TOO_FEW, None)))
        suppressed = suppressed_labels(labels, self._sizes(self._codes), least)
        return self._merging(self._codes, suppressed) if suppressed else Table(self.groups, {})

    def _of_question(self, answers: Answers) -> Table:
        """Its gate's table, with the rule applied again among those whom its figures rest on."""
        table, question = self.table(answers.gate), answers.question
        found = self._among(answers.shown, table.suppressed) if answers.gate else table.suppressed
        if self.responses.for_viewers and question and question.direct:
            if answers.name in self.exposed:
                found = {**dict.fromkeys(self.groups.labels, Suppressed(REVEALING, None)), **found}
            elif question.type == "number" and question.optional:  # No share shows its answers.
                found = {**self._among(answers.among(question.choices), found), **found}
        if found is table.suppressed:
            return table
        return self._merging(np.where(answers.shown, self._codes, -1), found)

    def _among(self, records: Marks, inherited: Suppressions) -> Suppressions:
        sizes = self._sizes(np.where(records, self._codes, -1))
        return suppressed_labels(self.groups.labels, sizes, self.responses.min_group, inherited)

    @cached_property
    def exposed(self) -> list[str | None]:
        """The direct questions whose figures would tell what a few people said to another.

        Such figures cross a question with the breakdown and, through the weights, with the plan's
        columns. If one of those is a direct question, no cell of the rest may be small: the share
        of directors among those who complained tells whether the one director did.
        """
        sample, survey = self.responses.sample, self.responses.survey
        columns = dict.fromkeys(self.columns, self.table().cells.codes)
        columns |= {name: sample.factor(name).codes for name in named_columns(sample.sampling)}
        told = [name for name in columns if survey and name not in survey.groups]
        return [
            answers.name
            for answers in self.responses.answers
            if any(
                self.sets_apart(answers.shown, own, *(columns[k] for k in columns.keys() - {other}))
                for other in told
                for name, own in self._partitions(answers).items()
                if name not in (other, *self.columns)
            )
        ]

    def _partitions(self, answers: Answers) -> dict[str, Indices]:
        """How a direct question's figures, and its follow-ups' sizes, divide the records."""
        if not (answers.direct and answers.question):
            return {}
        factors = self.responses.sample.factors
        found = {name: np.asarray(factors[name].codes) for name in answers.question.columns}
        follow_ups = (each for each in self.responses.answers if each.gate is answers)
        boxes = {place for each in follow_ups if each.opening[1:] for place in each.opening}
        if boxes and not answers.exclusive:
            found[""] = crossed(*answers.marks[:, list(boxes)].T.astype(np.intp))[0]
        return found

    def sets_apart(self, records: Marks, *codes: Indices | None) -> bool:
        """Whether some of these records, but too few, share a combination of these codes."""
        rows = np.flatnonzero(records & self.responses.sample.usable)
        cells, _ = crossed(*(each[rows] for each in codes if each is not None))
        sizes = np.bincount(cells, self.responses.sample.times(rows))
        return bool(np.any(sizes < self.responses.min_group))

    def _sizes_are_suppressed(self) -> bool:
        """The sizes of a direct question's labels are its figures for the whole sample."""
        whole = Breakdown(replace(self.responses, for_viewers=False))
        return any(
            whole.table(each).suppressed
            for each in self.responses.answers
            if each.question and each.direct and set(self.columns) & set(each.question.columns)
        )

    @cached_property
    def _codes(self) -> Indices:
        codes = self.groups.codes
        return np.zeros(self.responses.sample.size, np.intp) if codes is None else codes

    def _sizes(self, codes: Indices) -> Floats:
        sample = self.responses.sample
        rows = np.flatnonzero(sample.usable & (codes >= 0))
        sizes = np.bincount(codes[rows], sample.times(rows), len(self.groups.labels))
        return np.asarray(sizes, np.float64)

    def _merging(self, codes: Indices, suppressed: Suppressions) -> Table:
        labels = self.groups.labels
        merged = np.array([*(label in suppressed for label in labels), False])[codes]
        return Table(Factor(labels, np.where(merged, -1, codes)), suppressed, merged)
