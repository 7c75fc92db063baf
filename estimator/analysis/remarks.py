"""The notes and warnings that analyses share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from client.errors import Remark, prefixed
from client.question import Question
from estimator.analysis.grouped import Grouped
from estimator.data.answers import Answers
from estimator.data.keys import AnswerRef, said_of
from estimator.data.responses import AMONG_ASKED
from estimator.data.sample import Sample
from estimator.data.suppression import REVEALING
from estimator.output.result import Result, Rows

_DRAWN = ("strata", "clusters")


def plan_notes(sample: Sample, *, corrected: bool = False) -> Iterator[str]:
    """What a reader may not know of the plan. Only `corrected` figures allow for its `fpc`."""
    plan = sample.sampling
    if "rake" in plan and sample.usable.any():
        yield from said_of(
            plan["rake"],
            "The sample is raked to {ids}. Its unequal weights alone leave "
            f"{sample.times(sample.rows).sum():,.0f} responses worth about "
            f"{sample.weighting.effective_size:,.0f}.",
        )
    drawn = {k: AnswerRef.parse(plan[k]) for k in _DRAWN if isinstance(plan.get(k), str)}
    if drawn and "declared" in plan:
        named = " and ".join(f"the {key} {{{key}}}" for key in drawn)
        yield Remark(f"The intervals allow for {named} of the survey's sampling plan.", "", **drawn)
    if "fpc" in plan and not corrected:
        yield "These intervals take no finite-population correction, so are wider than need be."
    elif "fpc" in plan:
        yield (
            "The intervals are about this finite population only. The correction for it narrows "
            "the sampling's part of them, and leaves the coins' part whole."
        )


def count_warnings(grouped: Sequence[Grouped]) -> list[str]:
    """Groups without responses, and counts that no true share explains."""
    n, labels = np.max([each.n for each in grouped], axis=0), grouped[0].groups.labels
    suppressed = {label for each in grouped for label in each.suppressed}
    if not (n.any() or suppressed):
        return ["There are no responses yet."]
    empty = [k for k, size in zip(labels, n, strict=True) if not (size or k in suppressed)]
    warnings = [Remark("There are no responses from {labels}.", labels=empty)] if empty else []
    tests = sum(each.counts.size for each in grouped)
    return [*warnings, *(warning for each in grouped for warning in each.warnings(tests))]


def explain_suppression(result: Result, least: int) -> None:
    """If any row is suppressed, say so first, and end every row with the column `withheld`."""
    if not (reasons := {row.get("withheld") for row in result.rows} - {None}):
        return
    for row in result.rows:
        row["withheld"] = row.pop("withheld", None)
    said = f"Too few responses: no figure is given for fewer than {least:,} people."
    if REVEALING in reasons:
        said += " Nor is one from which such a figure could be worked out."
    result.warnings.insert(0, said)


def sample_notes(used: Sequence[tuple[Answers, Sample]]) -> list[str]:
    """What was left out. A note that does not hold for every question names its own."""
    notes = []
    for answers, sample in used:
        question = AnswerRef.parse(str(answers.name))
        for note in sample.notes:
            named = isinstance(note, Remark) and question in note.subjects.get("ids", ())
            clear = named or all(note in other.notes for _, other in used)
            notes.append(note if clear else prefixed("For {id}: ", note, id=question))
    return list(dict.fromkeys(notes))


def side_by_side(parts: Mapping[str, Result], noun: str) -> Result:
    """The results of arms or waves. A remark that does not hold for them all names its own."""

    def remarks(kind: str) -> list[str]:
        holding: dict[str, list[str]] = {}
        for name, each in parts.items():
            for remark in dict.fromkeys(getattr(each, kind)):
                holding.setdefault(remark, []).append(name)
        return [
            remark
            if len(where) == len(parts)
            else prefixed(f"In {noun}{'s' if where[1:] else ''} {{where}}: ", remark, where=where)
            for remark, where in holding.items()
        ]

    return Result(
        rows=Rows(row for each in parts.values() for row in each.rows),
        notes=remarks("notes"),
        warnings=remarks("warnings"),
        level=next(iter(parts.values())).level,
        intervals=frozenset().union(*(each.intervals for each in parts.values())),
    )


def branch_notes(answers: Sequence[Answers]) -> list[str]:
    return said_of((each.name for each in answers if each.gate), AMONG_ASKED) + said_of(
        (each.name for each in answers if each.behind_coins),
        "Nobody knows who was asked {ids}, so all who could have been are counted. The figures "
        "are fitted together with the gate's, and their intervals are approximate. There is no "
        "estimate until the responses show that someone was asked.",
    )


_READINGS: dict[str, Callable[[Question], object]] = {
    'For {ids}, "prefer not to say" counts as no: the figure is the share who said yes.': (
        lambda q: q.optional and not (q.exclusive or q.direct)
    ),
    "For {ids}, the mean is among those who gave an answer that has points.": (
        lambda q: q.scored and (q.optional or not all(q.has_points))
    ),
    "For {ids}, the points are reversed, in the mean too.": lambda q: q.scored and q.reverse,
    "For {ids}, an answer outside the range counts as its nearer end.": (
        lambda q: q.type == "number" and not (q.direct or q.items)
    ),
    "For {ids}, the score is worked out on the device, where an item that was declined or not "
    "asked counts as its lowest value.": lambda q: q.items,
    "The answers to {ids} were recorded as given, with no coins.": lambda q: q.direct,
}


def reading_notes(answers: Iterable[Answers]) -> list[str]:
    """What the figures of these questions mean, where a row does not show it."""
    questions = [each.question for each in answers if each.question]
    return [
        note
        for statement, applies in _READINGS.items()
        for note in said_of((q.id for q in questions if applies(q)), statement)
    ]
