"""Result rows as a reader wants them: a section a question, in the survey's own words."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from client import Survey
from client.question import SKIP, Question, in_language
from estimator.collected.results import MEAN, Row, is_mean
from estimator.plots import MOST_ROWS, interval_plot, render

_KINDS = {"yes_no": "yes or no", "choice": "one choice", "checklist": "any that apply"}
_CAPTIONS = {
    "estimate": "Estimated {}",
    "difference": "Difference in the {}",
    "dodging": "Estimated share whose report is no whatever the coins",
}


class Line(NamedTuple):
    label: str
    n: str
    estimate: str
    interval: str
    se: str
    kind: str
    p: str | None


@dataclass(frozen=True)
class Panel:
    """Rows that share an axis. `plot` is a data URL, or None where there are too many or none."""

    caption: str
    lines: list[Line]
    plot: str | None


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
        plot = _plot(own, names, values if mean else None, difference=kind == "difference")
        yield Panel(_CAPTIONS[kind].format(what), lines, plot)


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
    return Line(
        label, f"{row['n']:,}", show("estimate"), interval, show("se"), row["interval"], tested
    )


def _plot(
    rows: Sequence[Row], names: list[str], scale: list[float] | None, *, difference: bool
) -> str | None:
    """A mean is drawn on its question's whole `scale`."""
    if len(rows) > MOST_ROWS or all(row["estimate"] is None for row in rows):
        return None
    reference = 0 if difference else None
    figure = interval_plot(rows, labels=names, percent=scale is None, reference=reference)
    if scale and not difference and min(scale) < max(scale):
        figure.axes[0].set_xlim(min(scale), max(scale))
    return f"data:image/svg+xml;base64,{base64.b64encode(render(figure)).decode()}"
