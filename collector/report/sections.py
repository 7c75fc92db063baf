"""Result rows as a reader wants them: a section a question, in the survey's own words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from client import Survey
from client.question import SKIP, Question, in_language
from collector.report.axis import Axis
from estimator.analysis.shares import MEAN, is_mean
from estimator.output.result import Row

MOST_DRAWN = 300
WAYS = {"included": "with busy addresses", "excluded": "without busy addresses"}
"""What tells apart the two rows of a figure that is given both ways."""

_KINDS = {"yes_no": "yes or no", "choice": "one choice", "checklist": "any that apply"}
_CAPTIONS = {
    "estimate": "Estimated {}",
    "difference": "Difference in the {}",
}


class Line(NamedTuple):
    label: str
    n: str
    estimate: str
    interval: str
    se: str
    p: str | None
    row: Row


@dataclass(frozen=True)
class Panel:
    """Rows that share an axis. There is none where they are too many, or have no estimate."""

    caption: str
    lines: list[Line]
    axis: Axis | None
    mean: bool
    difference: bool


@dataclass(frozen=True)
class Section:
    """`wordings` has each text that the question was asked in, with the arms that used it."""

    id: str
    kind: str
    wordings: dict[str, list[str]]
    panels: list[Panel]


def sections(surveys: Sequence[Survey], rows: Sequence[Row], prefix: str = "") -> Iterator[Section]:
    """`prefix` goes before each group's label."""
    by_question: dict[str, list[Row]] = {}
    for row in rows:
        by_question.setdefault(row["question"], []).append(row)
    for id, own in by_question.items():
        asked = [(survey, survey.question(id)) for survey in surveys if id in survey.columns]
        wordings: dict[str, list[str]] = {}
        labels = {SKIP: "Prefer not to say"}
        for survey, question in asked:
            wordings.setdefault(in_language(question.text, survey.language), []).append(survey.id)
            labels = {o.id: in_language(o.text, survey.language) for o in question.options} | labels
        questions = [question for _, question in asked]
        panels = list(_panels(questions, own, labels, prefix))
        yield Section(id, _KINDS.get(questions[0].type, questions[0].type), wordings, panels)


def _panels(
    questions: Sequence[Question], rows: Sequence[Row], labels: dict[str, str], prefix: str
) -> Iterator[Panel]:
    split: dict[tuple[bool, str], list[Row]] = {}
    for row in rows:
        mean = any(is_mean(question, row) for question in questions)
        split.setdefault((mean, row.get("kind", "estimate")), []).append(row)
    values = [value for question in questions for value in question.values]
    for (mean, kind), own in sorted(split.items(), key=lambda item: not item[0][0]):
        names = _names(own, {MEAN: "Mean"} if mean else labels, prefix)
        what = "mean" if mean else "share" if values else "share who said yes"
        lines = [_line(name, row, mean) for name, row in zip(names, own, strict=True)]
        difference = kind == "difference"
        axis = _axis(own, values if mean and not difference else [0])
        yield Panel(_CAPTIONS[kind].format(what), lines, axis, mean, difference)


def _names(rows: Sequence[Row], labels: dict[str, str], prefix: str) -> list[str]:
    """Each row's option, its group, or both where it takes both to tell the rows apart."""
    options = [labels.get(row["option"], "Yes") for row in rows]
    if not any(row["group"] for row in rows):
        return options
    groups = ["Everyone" if row["group"] is None else prefix + row["group"] for row in rows]
    if all(row["option"] == rows[0]["option"] != SKIP for row in rows):
        return groups
    return [f"{option} · {group}" for option, group in zip(options, groups, strict=True)]


def _line(label: str, row: Row, mean: bool) -> Line:
    def show(key: str) -> str:
        """With enough decimals for two digits of the interval's width."""
        if row[key] is None:
            return "–"
        exponent = int(f"{row['high'] - row['low']:e}".partition("e")[2])
        if mean:
            return f"{row[key]:,.{max(0, 1 - exponent)}f}"
        return f"{row[key]:.{max(1, -1 - exponent)}%}"

    interval = "–" if row["low"] is None else f"{show('low')} to {show('high')}"
    p = row.get("p")
    tested = None if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
    if "busy" in row:
        label += f" · {WAYS[row['busy']]}"
    return Line(label, f"{row['n']:,}", show("estimate"), interval, show("se"), tested, row)


def _axis(rows: Sequence[Row], scale: Sequence[float]) -> Axis | None:
    """It holds every figure, and all of `scale`."""
    if len(rows) > MOST_DRAWN or all(row["estimate"] is None for row in rows):
        return None
    ends = [row[key] for row in rows for key in ("estimate", "low", "high")]
    return Axis.around([*ends, *scale])
