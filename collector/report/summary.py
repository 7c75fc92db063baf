"""A report's first page: findings in plain sentences, and what this sample cannot tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from client.errors import names
from client.question import SKIP
from collector.report.comparisons import Family
from collector.report.figures import Figure, figures
from collector.report.plots import QuestionCard
from collector.report.study import Study
from estimator.data.keys import REST, AnyOfName
from estimator.inference.confidence import Confidence
from estimator.output.panels import scale_in_words
from estimator.output.wording import Wording

MOST_FINDINGS = 6
MOST_CLAUSES = 3
"""These two keep it to a page."""


class KeyFinding(NamedTuple):
    """`arms` holds each arm's wording and figures. `headline` repeats the first figure."""

    card: QuestionCard
    sentences: list[str]
    arms: Sequence[tuple[str, str]] = ()
    headline: Figure | None = None


@dataclass(frozen=True)
class Summary:
    """`cards` hold the whole sample's figures, or the arms', and the contrasts to look at."""

    study: Study
    cards: Sequence[QuestionCard]
    wording: Wording
    confidence: Confidence

    @property
    def more(self) -> int:
        return len(self.cards[MOST_FINDINGS:])

    @cached_property
    def family(self) -> Family:
        shown = self.cards[:MOST_FINDINGS]
        return Family([test for card in shown for test in _tests(card)], self.confidence)

    @cached_property
    def findings(self) -> list[KeyFinding]:
        return list(map(self._finding, self.cards[:MOST_FINDINGS]))

    @cached_property
    def unknown(self) -> list[str]:
        """Questions are numbered from 1, in the order of the cards."""
        limitations: dict[tuple[str, str], list[str]] = {}
        for number, card in enumerate(self.cards[:MOST_FINDINGS], 1):
            for limitation in dict.fromkeys(self._limitations(card)):
                limitations.setdefault(limitation, []).append(str(number))
        return [
            f"{before} question{'s' if len(numbers) > 1 else ''} {_listed(numbers)}{after}"
            for (before, after), numbers in limitations.items()
        ]

    def _finding(self, card: QuestionCard) -> KeyFinding:
        if _is_fixed(card):
            return KeyFinding(card, ["Set by the weighting, so this is no finding."])
        if not (estimates := _estimates(card)):
            return KeyFinding(card, ["There are too few responses for a figure."])
        compared = list(self._comparisons(card))
        if self.study.kind == "experiment":
            arms = [
                (arm.survey.wording(card.id), f"In arm {arm.name}, {_levels(card, own, words)}.")
                for arm in self.study.arms
                if (own := [each for each in estimates if each.line.row["group"] == arm.name])
                and (words := Wording([arm.survey]))
            ]
            return KeyFinding(card, compared, arms)
        latest = _latest(estimates)
        top, said = _leading(latest)[0], _levels(card, latest, self.wording)
        said = f"In {_wave(top)}, {said}." if _wave(top) else f"{_capital(said)}."
        earlier = [
            f"{each} in {_wave(each)}"
            for each in estimates
            if each.line.label == top.line.label and each is not top
        ]
        what = f"“{top.line.label}”" if len(latest) > 1 else "It"
        before = [f"{what} was {_listed(earlier[-MOST_CLAUSES:])}."] if earlier else []
        return KeyFinding(card, [said, *before, *compared], headline=top if top.margin else None)

    def _comparisons(self, card: QuestionCard) -> Iterator[str]:
        in_time = [test for test in _tests(card) if _is_over_time(test)]
        if in_time:
            clear = sorted(self.family.clear(in_time), key=lambda test: test.panel.kind != "trend")
            yield from (self._change(card, test) for test in clear[: MOST_CLAUSES - 1])
            if not clear:
                steps = [test for test in in_time if test.panel.kind != "trend"] or in_time
                yield f"The waves cannot be told apart. {self._missed('change', steps)}"
        if between := [test for test in _tests(card) if not _is_over_time(test)]:
            clear = self.family.clear(between)
            yield from (self._difference(card, test) for test in clear[:MOST_CLAUSES])
            if more := len(clear[MOST_CLAUSES:]):
                yield f"{more:,} smaller difference{'s are' if more > 1 else ' is'} clear too."
            claimed = {test.line.row["group"] for test in clear}
            if rest := [test for test in between if test.line.row["group"] not in claimed]:
                yield f"{self._alike(rest, bool(clear))} {self._missed('difference', rest)}"

    def _alike(self, tests: Sequence[Figure], others: bool) -> str:
        """What these tests could not find. Each is against one side: the rest, or the first arm."""
        noun = "arm" if self.study.kind == "experiment" else "group"
        sides = {test.line.row["group"].parts for test in tests}
        when = f" in {_wave(tests[0])}" if _wave(tests[0]) else ""
        if not (others or (noun == "arm" and len(sides) > 1)):
            return f"The {noun}s cannot be told apart{when}."
        second = _listed(list(dict.fromkeys(self._who(second) for _, second in sorted(sides))))
        return f"No {'other ' if others else ''}{noun} can be told apart from {second}{when}."

    def _change(self, card: QuestionCard, test: Figure) -> str:
        subject, rose = _subject(card, test), test.estimate > 0
        if test.panel.kind == "trend":
            size = test.size(per=test.line.row["wave"].parts[0])
            return f"The trend is clear: {subject} {'rose' if rose else 'fell'} by {size}."
        order = [arm.name for arm in self.study.arms]
        later, earlier = test.line.row["wave"].parts
        if order.index(later) < order.index(earlier):
            later, earlier, rose = earlier, later, not rose
        change = f"{subject} {'rose' if rose else 'fell'} by {test.size()}"
        return f"The change from {earlier} to {later} is clear: {change}."

    def _difference(self, card: QuestionCard, test: Figure) -> str:
        first, second = map(self._who, test.line.row["group"].parts)
        when = f" in {_wave(test)}" if _wave(test) else ""
        return (
            f"{_capital(_subject(card, test))} is clearly "
            f"{'higher' if test.estimate > 0 else 'lower'} for {first} than for {second}{when}, "
            f"by {test.size()}."
        )

    def _who(self, label: str) -> str:
        if label is REST:
            return "everyone else"
        if self.study.kind == "experiment":
            return f"arm {label}"
        words = self.wording.group(label, in_sentence=True)
        return words if any(each.question for each in self.wording.columns) else f"“{words}”"

    def _missed(self, what: str, tests: Sequence[Figure]) -> str:
        size, panel = self.family.missed(tests), tests[0].panel
        question = self.wording.question(tests[0].line.row["question"])
        span = max(question.values) - min(question.values) if question and not panel.percent else 1
        if size >= span:
            return f"Even the largest {what} could be missed."
        return f"A {what} of up to about {tests[0].amount(size)} could easily be missed."

    def _limitations(self, card: QuestionCard) -> Iterator[tuple[str, str]]:
        """The words before and after the numbers of the questions that they are true of."""
        if _is_fixed(card):
            return
        if not (estimates := _estimates(card)):
            yield "Anything about", ": there are too few responses."
            return
        latest = _leading(_latest(estimates))
        if any(each.vague for each in estimates):
            yield "Any precise figure for", ": the margins span half the scale."
        if not (card.question and card.question.direct):
            for each in (each for each in latest if each.perhaps_nobody and not each.vague):
                answer = f"Whether anyone’s true answer is “{each.line.label}” in"
                yield answer, ": the random noise alone could explain the responses."
        one_each = card.question and card.question.type == "choice" and not latest[0].line.group
        if one_each and len(latest) > 1 and latest[0].low <= latest[1].high:
            yield "Which answer to", " is the commonest: the margins overlap."
        if self.study.kind == "series" and not any(map(_is_over_time, _tests(card))):
            yield "Whether the waves differ on", ": this page tests no such difference."
        between = any(not _is_over_time(test) for test in _tests(card))
        splits = card.id in (column.question for column in self.wording.columns)
        if not (between or splits) and (self.wording.by or self.study.kind == "experiment"):
            noun = "groups" if self.wording.by else "arms"
            yield f"Whether the {noun} differ on", ": this page tests no such difference."


def _is_fixed(card: QuestionCard) -> bool:
    return any(line.fixed for panel in card.panels for line in panel.lines)


def _is_main(card: QuestionCard, figure: Figure) -> bool:
    """The page speaks of a mean, of "yes", or of the options. It leaves out those who decline."""
    option, kind = figure.line.row["option"], card.question.type if card.question else "yes_no"
    if kind in ("scale", "number"):
        return not figure.panel.percent
    return option not in ("no", SKIP) if kind == "yes_no" else option != SKIP


def _estimates(card: QuestionCard) -> list[Figure]:
    found = (each for panel in card.panels if not panel.contrast for each in figures(panel))
    return [each for each in found if _is_main(card, each)]


def _tests(card: QuestionCard) -> list[Figure]:
    found = (each for panel in card.panels if panel.contrast for each in figures(panel))
    tests = [each for each in found if _is_main(card, each) and each.line.row["p"] is not None]
    return [] if _is_fixed(card) else tests


def _is_over_time(test: Figure) -> bool:
    return test.line.row["group"] is None


def _wave(figure: Figure) -> str | None:
    return figure.line.row.get("wave")


def _latest(estimates: Sequence[Figure]) -> list[Figure]:
    """Those of the last wave or arm."""
    return [each for each in estimates if each.line.group == estimates[-1].line.group]


def _leading(estimates: Sequence[Figure]) -> list[Figure]:
    return sorted(estimates, key=lambda each: -each.estimate)[:MOST_CLAUSES]


def _predicate(card: QuestionCard, label: str) -> str:
    """What the people of a share do."""
    if isinstance(card.id, AnyOfName):
        return "give at least one of these answers"
    if card.question and card.question.items:
        return "reach this score"
    return (
        f"{'tick' if card.question and card.question.type == 'checklist' else 'answer'} “{label}”"
    )


def _subject(card: QuestionCard, figure: Figure) -> str:
    if not figure.panel.percent:
        return "the average"
    return f"the share who {_predicate(card, figure.line.label)}"


def _levels(card: QuestionCard, estimates: Sequence[Figure], wording: Wording) -> str:
    """The mean, or the largest shares."""
    question = wording.question(card.id)
    if question and question.scored:
        said = f"the average is {estimates[0]}, {scale_in_words(question, wording)}"
    else:
        said = _listed(
            [
                f"{each} {_predicate(card, wording.option(card.id, each.line.row['option']))}"
                for each in _leading(estimates)
            ]
        )
    return f"of those who were asked, {said}" if question and question.show_if else said


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]


def _listed(items: Sequence[str]) -> str:
    return names(items, most=len(items), naming=str)
