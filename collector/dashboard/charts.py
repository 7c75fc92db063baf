"""Result rows laid out as tables whose rows are also the lines of an interval plot."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from client.question import SKIP, Question, in_language
from client.survey import Survey
from collector.report.axis import Axis
from estimator.collected.comparison import DODGING
from estimator.collected.results import Row, is_mean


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
    survey: Survey,
    question: Question,
    rows: Sequence[Row],
    groups: Mapping[str, str],
) -> Iterator[Panel]:
    options = option_names(survey, question)
    colors = {group: place for place, group in enumerate(dict.fromkeys(r["group"] for r in rows))}

    def kind(row: Row) -> tuple[bool, bool]:
        return is_mean(question, row), row.get("kind") == "difference"

    means_first = sorted(rows, key=lambda row: (not kind(row)[0], kind(row)[1]))
    for (mean, difference), run in groupby(means_first, key=kind):
        lines = [
            Line(
                "Mean" if mean else options.get(row["option"]) or row["option"],
                groups.get(row["group"]) or row["group"] or "",
                0 if difference else colors[row["group"]] % 5,
                row,
            )
            for row in run
        ]
        ends = [line.row[key] for line in lines for key in ("estimate", "low", "high")]
        ends += question.values if mean and not difference else [0, 0 if mean else 0.05]
        yield Panel(mean, difference, Axis.around(ends), lines)


def option_names(survey: Survey, question: Question) -> dict[str, str]:
    own = {option.id: in_language(option.text, survey.language) for option in question.options}
    return {"yes": "Yes", "no": "No", SKIP: "Prefer not to say", DODGING: "Dodging"} | own
