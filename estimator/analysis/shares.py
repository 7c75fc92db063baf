"""Every question's shares and mean, in the whole sample or in each group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from client.errors import Refusal
from client.question import NOT_ASKED, SKIP
from estimator.analysis.follow_ups import ratios
from estimator.analysis.grouped import Grouped
from estimator.analysis.remarks import (
    branch_notes,
    count_warnings,
    plan_notes,
    reading_notes,
    sample_notes,
)
from estimator.collected import cell_estimates, is_shrunken, mean_score, scores, with_estimate
from estimator.data.answers import Answers
from estimator.data.keys import SET_BY_WEIGHTING, AnswerRef, said_of
from estimator.data.sample import Sample
from estimator.data.suppression import Breakdown, Suppressed
from estimator.inference.confidence import Confidence
from estimator.inference.share import Floats, Shares
from estimator.inference.simplex import nearest_shares
from estimator.output.result import Result, Row, Rows

MEAN = "mean"
EFFECTS = ("design_effect", "effective_n")
MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Estimates:
    """One question's figures: for each option, its kind of interval and an entry for each group.

    Under a sampling plan each option also has design `effects`.
    """

    grouped: Grouped
    options: Mapping[str, tuple[str, Shares]]
    effects: Mapping[str, Floats] = field(default_factory=dict)

    def ends(self, option: str) -> tuple[float, float]:
        """The least and the most that this option's figure can be."""
        scored = self.grouped.answers.scored
        return (min(scored.values), max(scored.values)) if scored and option == MEAN else (0, 1)

    def rows(self) -> Iterator[Row]:
        grouped, labels = self.grouped, self.grouped.groups.labels
        rows = result_rows(
            grouped.answers.name, self.options, labels, grouped.n, grouped.suppressed
        )
        question = grouped.answers.scored
        if question and question.direct and not all(question.has_points):
            sizes = dict(zip(labels, grouped.counts @ scores(question)[1], strict=True))
            rows = (_with_size(row, sizes[row["group"]]) for row in rows)
        if not self.effects:
            return rows
        effects = np.concatenate([self.effects[option] for option in self.options]).tolist()
        return (row | _design_effect(row, each) for row, each in zip(rows, effects, strict=True))


def _with_size(row: Row, with_points: float) -> Row:
    """A direct mean rests only on the responses whose option has points."""
    return (
        row | {"n": round(with_points)} if row["option"] == MEAN and "withheld" not in row else row
    )


def _design_effect(row: Row, effect: float) -> Row:
    known = row["se"] and effect > 0
    return dict(zip(EFFECTS, (effect, row["n"] / effect) if known else (None, None), strict=True))


def shares(breakdown: Breakdown, confidence: Confidence) -> Result:
    return summary(estimates(breakdown, confidence), confidence)


def estimates(breakdown: Breakdown, confidence: Confidence) -> list[Estimates]:
    check_size(breakdown.answers, len(breakdown.chosen or breakdown.groups.labels))
    return [estimated(Grouped.of(breakdown, each), confidence) for each in breakdown.answers]


def summary(found: Sequence[Estimates], confidence: Confidence) -> Result:
    """The rows, and what a reader must know about them."""
    grouped, answers = [each.grouped for each in found], [each.grouped.answers for each in found]
    notes = [*sample_notes([(each.answers, each.sample) for each in grouped]), *confidence.notes]
    if grouped[0].sample.sampling:
        notes += plan_notes(grouped[0].sample, corrected=True)
    else:
        if any(each.answers.scored for each in grouped):
            notes.append("The intervals of means are approximate.")
        notes += said_of(
            (each.name for each in answers if _leans(each)),
            "For {ids}, each estimate leans on the other options' counts, which lowers the error "
            "over a long list. The column 'unbiased' does not.",
        )
    kinds = [{kind for kind, _ in each.options.values()} for each in found]
    notes += said_of(
        (each.name for each, own in zip(answers, kinds, strict=True) if SET_BY_WEIGHTING in own),
        "The shares of {ids} are set by the weighting, so they are no finding.",
    )
    return Result(
        rows=Rows(row for each in found for row in each.rows()),
        notes=notes + branch_notes(answers) + reading_notes(answers),
        warnings=count_warnings(grouped) + _one_cluster(found),
        level=confidence.level,
        intervals=frozenset().union(*kinds) - {SET_BY_WEIGHTING},
    )


def _one_cluster(found: Sequence[Estimates]) -> list[str]:
    for each in found:
        if "clusters" in each.grouped.sample.sampling:
            for _, figures in each.options.values():
                if np.any(np.isfinite(figures.estimate) & np.isnan(figures.se)):
                    return ["A figure that rests on one cluster alone has no standard error."]
    return []


def estimated(grouped: Grouped, confidence: Confidence) -> Estimates:
    answers, channel, mean = grouped.answers, grouped.answers.channel, None
    effects: dict[str, Floats] = {}
    if grouped.sample.sampling:
        from estimator.analysis.weighted import weighted_estimates

        check_anytime(grouped.sample, confidence)
        kind = confidence.approximate
        figures, mean, own = weighted_estimates(grouped, confidence)
        effects = dict(zip([*answers.cells, MEAN], own, strict=False))
    else:
        kind, figures = confidence.exact, _exact(grouped, confidence)
        if answers.scored and channel:
            level = confidence.level_at(grouped.n)
            mean = mean_score(answers.scored, channel, grouped.counts, grouped.n, level)
    if answers.behind_coins:
        kind, figures, effects = confidence.approximate, ratios(grouped, confidence), {}
    if answers.exclusive and channel and not (answers.gate or grouped.sample.sampling):
        figures = with_estimate(figures, cell_estimates(channel, grouped.counts, grouped.n))
    elif answers.exclusive:
        apart = figures.estimate if answers.behind_coins else figures.unbiased
        figures = with_estimate(figures, coherent_shares(answers, apart))
    options = by_option(answers, kind, figures, confidence.approximate, mean)
    if answers.gate:
        options.pop(NOT_ASKED, None)
    for option in filter(partial(_is_margin, grouped), options):
        fixed = options[option][1].estimate
        options[option] = SET_BY_WEIGHTING, Shares(fixed, 0 * fixed, fixed, fixed, fixed)
    return Estimates(grouped, options, effects)


def _is_margin(grouped: Grouped, option: str) -> bool:
    """Whether the whole sample is raked to this direct question, or to this box of it."""
    name, margins = str(grouped.answers.name), grouped.sample.sampling.get("rake", ())
    raked = name in margins or str(AnswerRef(name, option)) in margins
    return raked and grouped.answers.direct and len(grouped.groups.labels) == 1


def coherent_shares(answers: Answers, unbiased: Floats, *, asked: bool = True) -> Floats:
    """The nearest that are not negative and sum to 1. Of those `asked`, none is "not asked"."""
    if answers.gate and asked:
        return np.pad(nearest_shares(unbiased[:, :-1]), ((0, 0), (0, 1)))
    return nearest_shares(unbiased)


def check_anytime(sample: Sample, confidence: Confidence) -> None:
    barred = {"weights", "strata", "clusters", "fpc"}
    if "declared" in sample.sampling:
        barred.remove("strata")
    if confidence.anytime and barred & sample.sampling.keys():
        raise Refusal(
            "An anytime interval cannot take weights, strata or clusters, or a finite population: "
            "it needs responses that arrive independently of each other.",
            field="anytime",
        )


def _exact(grouped: Grouped, confidence: Confidence) -> Shares:
    answers = grouped.answers
    if not answers.varies:
        return confidence.shares(grouped.counts, grouped.n[:, None], answers.a, answers.b)
    each = [grouped.binomials(group, 0).shares(confidence) for group in range(len(grouped.n))]
    return Shares(*np.array(each).T[..., None])


def _leans(answers: Answers) -> bool:
    listed = (
        answers.exclusive
        and not answers.gate
        and answers.question
        and answers.question.type != "number"
    )
    return bool(listed and answers.channel and is_shrunken(answers.channel))


def by_option(
    answers: Answers, kind: str, figures: Shares, mean_kind: str, mean: Shares | None
) -> dict[str, tuple[str, Shares]]:
    """What gets rows, from figures that have a column for each cell."""
    table = np.array(figures)
    options = {answers.cells[cell]: (kind, Shares(*table[..., cell])) for cell in _shown(answers)}
    return options if mean is None else options | {MEAN: (mean_kind, mean)}


def _shown(answers: Answers) -> list[int]:
    """A number's grid points serve its mean, and are nobody's answer."""
    grid = answers.scored and answers.scored.type == "number"
    return [place for place, cell in enumerate(answers.cells) if not grid or cell == SKIP]


def check_size(answers: Iterable[Answers], groups: int) -> None:
    """Refuse a table that would take minutes and gigabytes, before any of it is worked out."""
    rows = groups * sum(len(_shown(each)) + bool(each.scored) for each in answers)
    if rows > MOST_ROWS:
        raise Refusal(
            f"That split has {rows:,} rows, over the limit of {MOST_ROWS:,}. "
            "Split by fewer groups, or by one option as QUESTION.OPTION.",
            field="by",
        )


def result_rows(
    question: str | None,
    options: Mapping[str, tuple[str, Shares]],
    groups: Sequence[str | None],
    n: Iterable[float],
    suppressed: Mapping[str | None, Suppressed] | None = None,
) -> Iterator[Row]:
    """A row for each option and group. A `suppressed` group has an `n` of 0, and so no figures."""
    sizes = np.fromiter(n, np.int64)
    instead = {k: {"n": size, "withheld": why} for k, (why, size) in (suppressed or {}).items()}
    for option, (kind, figures) in options.items():
        table = np.array(figures)
        columns = np.where(np.isfinite(table) & (sizes > 0), table.astype(object), np.array(None))
        for group, size, estimate, se, low, high, unbiased in zip(
            groups, sizes.tolist(), *columns.tolist(), strict=True
        ):
            row = {
                "question": question,
                "option": option,
                "group": group,
                "n": size,
                "estimate": estimate,
                "se": se,
                "low": low,
                "high": high,
                "unbiased": unbiased,
                "interval": kind,
            }
            yield row | instead[group] if group in instead else row
