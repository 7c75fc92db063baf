"""Result rows laid out as tables whose rows are also the lines of an interval plot."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from client.question import SKIP, Question, in_language
from client.survey import Survey
from collector.report.axis import Axis
from collector.report.sections import WAYS
from estimator.analysis.shares import is_mean
from estimator.output.result import Row


@dataclass(frozen=True)
class Line:
    option: str
    group: str
    color: int
    row: Row


@dataclass(frozen=True)
class Panel:
    """Lines that share an axis: shares, means, or differences of either."""

    mean: bool
    difference: bool
    axis: Axis
    lines: list[Line]

    def write(self, value: float, *, tick: bool = False) -> str:
        """Shares in percent, their differences in points, and means in their own units."""
        scale, (first, second) = 1 if self.mean else 100, self.axis.ticks[:2]
        places = -math.floor(math.log10((second - first) * scale * 1.001 or 1))
        places = max(0, places) if tick else max(0, places + 2) if self.mean else 1
        sign = "+" if self.difference and value else ""
        unit = "" if self.mean or self.difference else "%"
        return f"{value * scale:{sign},.{places}f}{unit}".replace("-", "−")


def panels(
    question: Question,
    rows: Sequence[Row],
    options: Mapping[str, str],
    groups: Mapping[str, str],
) -> Iterator[Panel]:
    labels = dict.fromkeys(_label(row, groups) for row in rows)
    colors = {label: place for place, label in enumerate(labels)}

    def kind(row: Row) -> tuple[bool, bool]:
        return is_mean(question, row), row.get("kind") == "difference"

    means_first = sorted(rows, key=lambda row: (not kind(row)[0], kind(row)[1]))
    for (mean, difference), run in groupby(means_first, key=kind):
        lines = [
            Line(
                "Mean" if mean else options.get(row["option"]) or row["option"],
                _label(row, groups),
                0 if difference else colors[_label(row, groups)] % 5,
                row,
            )
            for row in run
        ]
        ends = [line.row[key] for line in lines for key in ("estimate", "low", "high")]
        ends += question.values if mean and not difference else [0, 0 if mean else 0.05]
        yield Panel(mean, difference, Axis.around(ends), lines)


def _label(row: Row, groups: Mapping[str, str]) -> str:
    """What tells a row from the others of its option."""
    dodging = f"if {row['always_no'] * 100:g}% always answer no" if "always_no" in row else None
    parts = groups.get(row["group"]) or row["group"], dodging, WAYS.get(row.get("busy", ""))
    return " · ".join(filter(None, parts))


def option_names(survey: Survey, question: Question) -> dict[str, str]:
    own = {option.id: in_language(option.text, survey.language) for option in question.options}
    return {"yes": "Yes", "no": "No", SKIP: "Prefer not to say"} | own
