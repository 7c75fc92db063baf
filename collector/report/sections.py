"""Result rows as a reader wants them: a section a question, in the survey's own words."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from client import Survey
from client.question import SKIP, Question, in_language
from estimator.collected.results import Row, is_mean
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


def percent(value: float | None) -> str:
    return "–" if value is None else f"{value * 100:.1f}%"


def _panels(
    questions: Sequence[Question], rows: Sequence[Row], labels: dict[str, str], prefix: str
) -> Iterator[Panel]:
    split: dict[tuple[bool, str], list[Row]] = {}
    for row in rows:
        mean = any(is_mean(question, row) for question in questions)
        split.setdefault((mean, row.get("kind", "estimate")), []).append(row)
    for (mean, kind), own in split.items():
        grouped, several = any(row["group"] for row in own), len({row["option"] for row in own}) > 1
        names = []
        for row in own:
            option = "Mean" if mean else labels.get(row["option"], row["option"].capitalize())
            group = "Everyone" if row["group"] is None else prefix + row["group"]
            whole = f"{option} · {group}" if several or row["option"] == SKIP else group
            names.append(whole if grouped else option)
        what = "mean" if mean else "share who said yes" if not questions[0].options else "share"
        caption = _CAPTIONS[kind].format(what)
        lines = [_line(name, row, mean) for name, row in zip(names, own, strict=True)]
        yield Panel(caption, lines, _plot(own, names, mean=mean, difference=kind == "difference"))


def _line(label: str, row: Row, mean: bool) -> Line:
    def show(key: str) -> str:
        if not mean or row[key] is None:
            return percent(row[key])
        # Enough decimals to show two digits of the interval's width.
        exponent = int(f"{row['high'] - row['low']:e}".partition("e")[2])
        return f"{row[key]:,.{max(0, 1 - exponent)}f}"

    interval = "–" if row["low"] is None else f"{show('low')} to {show('high')}"
    p = row.get("p")
    tested = None if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
    return Line(
        label, f"{row['n']:,}", show("estimate"), interval, show("se"), row["interval"], tested
    )


def _plot(rows: Sequence[Row], names: list[str], *, mean: bool, difference: bool) -> str | None:
    if len(rows) > MOST_ROWS or all(row["estimate"] is None for row in rows):
        return None
    figure = interval_plot(
        rows, labels=names, percent=not mean, reference=0 if difference else None
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(render(figure)).decode()}"
