"""Any of several protected answers: the share of people for whom at least one is true.

The estimate comes from their joint distribution, by maximum likelihood. For the unbiased one, note
that none is true with the indicator prod(1 - x), over the answers. Write each factor as
(1 - c) - (x - c), where c is the mean of x over all possible answers, and multiply out. Each
product of some (x - c) has an unbiased estimate: the product of the answers' own unbiased values
less c, over the mechanism's `joint_signal`. Nothing is assumed about how the answers relate.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from client.errors import Refusal, Remark
from client.mechanisms.protocol import NO_SIGNAL
from estimator.analysis import joint
from estimator.analysis.grouped import Grouped
from estimator.analysis.remarks import count_warnings, plan_notes, reading_notes
from estimator.analysis.shares import check_anytime, result_rows
from estimator.collected import with_estimate
from estimator.data.answers import Answers
from estimator.data.factor import Indices, crossed
from estimator.data.keys import AnswerRef, AnyOfName, said_of
from estimator.data.responses import Responses
from estimator.data.sample import Sample
from estimator.data.suppression import Breakdown
from estimator.inference.confidence import Confidence
from estimator.inference.profile import profile_ratio
from estimator.inference.share import Floats, Shares
from estimator.output.result import Result, Rows

MOST_PRODUCTS = 1024
MOST_APART = 5
"""With more answers than this, those with the same coins are only counted."""
MOST_STATES = 81

_BOUNDS = "It is at least the largest of their own shares, and at most their sum."


class _Event(NamedTuple):
    """One answer's unbiased values, their mean over all answers, and its place in a mechanism."""

    values: Floats
    centre: float
    place: int


class AnyOf:
    """Yes/no questions, boxes and options, as QUESTION.OPTION. A checklist stands for its boxes."""

    def __init__(self, responses: Responses, asked: Sequence[str]) -> None:
        if isinstance(asked, str):
            asked = [asked]
        self.name, self.responses = AnyOfName(*map(AnswerRef.parse, asked)), responses.whole()
        found = [each for name in asked for each in self._yes_no(name)]
        self.answers = list({each.name: each for each in found}.values())
        self.one_gate = len({each.direct_branch for each in self.answers}) == 1

    def sample(self) -> Sample:
        """Those who were asked, if one direct gate leads to all the answers; or else everyone."""
        return self.responses.relating(*self.answers, among=self.answers if self.one_gate else ())

    @property
    def notes(self) -> list[str]:
        notes = reading_notes({a.question.id: a for a in self.answers if a.question}.values())
        unknown = dict.fromkeys(a.option_of or a.name for a in self.answers if not a.part)
        if len(unknown) > 1:
            notes += said_of(
                unknown, "The coins of {ids} are taken to have been flipped separately."
            )
        return notes

    def warnings(self, se: float | None, group: str | None = None) -> list[str]:
        """Where a share's standard error is so large that its interval spans nearly everything."""
        if se is not None and se < 0.2:
            return []
        place = "" if group is None else " in {group}"
        warning = f"The noise leaves next to nothing of the share of {{name}}{place}. {_BOUNDS}"
        return [Remark(warning, name=self.name, group=group)]

    def unbiased(self, rows: Indices) -> Floats:
        """For each record, a number whose expected value is 1 if any is true, and otherwise 0."""
        parts = _grouped(self.answers, lambda a: id(a.part) if a.part else a.option_of or a.name)
        return np.asarray(1 - math.prod(self._none(part, rows) for part in parts.values()))

    def _yes_no(self, name: str) -> list[Answers]:
        found = self.responses.find(name)
        if found and not found.exclusive and found.cells != ("yes",):
            return [found.option(box) for box in found.cells]
        return [self.responses.yes_no(name)]

    def _none(self, answers: list[Answers], rows: Indices) -> Floats:
        """For the answers of one mechanism. Those with one channel can change places in it."""
        part, kinds = answers[0].part, _kinds(answers, rows)
        if math.prod(len(kind) + 1 for kind in kinds) > MOST_PRODUCTS:
            raise Refusal(f"{self.name} has too many linked answers of different kinds.")
        sums, total = list(map(_by_degree, kinds)), np.zeros(rows.size)
        for degrees in itertools.product(*(range(len(each)) for each in sums)):
            places = [e.place for kind, d in zip(kinds, degrees, strict=True) for e in kind[:d]]
            signal = float(part.mechanism.joint_signal(places)) if part else 1.0
            if abs(signal) < NO_SIGNAL:
                raise Refusal(
                    f"The linked coins erase how {len(places)} of these answers go together, so no "
                    f"number of responses can give the share of {self.name}. {_BOUNDS} Another "
                    "budget, or separate coins, can give it."
                )
            total += math.prod(each[d] for each, d in zip(sums, degrees, strict=True)) / signal
        return total


def _kinds(answers: list[Answers], rows: Indices) -> list[list[_Event]]:
    """By channel. Options of one question rule each other out, so they add up to one event."""
    kinds: dict[Any, list[_Event]] = {}
    for question, own in _grouped(answers, lambda a: a.question and a.question.id).items():
        first = own[0]
        places = first.part.places[question] if first.part and question else range(len(own))
        values = [each.unbiased(rows) for each in own]
        if first.option_of or (first.question and first.question.exclusive):
            events = [_Event(np.sum(values, axis=0), first.centre * len(own), places[0])]
        else:
            events = list(map(_Event, values, itertools.repeat(first.centre), places))
        kinds.setdefault(first.channel, []).extend(events)
    return list(kinds.values())


def _grouped(answers: Sequence[Answers], key: Callable[[Answers], Any]) -> dict[Any, list[Answers]]:
    found: dict[Any, list[Answers]] = {}
    for each in answers:
        found.setdefault(key(each), []).append(each)
    return found


def _by_degree(events: list[_Event]) -> list[Any]:
    """The terms of prod((1 - c) - (x - c)), summed by how many factors (x - c) they hold."""
    sums: list[Any] = [1.0]
    for values, centre, _ in events:
        pairs = zip([*sums, 0], [0, *sums], strict=True)
        sums = [(1 - centre) * same - (values - centre) * fewer for same, fewer in pairs]
    return sums


def any_of_shares(breakdown: Breakdown, asked: Sequence[str], confidence: Confidence) -> Result:
    """The share in each group."""
    any_of = AnyOf(breakdown.responses, asked)
    sample, kind = any_of.sample(), confidence.approximate
    check_anytime(sample, confidence)
    groups, suppressed, _ = breakdown.table(any_of.answers[0] if any_of.one_gate else None)
    grouped, figures = (
        Grouped(any_of.answers[0], sample, groups),
        np.full((5, len(groups.labels)), np.nan),
    )
    if sample.usable.any():
        figures[:] = _figures(any_of, grouped, confidence)
    options = {"yes": (kind, Shares(*figures))}
    result = Result(
        rows=Rows(result_rows(any_of.name, options, groups.labels, grouped.n, suppressed)),
        notes=[*sample.notes, *confidence.notes, *plan_notes(sample), *any_of.notes],
        warnings=count_warnings(
            [Grouped(each, sample, groups, suppressed) for each in any_of.answers]
        ),
        level=confidence.level,
        intervals=frozenset([kind]),
    )
    for row in result.rows:
        if row["low"] is not None:
            result.warnings += any_of.warnings((row["high"] - row["low"]) / 4, row["group"])
    return result


def _figures(any_of: AnyOf, grouped: Grouped, confidence: Confidence) -> Shares:
    rows, _ = grouped.members
    events = _observed(any_of.answers)
    classes = [range(each.terms.shape[2]) for each in events]
    if math.prod(map(len, classes)) > MOST_STATES:
        return joint.moment_ratio(grouped, any_of.unbiased(rows), np.ones(rows.size), confidence)
    own = np.column_stack([each.unbiased(rows) for each in any_of.answers])
    try:
        unbiased = any_of.unbiased(rows)
    except Refusal:  # The coins erase one product. The shares' own limits still say something.
        unbiased = np.full(rows.size, np.nan)
    moments = joint.moment_ratio(grouped, unbiased, np.ones(rows.size), confidence)
    states = np.array(list(itertools.product(*classes)))
    codes, examples = crossed(*(each.codes for each in events))
    table = joint.likelihoods(events, [each.codes[examples] for each in events], states)
    possible = np.isfinite(table[0])
    some = states[possible].any(axis=1).astype(np.float64)
    critical = joint.critical_deviance(grouped, own.sum(axis=1, keepdims=True), confidence)
    # Near 0 the fit can gain in the direction of any answer, so the lower end has more freedom.
    freedom = 0.3 + 0.7 * sum(min(len(each) - 1, 3) for each in classes)
    more, one = special.chdtri([freedom, 1], 1 - confidence.level)
    critical = np.array([critical * more / one, critical])
    counts = joint.counted(grouped, codes, examples.size)
    estimate, low, high = profile_ratio(
        table[:, possible], counts, some, np.ones(some.size), critical
    )
    shares = np.clip(joint.group_means(grouped, own)[0], 0, 1)
    estimate = np.clip(estimate, shares.max(axis=1), shares.sum(axis=1))
    return with_estimate(moments._replace(low=low, high=high), estimate)


def _observed(answers: Sequence[Answers]) -> list[joint.Observed]:
    """Each event. Options of one question rule each other out, so together they are one."""
    by_event = _grouped(answers, lambda each: each.option_of or each.name)
    kinds: dict[Any, list[joint.Observed]] = {}
    for name, own in by_event.items():
        first, marked = own[0], np.sum([each.marks[:, 0] for each in own], axis=0, dtype=np.intp)
        if first.option_of and first.channel:
            event = joint.observed_options(first, first.channel, [marked], [len(own)])
        else:
            b = np.sum([each.b for each in own], axis=0)
            event = joint.observed_yes_no(first, marked, first.a - first.b + b, b)
        if len(by_event) <= MOST_APART or first.option_of or first.varies:
            kinds[name] = [event]
        else:
            kinds.setdefault((joint.link(first), first.a.item(), first.b.item()), []).append(event)
    return [joint.observed_count(own) if own[1:] else own[0] for own in kinds.values()]
