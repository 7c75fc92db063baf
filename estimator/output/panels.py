"""The one description of an interval plot. Matplotlib, the HTML table and the SVG all draw it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

from client.question import Question
from estimator.data.keys import SET_BY_WEIGHTING, TOO_FEW, Contrast, PerUnit
from estimator.output.rows import Row, plain
from estimator.output.wording import Wording

MOST_DRAWN = 300
COLORS = 5


class Plottable(Protocol):
    """What is drawn of a `Result`. `plotting` may hold any of these keys.

    `value` is the column of the dots, `axis` the caption, and `labels` the rows' names. `percent`
    is false where the figures are no shares, and `reference` is the value that means no effect.
    """

    @property
    def rows(self) -> Sequence[Row]: ...
    @property
    def plotting(self) -> Mapping[str, Any]: ...
    @property
    def level(self) -> float: ...
    @property
    def approximate(self) -> bool: ...


@dataclass(frozen=True)
class Axis:
    """Round ticks around a span of values.

    >>> Axis.around([0, None, 0.33]).ticks
    (0.0, 0.1, 0.2, 0.3, 0.4)
    """

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float | None]) -> Self:
        known = [value for value in values if value is not None]
        low, high = min(known), max(known)
        span = high - low or abs(high) or 1
        unit = 10.0 ** math.floor(math.log10(span / 5))
        step = next(unit * k for k in (1, 2, 5, 10) if span / (unit * k) <= 5 + 1e-9)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls(tuple(float(f"{k * step:.15g}") for k in range(first, last + 1)))

    def share(self, value: float) -> float:
        """The position of a value, as a part of the plot's width."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0] or 1)

    def at(self, value: float) -> str:
        return f"{self.share(value):.2%}"


class Line(NamedTuple):
    """A dot on its interval. `label` is an option or a term, and `group` tells its lines apart."""

    label: str
    group: str
    color: int
    estimate: float | None
    low: float | None
    high: float | None
    approximate: bool
    row: Row

    @property
    def name(self) -> str:
        return " · ".join(filter(None, [self.label, self.group]))

    @property
    def pooled(self) -> float | None:
        """The partially pooled estimate, which is drawn as a ring."""
        return self.row.get("pooled")

    @property
    def fixed(self) -> bool:
        """Whether the figure is a known margin that the sample was weighted to."""
        return self.row.get("interval") == SET_BY_WEIGHTING


@dataclass(frozen=True, kw_only=True)
class Panel:
    """Lines that share an axis and a unit. The axis always holds the values in `scale`.

    `kind` is the rows' own. A "test" has only p-values, and any other but "estimate" is a contrast,
    which has a sign. A rule marks the `reference`, where there is no effect. Where `counted`, each
    line's `n` is its own.
    """

    caption: str
    lines: list[Line]
    level: float
    kind: str
    percent: bool
    scale: Sequence[float]
    reference: float
    counted: bool

    @property
    def contrast(self) -> bool:
        return self.kind != "estimate"

    @cached_property
    def sized(self) -> bool:
        """Whether the lines are of groups or waves, whose sizes are worth a column."""
        split = any(line.row.get("group") or "wave" in line.row for line in self.lines)
        return split and self.counted and not self.contrast

    @cached_property
    def tested(self) -> bool:
        return any(line.row.get("p") is not None for line in self.lines)

    @cached_property
    def pooled(self) -> bool:
        return any(line.pooled is not None for line in self.lines)

    @cached_property
    def approximate(self) -> bool:
        """Whether all the intervals are. Otherwise each line says so for itself."""
        return all(line.approximate for line in self.lines)

    @property
    def interval_name(self) -> str:
        return f"{'Approximate ' if self.approximate else ''}{self.level * 100:.10g}% interval"

    @property
    def axis_title(self) -> str:
        rings = "; rings are pooled" if self.pooled else ""
        return (
            f"{self.caption} ({self.interval_name.lower()}{rings})"
            if self._widths
            else self.caption
        )

    @cached_property
    def axis(self) -> Axis | None:
        """There is none for lines that are too many, or have no estimate."""
        if len(self.lines) > MOST_DRAWN or all(line.estimate is None for line in self.lines):
            return None
        ends = [
            end for line in self.lines for end in (line.estimate, line.low, line.high, line.pooled)
        ]
        return Axis.around([*ends, *self.scale])

    @cached_property
    def places(self) -> int:
        """Enough decimals for two digits of the narrowest interval's width.

        With no intervals, enough for three digits of the largest figure.
        """
        largest = max((abs(line.estimate or 0) for line in self.lines), default=0)
        exponent = exponent_of(min(self._widths, default=largest / 10) or 1)
        return max(1, -1 - exponent) if self.percent else max(0, 1 - exponent)

    def write(self, value: float | None, places: int | None = None) -> str:
        """Shares in percent, their contrasts in points, and anything else in its own units."""
        if value is None:
            return "–"
        if places is None and self.reference == 1 and value:  # A ratio spans powers of ten.
            return self._written(value, f".{max(0, 2 - exponent_of(value))}f")
        return self._written(value, f".{self.places if places is None else places}f")

    def tick(self, value: float) -> str:
        return self._written(value, ".12g")

    def interval(self, line: Line) -> str:
        if line.fixed:
            return SET_BY_WEIGHTING
        if line.low is None or line.high is None:
            reason: str = line.row.get("withheld") or "cannot be told"
            return "too few responses" if reason == TOO_FEW else reason
        said = line.approximate and not self.approximate
        return f"{self.write(line.low)} to {self.write(line.high)}{' (approx.)' if said else ''}"

    def p(self, line: Line) -> str:
        p = line.row.get("p")
        return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"

    def n(self, line: Line) -> str:
        return "–" if line.row["n"] is None else f"{line.row['n']:,}"

    @cached_property
    def _widths(self) -> list[float]:
        ends = ((line.low, line.high) for line in self.lines)
        return [high - low for low, high in ends if low is not None and high and high > low]

    def _written(self, value: float, form: str) -> str:
        sign = "+" if self.contrast and value else ""
        unit = "%" if self.percent and not self.contrast else ""
        return f"{value * (100 if self.percent else 1):{sign}z,{form}}{unit}".replace("-", "−")


def exponent_of(value: float) -> int:
    """The power of ten of a number's first digit."""
    return math.floor(math.log10(abs(value)) + 1e-9)


def panels(result: Plottable, wording: Wording) -> Iterator[Panel]:
    """Each question's mean has its own panel, and all shares have one. Contrasts have others."""
    look, split = result.plotting, dict[tuple[bool, str | None, str], list[Line]]()
    for line in _lines(result, wording):
        mean, kind = _is_mean(result, line.row, wording), _kind(line.row)
        split.setdefault((mean, line.row["question"] if mean else None, kind), []).append(line)
    for (mean, id, kind), lines in sorted(split.items(), key=lambda item: not item[0][0]):
        percent, reference = look.get("percent", True) and not mean, look.get("reference", 0)
        scale: Sequence[float] = [0, 0.05] if percent else [reference]
        if kind == "test":
            of_terms = "term" in lines[0].row
            caption = (
                "Test of each term" if of_terms else "Test of any difference between the groups"
            )
        elif mean:
            question = wording.question(id)
            caption = _mean_caption(question, wording, kind)
            scale = scale if kind != "estimate" else question.values if question else []
        elif kind == "estimate":
            caption = f"Share of {_whose(lines, wording)}"
        else:
            caption = f"{kind.capitalize()} in the share, in percentage points"
        yield Panel(
            caption=look.get("axis") or caption,
            lines=lines,
            level=result.level,
            kind=kind,
            percent=percent,
            scale=scale,
            reference=reference,
            counted=not wording.noisy and all("n" in line.row for line in lines),
        )


def _kind(row: Row) -> str:
    """A model's tables have no column for it."""
    if "statistic" in row:
        return "test"
    compares = isinstance(row.get("group"), Contrast | PerUnit)
    return row.get("kind") or ("difference" if compares else "estimate")


def _is_mean(result: Plottable, row: Row, wording: Wording) -> bool:
    """A choice may have an option called "mean"."""
    if row.get("option") != "mean" or "value" in result.plotting:
        return False
    question = wording.question(row["question"])
    return not question or question.scored


def _lines(result: Plottable, wording: Wording) -> Iterator[Line]:
    rows, look, colors = result.rows, result.plotting, dict[str | None, int]()
    grouped = any(row.get("group") for row in rows)
    few = len({row.get("group") for row in rows if _kind(row) == "estimate"}) <= COLORS
    several = len({row.get("question") for row in rows}) > 1
    for place, row in enumerate(rows):
        id, option = row.get("question"), row.get("option")
        label = "Mean" if _is_mean(result, row, wording) else option and wording.option(id, option)
        label = " · ".join(filter(None, [id if several else None, label]))
        group = _group(row, wording, grouped)
        track = row["group"] if "wave" in row else group  # One colour from wave to wave.
        colored = few and (_kind(row) == "estimate" or "wave" in row)
        if term := row.get("term"):
            label, levels = wording.term(term)
            compared = row["group"].parts if isinstance(row.get("group"), Contrast) else ()
            group = levels or " minus ".join(wording.label(term, x) for x in compared) or group
        ends = (
            (None, None)
            if row.get("interval") == SET_BY_WEIGHTING
            else (row.get("low"), row.get("high"))
        )
        yield Line(
            look["labels"][place] if "labels" in look else label or id or "",
            group,
            colors.setdefault(track, len(colors) % COLORS) if colored else 0,
            plain(row.get(look.get("value", "estimate"))),
            plain(ends[0]),
            plain(ends[1]),
            "approximate" in row["interval"] if "interval" in row else result.approximate,
            row,
        )


def _group(row: Row, wording: Wording, grouped: bool) -> str:
    parts = [wording.group(row["group"]) if row.get("group") else "everyone" if grouped else ""]
    parts = [] if _kind(row) == "test" else parts
    parts.append(row.get("wave", ""))
    for share in (row[key] for key in ("always_no", "dodging") if row.get(key) is not None):
        parts.append(f"if {share * 100:g}% always say no" if share else "if all are frank")
    return " · ".join(filter(None, parts))


def _whose(lines: Sequence[Line], wording: Wording) -> str:
    """Split by a protected answer, a protected gate's follow-up counts those who were not asked."""
    id, *others = {line.row.get("question") for line in lines}
    question = wording.question(id)
    if others or not (question and question.show_if):
        return "people"
    survey = wording.asking(id)[0]
    behind_coins = any(id in survey.reach(q.id) for q in survey.questions if q.id != id)
    split = wording.noisy and any(line.row.get("group") for line in lines)
    return "people, whether asked or not" if split and behind_coins else "those who were asked"


def _mean_caption(question: Question | None, wording: Wording, kind: str) -> str:
    """It says what the ends of the scale stand for."""
    what = "Mean" if kind == "estimate" else f"{kind.capitalize()} in the mean"
    return f"{what}, {scale_in_words(question, wording)}" if question else what


def scale_in_words(question: Question, wording: Wording) -> str:
    ends = []
    for value in min(question.values), max(question.values):
        number = f"{value:,.12g}"
        label = wording.option(question.id, question.cells[question.mean_points.index(value)])
        unlabelled = question.type == "number" or label in (number, f"{value:.12g}")
        ends.append(
            number if unlabelled else f"“{label}”" if number in label else f"{number} ({label})"
        )
    return f"on a scale from {ends[0]} to {ends[1]}"
