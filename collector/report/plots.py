"""Any result as a reader sees it: tables whose rows are also the lines of an interval plot.

`sections` gives a card for each question, in the survey's own words. In a template, `{{ panel }}`
draws one of its panels, which plots.css styles.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from client import Survey
from client.question import NOT_ASKED, SKIP, Question, in_language
from collector.report.axis import Axis
from collector.report.templating import TEMPLATES
from estimator.analysis.shares import is_mean
from estimator.data.direct import column_names
from estimator.data.keys import AnswerRef, Subgroup
from estimator.output.result import Result, Row

MOST_DRAWN = 300
COLORS = 5

_NO_ANSWER = {SKIP: "preferred not to say", NOT_ASKED: "were not asked"}


class Line(NamedTuple):
    """`label` is an option or a term, and `group` tells the lines of one label apart."""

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


class Crossing(NamedTuple):
    """The question whose true answers split a result, and what to call each subgroup.

    Where its answers are `noisy`, nobody knows who is in which subgroup.
    """

    by: str
    wording: str
    labels: Mapping[str, str]
    noisy: bool

    @staticmethod
    def of(survey: Survey, by: str | None) -> "Crossing | None":
        id, option = AnswerRef.parse(by or "")
        noisy = id in [question.id for question in survey.questions]
        if not (noisy or by in column_names(survey.direct)):
            return None
        kind, options = survey.question(id).type, survey.labels(id)
        verb = {"checklist": "ticked", "number": "answered near" if noisy else "answered"}
        labels = {cell: f"{verb.get(kind, 'answered')} “{text}”" for cell, text in options.items()}
        if kind == "yes_no":
            labels = {"yes": "answered yes", "no": "answered no"}
        elif option:
            rest = "did not tick it" if kind == "checklist" else "answered otherwise"
            labels = {"yes": labels.get(option, option), "no": rest}
        if noisy and survey.question(id).show_if and (kind == "yes_no" or option):
            labels["no"] += " or were not asked"
        return Crossing(str(by), survey.wording(id), labels | _NO_ANSWER, noisy)

    def takes_in_unasked(self, survey: Survey, id: str) -> bool:
        """Whether this follow-up's shares in a subgroup count those who were not asked it."""
        branch = survey.question(id).show_if
        return bool(self.noisy and branch and not survey.question(branch.question).direct)

    def name(self, subject: object) -> str | None:
        """The estimator's remarks name a subgroup by its ids, which readers never saw."""
        if isinstance(subject, Subgroup):
            return f"who {self.labels[subject.label]}"
        return f"“{self.wording}”" if subject == AnswerRef.parse(self.by) else None


@dataclass(frozen=True, kw_only=True)
class Panel:
    """Lines that share an axis and a unit. The axis always holds the values in `scale`.

    `kind` is the rows' own. Any but "estimate" is a contrast, which has a sign.
    A line marks the `reference`, where there is no effect.
    """

    caption: str
    lines: list[Line]
    level: float
    kind: str
    percent: bool
    scale: Sequence[float]
    reference: float
    crossing: Crossing | None

    @property
    def contrast(self) -> bool:
        return self.kind != "estimate"

    @cached_property
    def counted(self) -> bool:
        """Whether each line's number of reports is known."""
        noisy = self.crossing and self.crossing.noisy
        return not noisy and all("n" in line.row for line in self.lines)

    @cached_property
    def sized(self) -> bool:
        """Whether the lines are of groups or waves, whose sizes are worth a column."""
        split = any(line.row.get("group") or "wave" in line.row for line in self.lines)
        return split and self.counted and not self.contrast

    @cached_property
    def tested(self) -> bool:
        return any(line.row.get("p") is not None for line in self.lines)

    @cached_property
    def approximate(self) -> bool:
        """Whether all the intervals are. Otherwise each line says so for itself."""
        return all(line.approximate for line in self.lines)

    @property
    def interval_name(self) -> str:
        return f"{'Approximate ' if self.approximate else ''}{self.level * 100:.10g}% interval"

    @cached_property
    def axis(self) -> Axis | None:
        """There is none for lines that are too many, or have no estimate."""
        if len(self.lines) > MOST_DRAWN or all(line.estimate is None for line in self.lines):
            return None
        ends = [end for line in self.lines for end in (line.estimate, line.low, line.high)]
        return Axis.around([*ends, *self.scale])

    @cached_property
    def places(self) -> int:
        """Enough decimals for two digits of the narrowest interval's width."""
        widths = [line.high - line.low for line in self.lines if line.high and line.low is not None]
        exponent = int(f"{min(filter(None, widths), default=1):e}".partition("e")[2])
        return max(1, -1 - exponent) if self.percent else max(0, 1 - exponent)

    def write(self, value: float | None, places: int | None = None) -> str:
        """Shares in percent, their contrasts in points, and anything else in its own units."""
        if value is None:
            return "–"
        return self._written(value, f".{self.places if places is None else places}f")

    def tick(self, value: float) -> str:
        return self._written(value, ".12g")

    def interval(self, line: Line) -> str:
        if line.low is None or line.high is None:
            return line.row.get("withheld") or "cannot be told"
        said = line.approximate and not self.approximate
        return f"{self.write(line.low)} to {self.write(line.high)}{' (approx.)' if said else ''}"

    def p(self, line: Line) -> str:
        p = line.row.get("p")
        return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"

    def __html__(self) -> str:
        return TEMPLATES.get_template("plot.html").render(panel=self)

    def _written(self, value: float, form: str) -> str:
        sign = "+" if self.contrast and value else ""
        unit = "%" if self.percent and not self.contrast else ""
        return f"{value * (100 if self.percent else 1):{sign}z,{form}}{unit}".replace("-", "−")


@dataclass(frozen=True, kw_only=True)
class QuestionCard:
    """One question's panels. `wordings` has each text that it was asked in, with who used it."""

    id: str
    question: Question | None
    wordings: dict[str, list[str]]
    hint: str
    panels: list[Panel]

    @property
    def title(self) -> str:
        return next(iter(self.wordings), self.id)


def sections(
    result: Result, surveys: Sequence[Survey] = (), by: str | None = None
) -> list[QuestionCard]:
    """`by` is what the result was split by. Rows of no question, such as terms, share one card."""
    by_question: dict[str, list[Row]] = {}
    for row in result.rows:
        by_question.setdefault(row.get("question") or "", []).append(row)
    crossing = Crossing.of(surveys[0], by) if surveys else None
    found = []
    for id, rows in by_question.items():
        asking = [survey for survey in surveys if id in survey.columns]
        wordings: dict[str, list[str]] = {}
        labels: dict[str, str] = {}
        for survey in asking:
            wordings.setdefault(survey.wording(id), []).append(survey.id)
            labels = survey.labels(id) | labels
        question = asking[0].question(id) if asking else None
        hint = in_language(question.hint, asking[0].language) if question else ""
        whose = "people"
        if question and question.show_if:
            everyone = crossing and crossing.takes_in_unasked(asking[0], id)
            whose = "people, whether asked or not" if everyone else "those who were asked"
        panels = list(_panels(result.with_rows(rows), question, labels, crossing, whose))
        found.append(
            QuestionCard(id=id, question=question, wordings=wordings, hint=hint, panels=panels)
        )
    return found


def _panels(
    result: Result,
    question: Question | None,
    labels: Mapping[str, str],
    crossing: Crossing | None,
    whose: str,
) -> Iterator[Panel]:
    """Means come before shares, and estimates before their contrasts."""
    grouped = any(row.get("group") for row in result.rows)
    in_waves = "wave" in result.rows[0]
    value, colors = result.plotting.get("value", "estimate"), dict[str, int]()
    split: dict[tuple[bool, str], list[Line]] = {}
    for row in result.rows:
        mean, kind = bool(question and is_mean(question, row)), row.get("kind") or "estimate"
        name = row.get("term") or row.get("option") or ""
        group = _group(row, crossing.labels if crossing else {}, grouped)
        track = row["group"] if in_waves else group  # A group keeps its colour from wave to wave.
        colored = kind == "estimate" or in_waves
        color = colors.setdefault(track, len(colors) % COLORS) if colored else 0
        approximate = "approximate" in row["interval"] if "interval" in row else result.approximate
        label = "Mean" if mean else labels.get(name, name)
        line = Line(label, group, color, row[value], row["low"], row["high"], approximate, row)
        split.setdefault((mean, kind), []).append(line)
    for (mean, kind), lines in sorted(split.items(), key=lambda item: not item[0][0]):
        percent = result.plotting.get("percent", True) and not mean
        reference = result.plotting.get("reference", 0)
        scale = [0, 0.05] if percent else [reference]
        if question and mean:
            caption = _mean_caption(question, labels, kind)
        elif kind == "estimate":
            caption = f"Share of {whose}"
        else:
            caption = f"{kind.capitalize()} in the share, in percentage points"
        yield Panel(
            caption=result.plotting.get("axis") or caption,
            lines=lines,
            level=result.level,
            kind=kind,
            percent=percent,
            scale=question.values if question and mean and kind == "estimate" else scale,
            reference=reference,
            crossing=crossing,
        )


def _group(row: Row, labels: Mapping[str, str], grouped: bool) -> str:
    group = row.get("group") or ""
    parts = [labels.get(group, group) or ("everyone" if grouped else "")]
    if "wave" in row:
        parts = [*(parts if grouped else ()), row["wave"]]
    if "always_no" in row:
        share = row["always_no"]
        parts.append(f"if {share * 100:g}% always say no" if share else "if all are frank")
    return " · ".join(filter(None, parts))


def _mean_caption(question: Question, labels: Mapping[str, str], kind: str) -> str:
    """It says what the ends of the scale stand for."""
    ends = []
    for value in min(question.values), max(question.values):
        number, label = f"{value:,.12g}", labels[question.cells[question.values.index(value)]]
        plain = question.type == "number" or label in (number, f"{value:.12g}")
        ends.append(number if plain else f"{number} ({label.removeprefix(f'{number}: ')})")
    what = "Mean" if kind == "estimate" else f"{kind.capitalize()} in the mean"
    return f"{what}, on a scale from {ends[0]} to {ends[1]}"
