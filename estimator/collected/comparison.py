"""Differences between two groups of a survey, and between the arms of an experiment.

Rows gain `p`, and a `kind`: "estimate" or "difference".
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from client.errors import Refusal, nearest
from client.question import Question
from client.survey import Survey
from estimator.analysis.difference import compare_counts, wald
from estimator.collected.cells import rates
from estimator.collected.confidence import Confidence
from estimator.collected.results import Results, Row, is_mean, names
from estimator.collected.summary import Pooled, pool, pooled_results
from estimator.design import Design
from estimator.result import figures
from estimator.tally import Tally

_FIGURES = ("estimate", "se", "low", "high", "unbiased", "p")
_DIFFERENCE_NOTE = "A difference comes from that option's own counts; its interval is approximate."
_P_NOTE = " Its p tests that the two are equal, with no allowance for the number of rows."


class _Side(NamedTuple):
    """One group or arm: `pooled` has its label alone."""

    survey: Survey
    pooled: Pooled

    @property
    def n(self) -> int:
        return int(self.pooled.n[0])

    def marked(self, id: str, option: str) -> int:
        cell = self.survey.question(id).cells.index(option)
        return int(self.pooled.counts[0, self.survey.columns[id]][cell])


def group_difference(
    survey: Survey,
    tallies: Sequence[Tally],
    by: str,
    pair: Sequence[str],
    *,
    level: float = 0.95,
    anytime: bool = False,
) -> Results:
    """Two labels of the group `by`, and the first minus the second."""
    labels, n, counts = pool(survey, tallies, by)
    places = _places(pair, [str(label) for label in labels], f"{by!r} has no label")
    sides = [_Side(survey, Pooled([labels[i]], n[[i]], counts[[i]])) for i in places]
    return _compared(sides, [(0, 1)], Confidence(level, anytime))


def experiment_results(
    arms: Sequence[tuple[Survey, Sequence[Tally]]],
    pair: Sequence[str] | None = None,
    *,
    level: float = 0.95,
    anytime: bool = False,
) -> Results:
    """Each arm, and each later arm minus the first; or only the two that `pair` names.

    Questions and options are matched by id.
    """
    sides = [_Side(s, pool(s, tallies)._replace(labels=[s.id])) for s, tallies in arms]
    pairs = [(later, 0) for later in range(1, len(sides))]
    if pair is not None:
        places = _places(pair, [side.survey.id for side in sides], "The experiment has no arm")
        sides, pairs = [sides[place] for place in places], [(0, 1)]
    return _compared(sides, pairs, Confidence(level, anytime))


def _places(pair: Sequence[str], labels: list[str], missing: str) -> list[int]:
    if len(pair) != 2 or pair[0] == pair[1]:
        raise Refusal("A difference needs two different labels.")
    for label in pair:
        if label not in labels:
            raise Refusal(f"{missing} {label[:70]!r}. {nearest(label, labels)}")
    return [labels.index(label) for label in pair]


def _compared(sides: list[_Side], pairs: list[tuple[int, int]], confidence: Confidence) -> Results:
    results, own = Results(), [pooled_results(*side, confidence) for side in sides]
    for each in own:
        results.add(each)
    results.rows = [row | {"p": None, "kind": "estimate"} for row in results.rows]
    for i, j in pairs:
        results.add(_between((sides[i], sides[j]), own[i].rows, own[j].rows, confidence))
    results.gather()
    return results


def _between(
    sides: tuple[_Side, _Side], first: list[Row], second: list[Row], confidence: Confidence
) -> Results:
    ours, theirs = ({q.id: q for q in side.survey.questions} for side in sides)
    alike = {id for id in ours if id in theirs and _alike(ours[id], theirs[id])}
    others = {(row["question"], row["option"]): row for row in second}
    level, results = float(confidence.level_at(sides[0].n + sides[1].n)), Results()
    for row in first:
        id = row["question"]
        if id in alike and (other := others.get((id, row["option"]))):
            results.rows += _contrasts(sides, ours[id], (row, other), level)
    for row in results.rows:
        row["interval"] = confidence.approximate
        row["p"] = None if confidence.anytime else row["p"]
    if results.rows:
        results.notes.append(_DIFFERENCE_NOTE + ("" if confidence.anytime else _P_NOTE))
    if unmatched := names(id for id in ours | theirs if id not in alike):
        arms = names(side.survey.id for side in sides)
        results.notes.append(
            f"Arms {arms} are not compared on {unmatched}: one does not ask it, or asks it as "
            "another type or over another range."
        )
    return results


def _alike(one: Question, other: Question) -> bool:
    if one.type != other.type:
        return False
    if one.type == "number":  # Its grid follows from its coins, so only the ends must agree.
        return (one.values[0], one.values[-1]) == (other.values[0], other.values[-1])
    return one.type != "scale" or one.values == other.values


def _contrasts(
    sides: tuple[_Side, _Side], question: Question, rows: tuple[Row, Row], level: float
) -> Iterator[Row]:
    """The row of a difference."""
    (first, second), n = rows, [side.n for side in sides]
    label = f"{first['group']} minus {second['group']}"
    blank = first | {"group": label, "n": sum(n), "kind": "difference"} | dict.fromkeys(_FIGURES)
    if first["estimate"] is None or second["estimate"] is None:
        yield blank
    elif is_mean(question, first):
        yield blank | _mean_difference(question, first, second, level)
    else:
        counts = [side.marked(question.id, first["option"]) for side in sides]
        a, b = zip(*(rates(side.survey.part(question.id).mechanism) for side in sides), strict=True)
        design = Design(yes_given_yes=a, yes_given_no=b)
        found = compare_counts(counts, n, design, level=level).rows()[-1]
        yield blank | {key: found[key] for key in _FIGURES}


def _mean_difference(question: Question, first: Row, second: Row, level: float) -> Row:
    """A t interval, with the degrees of freedom of the smaller side."""
    estimate, unbiased = (first[key] - second[key] for key in ("estimate", "unbiased"))
    se, span = math.hypot(first["se"], second["se"]), max(question.values) - min(question.values)
    low, high, p = wald(unbiased, se, level, min(first["n"], second["n"]) - 1)
    low, high = max(min(low, estimate), -span), min(max(high, estimate), span)
    return figures(estimate=estimate, se=se, low=low, high=high, unbiased=unbiased, p=p)
