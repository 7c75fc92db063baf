"""A report's first page: findings in plain sentences, and what this sample cannot tell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collector.report.plots import Line, Panel, QuestionCard

MOST_FINDINGS = 6
MOST_CLAUSES = 3
"""These two keep it to a page."""

VAGUE = 0.5
"""An interval that spans more than this part of its scale is given with no estimate."""


class KeyFinding(NamedTuple):
    """`headline` repeats the first figure, with its margin and its label, unless it is vague."""

    card: QuestionCard
    sentences: list[str]
    headline: tuple[str, ...] = ()


class Summary(NamedTuple):
    findings: list[KeyFinding]
    more: int
    unknown: list[str]


class _Figure(NamedTuple):
    """A line that has an estimate and an interval, rounded no finer than its margin warrants."""

    line: Line
    panel: Panel
    estimate: float
    low: float
    high: float

    @property
    def wave(self) -> str | None:
        return self.line.row.get("wave")

    @property
    def reach(self) -> float:
        """To the further end of the interval, in the units that are written."""
        reach = max(self.high - self.estimate, self.estimate - self.low)
        return reach * 100 if self.panel.percent else reach

    @property
    def places(self) -> int:
        return max(0, -int(f"{self.reach / 2:e}".partition("e")[2]))

    @property
    def margin(self) -> str:
        return f"±{self.reach:,.{self.places}f}{' points' if self.panel.percent else ''}"

    @property
    def vague(self) -> bool:
        span = 1 if self.panel.percent else max(self.panel.scale) - min(self.panel.scale)
        return self.high - self.low > VAGUE * span

    @property
    def perhaps_nobody(self) -> bool:
        return self.panel.percent and self.low <= 0

    def write(self, value: float) -> str:
        return self.panel.write(value, self.places)

    def __str__(self) -> str:
        if self.vague:
            return f"anywhere from {self.write(self.low)} to {self.write(self.high)}"
        if self.perhaps_nobody:
            return f"at most {self.write(self.high)}"
        return f"about {self.write(self.estimate)} ({self.margin})"


def summary(cards: Sequence[QuestionCard]) -> Summary:
    """Questions are numbered from 1, in the order of `cards`."""
    doubts: dict[str, list[str]] = {}
    for number, card in enumerate(cards, 1):
        for doubt in dict.fromkeys(_doubts(card)):
            doubts.setdefault(doubt, []).append(str(number))
    unknown = [
        doubt.format(f"question{'s' if len(numbers) > 1 else ''} {_listed(numbers)}")
        for doubt, numbers in doubts.items()
    ]
    findings = [_finding(card) for card in cards[:MOST_FINDINGS]]
    return Summary(findings, len(cards) - len(findings), unknown)


def _figures(panel: Panel) -> list[_Figure]:
    return [
        _Figure(line, panel, line.estimate, line.low, line.high)
        for line in panel.lines
        if line.estimate is not None and line.low is not None and line.high is not None
    ]


def _leading(card: QuestionCard) -> list[_Figure]:
    """The mean, or else the shares from the largest down, of the first group that has any.

    In a series they are those of its latest wave.
    """
    figures = _figures(card.panels[0])
    first = [each for each in figures if each.line.row["group"] == figures[0].line.row["group"]]
    latest = [each for each in first if each.wave == first[-1].wave]
    own = [each for each in latest if each.line.group == latest[0].line.group]
    return sorted(own, key=lambda each: -each.estimate)


def _contrasts(card: QuestionCard) -> list[_Figure]:
    return [each for panel in card.panels if panel.contrast for each in _figures(panel)]


def _is_clear(contrast: _Figure) -> bool:
    return contrast.low > 0 or contrast.high < 0


def _finding(card: QuestionCard) -> KeyFinding:
    if not (leading := _leading(card)):
        return KeyFinding(card, ["There are too few reports for a figure."])
    top = leading[0]
    if top.panel.percent:
        verb = "tick" if card.question and card.question.type == "checklist" else "answer"
        said = _listed([f"{each} {verb} “{each.line.label}”" for each in leading[:MOST_CLAUSES]])
    else:
        said = f"the average is {top}{top.panel.caption.removeprefix('Mean')}"
    if card.question and card.question.show_if:
        said = f"of those who were asked, {said}"
    if _whom(top) not in ("", "everyone"):
        said = f"for {_whom(top)}, {said}"
    if top.wave:
        said = f"in {top.wave}, {said}"
    sentences = [f"{said[0].upper()}{said[1:]}.", *_earlier(top), *_groups(top)]
    sentences += _differences(card)
    if top.vague or top.perhaps_nobody:
        return KeyFinding(card, sentences)
    return KeyFinding(card, sentences, (top.write(top.estimate), top.margin, top.line.name))


def _earlier(top: _Figure) -> Iterator[str]:
    """The same figure in the waves just before."""
    before = [
        f"{each} in {each.wave}"
        for each in _figures(top.panel)
        if (each.line.label, _whom(each)) == (top.line.label, _whom(top)) and each.wave != top.wave
    ]
    if before:
        what = f"“{top.line.label}”" if top.panel.percent else "It"
        yield f"{what} was {_listed(before[-MOST_CLAUSES:])}."


def _groups(top: _Figure) -> Iterator[str]:
    """The same figure in the other groups, or in the lowest and the highest of many."""
    others = [
        each
        for each in _figures(top.panel)
        if (each.line.label, each.wave) == (top.line.label, top.wave) and each.line is not top.line
    ]
    what = (
        f"The share for “{top.line.label}”"
        if top.panel.percent and top.line.label != "Yes"
        else "It"
    )
    if len(others) > MOST_CLAUSES:
        low, *_, high = sorted(others, key=lambda each: each.estimate)
        yield f"{what} runs from {low} for {_whom(low)} to {high} for {_whom(high)}."
    elif others:
        yield f"{what} is {_listed([f'{each} for {_whom(each)}' for each in others])}."


def _whom(figure: _Figure) -> str:
    group = " ".join(part for part in figure.line.group.split(" · ") if part != figure.wave)
    return f"those who {group}" if figure.panel.crossing and figure.line.row["group"] else group


def _differences(card: QuestionCard) -> Iterator[str]:
    clear = [each for each in _contrasts(card) if _is_clear(each)]
    clear.sort(key=lambda each: each.panel.kind != "trend")
    for each in clear[: MOST_CLAUSES - 1]:
        what = f"“{each.line.label}”" if each.panel.percent else "the average"
        size = f"{each.write(each.estimate)} ({each.margin})"
        if each.wave and _whom(each) not in ("", "everyone"):
            what += f" for {_whom(each)}"
        if each.panel.kind == "trend":
            yield f"The trend in {what} is clear: about {size} {each.wave}."
        else:
            compared = each.wave or each.line.group
            yield f"The {each.panel.kind} in {what} is clear: {compared} is about {size}."


def _doubts(card: QuestionCard) -> Iterator[str]:
    """Sentences with a place for the questions that they are true of."""
    if not (leading := _leading(card)):
        yield "Anything about {}: there are too few reports."
        return
    figures, contrasts = _figures(card.panels[0]), _contrasts(card)
    if len(figures) < len(card.panels[0].lines):
        yield "Some groups’ answers to {}: those groups are too small."
    if any(each.vague for each in figures):
        yield "Some figures of {} with any precision: their margins span half the scale."
    if any(each.perhaps_nobody for each in leading):
        yield "Whether anybody at all gave the rarest answer to {}: its margin reaches zero."
    if len(leading) > 1 and leading[0].low <= leading[1].high:
        yield "Which answer to {} is the commonest: the margins overlap."
    if contrasts and not any(map(_is_clear, contrasts)):
        yield "Whether there is any difference on {}: there may be one, or none."
    if len(contrasts) > 1 and any(map(_is_clear, contrasts)):
        yield "Whether every clear difference on {} is real: among many, a few arise by chance."
    untested = not contrasts or leading[0].wave
    if untested and len({each.line.row["group"] for each in figures} - {None}) > 1:
        yield "Whether the groups truly differ on {}: no difference was tested."


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
