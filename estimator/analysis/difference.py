"""The one comparison: of two groups, of the arms of an experiment, and of waves.

Rows gain `p`, and a `kind`: "estimate", "difference" or "trend".
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from client.errors import Refusal, Remark, names, nearest
from client.question import Question
from estimator.analysis.remarks import side_by_side
from estimator.analysis.shares import MEAN, Estimates, estimates, summary
from estimator.data.factor import Factor, label_text
from estimator.data.keys import SET_BY_WEIGHTING, AnswerRef, Contrast
from estimator.data.responses import Responses
from estimator.data.suppression import REVEALING, Breakdown, Suppressed
from estimator.inference.binomials import Binomials
from estimator.inference.confidence import Confidence
from estimator.inference.share import Floats
from estimator.inference.tests import around, likelihood_ratio, wald, welch
from estimator.output.result import Result, Row, figures

_ROUNDING = 1e-9
_DIFFERENCE_NOTE = "A difference comes from that option's own counts; its interval is approximate."
_P_NOTE = " Its p tests that the two are equal, with no allowance for the number of rows."


class Side(NamedTuple):
    """One question in one group, arm or wave."""

    found: Estimates
    group: int

    def figure(self, option: str, name: str) -> Any:
        return getattr(self.found.options[option][1], name)[self.group]

    @property
    def name(self) -> str | None:
        return self.found.grouped.answers.name

    @property
    def label(self) -> str | None:
        return self.found.grouped.groups.labels[self.group]

    @property
    def n(self) -> int:
        return int(self.found.grouped.n[self.group])

    @property
    def suppressed(self) -> Suppressed | None:
        return self.found.grouped.suppressed.get(self.label)

    def has_figure(self, option: str) -> bool:
        return bool(self.n and np.isfinite(self.figure(option, "unbiased")))

    def is_fixed(self, option: str) -> bool:
        return self.found.options[option][0] == SET_BY_WEIGHTING

    @property
    def degrees_of_freedom(self) -> float:
        grouped = self.found.grouped
        domains = grouped.sample.weighting.domains(grouped.groups, finite=False)
        return float(domains.jackknife_degrees[self.group])

    def cell(self, option: str) -> int | None:
        """None for the mean."""
        answers = self.found.grouped.answers
        return None if answers.scored and option == MEAN else answers.cells.index(option)

    def least_error(self, option: str) -> float:
        """About the figure's standard error if one response differed from the rest.

        Where the responses of a small group all agree, their spread is 0, but the error is not.
        """
        answers = self.found.grouped.answers
        if answers.scored and option == MEAN:
            return float(np.ptp(answers.scored.values) / 2 / self.n)
        return float(1 / np.nanmax(np.abs(answers.a - answers.b)) / self.n)

    def is_ratio(self, option: str) -> bool:
        """Whether it is a share of those who passed a protected gate."""
        return self.cell(option) is not None and self.found.grouped.answers.behind_coins

    def is_binomial(self, option: str) -> bool:
        planned = self.found.grouped.sample.sampling
        return not (planned or self.cell(option) is None or self.is_ratio(option))

    def binomials(self, option: str) -> Binomials:
        return self.found.grouped.binomials(self.group, self.cell(option) or 0)


def group_difference(breakdown: Breakdown, confidence: Confidence) -> Result:
    """Two groups, and the first minus the second."""
    found = estimates(breakdown, confidence)
    pairs = [(Side(each, 0), Side(each, 1)) for each in found]
    return compared(summary(found, confidence), _differences(pairs, confidence), confidence)


def arm_differences(
    arms: Mapping[str, Responses], pair: Sequence[str] | None, confidence: Confidence
) -> Result:
    """Each arm, and each later arm minus the first; or only the two that `pair` names.

    Questions and options are matched by id. An arm with no protected question counts as the first,
    and where one arm asks a question directly, the difference is protected minus direct.
    """
    labels = sorted(arms, key=lambda arm: bool(arms[arm].noisy))
    labels = two_labels(pair, labels, "arm") if pair else labels
    own = {k: estimates(Breakdown(arms[k], Factor([k], None)), confidence) for k in labels}
    result = side_by_side({arm: summary(own[arm], confidence) for arm in labels}, "arm")
    found = {arm: {each.grouped.answers.name: each for each in own[arm]} for arm in labels}
    pairs: list[tuple[Side, Side]] = []
    for first, second in [labels] if pair else [[later, labels[0]] for later in labels[1:]]:
        ours, theirs = found[first], found[second]
        matched = [id for id in ours if id in theirs and alike(ours[id], theirs[id])]
        for id in matched:
            one, other = Side(ours[id], 0), Side(theirs[id], 0)
            swap = not pair and ours[id].grouped.answers.direct > theirs[id].grouped.answers.direct
            pairs.append((other, one) if swap else (one, other))
        if unmatched := [AnswerRef(str(id)) for id in ours | theirs if id not in matched]:
            note = (
                "Arms {arms} are not compared on {ids}: one does not ask it, or asks it as another "
                "type or over another range."
            )
            result.notes.append(Remark(note, arms=[first, second], ids=unmatched))
    return compared(result, _differences(pairs, confidence), confidence)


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
    return [label_text(known[known.index(label)]) for label in labels]


def alike(*sides: Estimates) -> bool:
    def shape(question: Question | None) -> Any:
        if question is None or not question.scored:
            return question and question.type
        values = question.values  # A number's grid follows from its coins: only the ends count.
        if question.type == "number":
            return question.type, (values[0], values[-1])
        return question.type, question.mean_points

    return len({shape(each.grouped.answers.question) for each in sides}) == 1


def compared(result: Result, contrasts: Sequence[Row], confidence: Confidence) -> Result:
    """The estimates of each option, and then its contrasts."""
    rows = [*(row | {"p": None, "kind": "estimate"} for row in result.rows), *contrasts]
    if contrasts:
        result.intervals = frozenset([confidence.approximate])
    if len(rows) > 3 and any(row["kind"] != "test" for row in contrasts):
        result.notes.append(_DIFFERENCE_NOTE + ("" if confidence.anytime else _P_NOTE))
    headline = -1 if contrasts and len(rows) == 3 else None
    return result.with_rows(rows, headline=headline, plotting={"reference": 0}).by_question()


def _differences(pairs: Sequence[tuple[Side, Side]], confidence: Confidence) -> list[Row]:
    return [
        contrast([first, second], option, confidence)
        | {"group": Contrast(first.label, second.label)}
        for first, second in pairs
        for option in first.found.options
        if option in second.found.options
    ]


def contrast(
    sides: Sequence[Side],
    option: str,
    confidence: Confidence,
    *,
    slope: Floats | None = None,
    repeated: bool = False,
) -> Row:
    """The first side minus the second; or their sum with the coefficients of a `slope`.

    In `repeated` samples, clusters of the same name are the same ones visited again.
    """
    answers, n = sides[0].found.grouped.answers, sum(side.n for side in sides)
    factors = np.array([1, -1]) if slope is None else slope
    scored = answers.scored if option == MEAN else None
    own, unbiased = ([s.figure(option, name) for s in sides] for name in ("estimate", "unbiased"))
    least, most = sides[0].found.ends(option)
    limited = np.clip(unbiased, least, most)
    if answers.exclusive and not scored:  # Its own counts, as the interval has, and no others.
        own = list(limited)
    blank = not all(side.has_figure(option) for side in sides)
    estimate, gap = (np.nan, np.nan) if blank else (factors @ own, factors @ unbiased)
    if abs(gap) < _ROUNDING:  # Such as that of a margin which every wave is raked to.
        estimate = gap = 0.0
    se = low = high = p = np.nan
    fixed = all(side.is_fixed(option) for side in sides)
    if fixed:
        se, low, high = 0 * estimate, estimate, estimate
    elif np.isfinite(estimate):
        level = float(confidence.level_at(n))
        if slope is None and all(side.is_binomial(option) for side in sides):
            first, second = (side.binomials(option) for side in sides)
            se, _ = _error(sides, factors, option, repeated, jackknife=False)
            low, high, p = likelihood_ratio(first, second, level)
        else:
            se, error, degrees = contrast_error(sides, factors, option, repeated)
            low, high, p = around(factors @ limited, gap, wald(gap, error, level, degrees), degrees)
    span = (most - least) * np.abs(factors).sum() / 2
    low, high = np.clip(low, -span, estimate), np.clip(high, estimate, span)
    sizes: Any = [side.suppressed.size if side.suppressed else side.n for side in sides]
    return (
        {"question": answers.name, "option": option, "group": sides[0].label}
        | {"n": None if None in sizes else sum(sizes)}
        | figures(estimate=estimate, se=se, low=low, high=high, unbiased=gap)
        | {"interval": SET_BY_WEIGHTING if fixed else confidence.approximate}
        | figures(p=None if confidence.anytime else p)
        | {"kind": "difference" if slope is None else "trend"}
        | ({"withheld": REVEALING} if any(side.suppressed for side in sides) else {})
    )


def contrast_error(
    sides: Sequence[Side], factors: Floats, option: str, repeated: bool
) -> tuple[float, float, float]:
    """The standard error to print, the one that a t test takes, and its degrees of freedom."""
    least = np.linalg.norm(factors * [side.least_error(option) for side in sides])
    se, _ = _error(sides, factors, option, repeated, jackknife=False)
    error, degrees = _error(sides, factors, option, repeated, jackknife=True)
    se, error = np.maximum([se, error], least)
    return se, error, degrees


def _error(
    sides: Sequence[Side], factors: Floats, option: str, repeated: bool, jackknife: bool
) -> tuple[float, float]:
    """The standard error of the sides' sum with these factors, and its degrees of freedom."""
    grouped = [side.found.grouped for side in sides]
    errors = factors * [side.figure(option, "se") for side in sides]
    if not any(each.sample.sampling for each in grouped):
        return float(np.linalg.norm(errors)), min(side.n for side in sides) - 1
    from estimator.analysis.weighted import cluster_deviations, difference_error, jackknife_ratios

    if jackknife:
        errors *= [jackknife_ratios(s.found.grouped, s.cell(option))[s.group] for s in sides]
    se = float(np.linalg.norm(errors))
    own = [side.degrees_of_freedom for side in sides]
    degrees = welch(list(errors), own)
    if not degrees or any(side.is_ratio(option) for side in sides):
        return se, degrees
    if grouped[0] is grouped[1]:
        se, together = difference_error(grouped[0], sides[0].cell(option), jackknife)
        return se, min(degrees, together)
    if repeated and sum("clusters" in each.sample.sampling for each in grouped) > 1:
        deviations = [cluster_deviations(s.found.grouped, s.cell(option), s.group) for s in sides]
        se, together = _revisited(errors, deviations, own)
        return se, min(degrees, together)
    return se, degrees


def _revisited(
    errors: Floats, deviations: Sequence[Mapping[Any, float]], degrees: Sequence[float]
) -> tuple[float, float]:
    """Samples are as correlated as their clusters' deviations are. A cluster counts only once."""
    clusters = list(dict.fromkeys(key for each in deviations for key in each))
    table = np.array([[each.get(key, 0) for key in clusters] for each in deviations])
    table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-100)
    correlations = table @ table.T
    np.fill_diagonal(correlations, 1)
    distinct = len(clusters) / max(sum(map(len, deviations)), 1)
    return float(np.sqrt(max(errors @ correlations @ errors, 0))), sum(degrees) * (distinct or 1)
