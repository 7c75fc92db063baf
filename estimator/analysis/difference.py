"""Differences between two groups or waves, and between the arms of an experiment.

Rows gain `p`, and a `kind`: "estimate" or "difference".
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from client.errors import Refusal, names, nearest
from client.question import Question
from estimator.analysis.shares import MEAN, Estimates, estimates, summary
from estimator.data.factor import Factor, label_text
from estimator.data.responses import Responses
from estimator.inference.confidence import Confidence
from estimator.inference.tests import likelihood_ratio, wald, welch
from estimator.output.result import Result, Row, figures

_DIFFERENCE_NOTE = "A difference comes from that option's own counts; its interval is approximate."
_P_NOTE = " Its p tests that the two are equal, with no allowance for the number of rows."


class _Side(NamedTuple):
    """One question in one group or arm."""

    found: Estimates
    group: int

    def figure(self, option: str, name: str) -> Any:
        return getattr(self.found.options[option][1], name)[self.group]


def group_difference(responses: Responses, groups: Factor, confidence: Confidence) -> Result:
    """Two groups, and the first minus the second."""
    found = estimates(responses, groups, confidence)
    pairs = [(_Side(each, 0), _Side(each, 1)) for each in found]
    return _compared(summary(found, confidence), pairs, confidence)


def arm_differences(
    arms: Mapping[str, Responses], pair: Sequence[str] | None, confidence: Confidence
) -> Result:
    """Each arm, and each later arm minus the first; or only the two that `pair` names.

    Questions and options are matched by id.
    """
    labels = two_labels(pair, list(arms), "arm") if pair else list(arms)
    result, found = Result(level=confidence.level), {}
    for label in labels:
        own = estimates(arms[label], Factor([label], None), confidence)
        result.add(summary(own, confidence))
        found[label] = {each.pooled.answers.name: each for each in own}
    pairs: list[tuple[_Side, _Side]] = []
    for first, second in [labels] if pair else [[later, labels[0]] for later in labels[1:]]:
        ours, theirs = found[first], found[second]
        alike = [id for id in ours if id in theirs and _alike(ours[id], theirs[id])]
        pairs += ((_Side(ours[id], 0), _Side(theirs[id], 0)) for id in alike)
        if unmatched := names(id for id in ours | theirs if id not in alike):
            result.notes.append(
                f"Arms {names([first, second])} are not compared on {unmatched}: one does not ask "
                "it, or asks it as another type or over another range."
            )
    return _compared(result, pairs, confidence)


def two_labels(pair: Sequence[Any] | None, known: Sequence[str | None], what: str) -> list[str]:
    """The two labels that were named, or the only two."""
    labels = list(dict.fromkeys(map(label_text, known if pair is None else pair)))
    if len(labels) != 2:
        raise Refusal(
            f"Exactly two different {what}s are needed, not {names(labels) or 'none'}.",
            field="difference",
            remedy="Name them with {groups}." if pair is None else "",
        )
    for label in labels:
        if label not in known:
            known_ones = nearest(label, map(str, known))
            raise Refusal(f"There is no {what} {label[:70]!r}. {known_ones}", field="difference")
    return labels


def _alike(*sides: Estimates) -> bool:
    def shape(question: Question | None) -> Any:
        if question is None or not question.scored:
            return question and question.type
        values = question.values  # A number's grid follows from its coins: only the ends count.
        return question.type, (values[0], values[-1]) if question.type == "number" else values

    return len({shape(each.pooled.answers.question) for each in sides}) == 1


def _compared(
    result: Result, pairs: Sequence[tuple[_Side, _Side]], confidence: Confidence
) -> Result:
    rows = [row | {"p": None, "kind": "estimate"} for row in result.rows]
    for first, second in pairs:
        rows += _contrasts(first, second, confidence)
    if pairs:
        result.intervals = frozenset([confidence.approximate])
    if len(rows) > 3:
        result.notes.append(_DIFFERENCE_NOTE + ("" if confidence.anytime else _P_NOTE))
    headline = -1 if len(rows) == 3 else None
    return result.with_rows(rows, headline=headline, plotting={"reference": 0}).by_question()


def _contrasts(first: _Side, second: _Side, confidence: Confidence) -> Iterator[Row]:
    sides, answers = (first, second), first.found.pooled.answers
    n = sum(int(each.found.pooled.n[each.group]) for each in sides)
    label = " minus ".join(str(each.found.pooled.groups.labels[each.group]) for each in sides)
    level = float(confidence.level_at(n))
    for option in (option for option in first.found.options if option in second.found.options):
        scored = answers.scored if option == MEAN else None
        estimate, unbiased = (
            first.figure(option, name) - second.figure(option, name)
            for name in ("estimate", "unbiased")
        )
        if answers.exclusive and not scored:  # Its own counts, as the interval has, and no others.
            estimate = np.subtract(*(np.clip(s.figure(option, "unbiased"), 0, 1) for s in sides))
        se = low = high = p = np.nan
        if np.isfinite(estimate):
            se, low, high, p = _test(sides, option, scored, unbiased, level)
        span = np.ptp(scored.values) if scored else 1
        low, high = np.clip(low, -span, estimate), np.clip(high, estimate, span)
        yield (
            {"question": answers.name, "option": option, "group": label, "n": n}
            | figures(estimate=estimate, se=se, low=low, high=high, unbiased=unbiased)
            | {"interval": confidence.approximate}
            | figures(p=None if confidence.anytime else p, kind="difference")
        )


def _test(
    sides: tuple[_Side, _Side], option: str, scored: Question | None, gap: float, level: float
) -> tuple[float, float, float, float]:
    """The standard error, the interval and p: by the likelihood ratio where counts are binomial."""
    pooled, errors = [each.found.pooled for each in sides], [s.figure(option, "se") for s in sides]
    cells = [None if scored else each.answers.cells.index(option) for each in pooled]
    se, groups = float(np.hypot(*errors)), [each.group for each in sides]
    ratio = not scored and any(each.answers.behind_coins for each in pooled)
    if not any(each.sample.sampling for each in pooled):
        if scored or ratio:
            smaller = min(each.n[group] for each, group in zip(pooled, groups, strict=True))
            return se, *wald(gap, se, level, smaller - 1)
        first, second = (
            p.binomials(g, c or 0) for p, g, c in zip(pooled, groups, cells, strict=True)
        )
        return se, *likelihood_ratio(first, second, level)
    degrees = welch(errors, [_degrees_of_freedom(each) for each in sides])
    if degrees and pooled[0] is pooled[1] and not ratio:
        from estimator.analysis.weighted import difference_error

        se, together = difference_error(pooled[0], cells[0])
        degrees = min(degrees, together)
    return se, *wald(gap, se, level, degrees)


def _degrees_of_freedom(side: _Side) -> float:
    pooled = side.found.pooled
    domains = pooled.sample.weighting.domains(pooled.groups, finite=False)
    return float(domains.degrees_of_freedom[side.group])
