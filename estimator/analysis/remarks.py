"""The notes and warnings that analyses share."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from client.errors import Remark, names
from estimator.analysis.pooling import Pooled
from estimator.data.answers import Answers
from estimator.data.sample import Sample
from estimator.data.suppression import REVEALING
from estimator.output.result import Result


def plan_notes(sample: Sample, *, corrected: bool = False) -> Iterator[str]:
    """What a reader may not know of the plan. Only `corrected` figures allow for its `fpc`."""
    plan = sample.sampling
    if "rake" in plan and sample.usable.any():
        yield (
            f"The sample is raked to {names(plan['rake'])}. Its unequal weights alone leave "
            f"{sample.times(sample.rows).sum():,.0f} reports worth about "
            f"{sample.weighting.effective_size:,.0f}."
        )
    named = (key for key in ("strata", "clusters") if isinstance(plan.get(key), str))
    drawn = [f"the {key} {plan[key]!r}" for key in named]
    if drawn and "declared" in plan:
        yield f"The intervals allow for {' and '.join(drawn)} of the survey's sampling plan."
    if "fpc" in plan and not corrected:
        yield "These intervals take no finite-population correction, so are wider than need be."
    elif "fpc" in plan:
        yield (
            "The intervals are about this finite population only. The correction for it narrows "
            "the sampling's part of them, and leaves the coins' part whole."
        )


def count_warnings(pooled: Sequence[Pooled]) -> list[str]:
    """Groups without responses, and counts that no true share explains."""
    n, labels = np.max([each.n for each in pooled], axis=0), pooled[0].groups.labels
    suppressed = {label for each in pooled for label in each.suppressed}
    if not (n.any() or suppressed):
        return ["There are no responses yet."]
    empty = [k for k, size in zip(labels, n, strict=True) if not (size or k in suppressed)]
    warnings = [Remark("There are no responses from {labels}.", labels=empty)] if empty else []
    tests = sum(each.counts.size for each in pooled)
    return [*warnings, *(warning for each in pooled for warning in each.warnings(tests))]


def explain_suppression(result: Result, least: int) -> None:
    """If any row is suppressed, say so first, and end every row with the column `withheld`."""
    if not (reasons := {row.get("withheld") for row in result.rows} - {None}):
        return
    for row in result.rows:
        row["withheld"] = row.pop("withheld", None)
    said = f"Too few responses: no figure is given for fewer than {least:,} (min_group)."
    if REVEALING in reasons:
        said += " Nor is one from which such a figure could be worked out."
    result.warnings.insert(0, said)


def sample_notes(used: Sequence[tuple[Answers, Sample]]) -> list[str]:
    """What was left out. A note that does not hold for every question names its own."""
    notes = []
    for answers, sample in used:
        for note in sample.notes:
            clear = repr(answers.name) in note or all(note in other.notes for _, other in used)
            notes.append(note if clear else f"{answers.name}: {note}")
    return list(dict.fromkeys(notes))


def branch_notes(answers: Sequence[Answers]) -> list[str]:
    notes = []
    if ids := names(each.name for each in answers if each.gate):
        notes.append(f"For {ids}, the figures are among those who were asked.")
    if ids := names(each.name for each in answers if each.behind_coins):
        notes.append(
            f"Nobody knows who was asked {ids}, so n counts all who could have been. The intervals "
            "are Fieller's, and approximate. There is no estimate until the reports show that "
            "someone was asked."
        )
    return notes


def reading_notes(answers: Iterable[Answers]) -> list[str]:
    """What the figures of these questions mean, where a row does not show it."""
    questions, notes = [each.question for each in answers if each.question], []
    if ids := names(q.id for q in questions if q.optional and not (q.exclusive or q.direct)):
        notes.append(
            f'For {ids}, "prefer not to say" counts as no: the figure is the share who said yes.'
        )
    if ids := names(q.id for q in questions if q.scored and (q.optional or not all(q.has_points))):
        notes.append(f"For {ids}, the mean is among those who gave an answer that has points.")
    if ids := names(q.id for q in questions if q.scored and q.reverse):
        notes.append(f"For {ids}, the points are reversed, in the mean too.")
    if ids := names(q.id for q in questions if q.type == "number" and not (q.direct or q.items)):
        notes.append(f"For {ids}, an answer outside the range counts as its nearer end.")
    if ids := names(q.id for q in questions if q.items):
        notes.append(
            f"For {ids}, the score is worked out on the device, where an item that was declined "
            "or not asked counts as its lowest value."
        )
    if ids := names(q.id for q in questions if q.direct):
        notes.append(f"The answers to {ids} were recorded as given, with no coins.")
    return notes
