"""From a researcher's TOML file to a survey with exact mechanisms, within its budget."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from client import limits
from client.errors import Refusal, nearest
from client.mechanisms import Mechanism
from client.mechanisms.coins import Coins
from client.mechanisms.die import Die
from client.mechanisms.linked import LinkedCoins
from client.mechanisms.rounding import best_points
from client.question import Option, Question
from client.report import report_bytes
from client.survey import Part, Survey
from client.surveyfile.format import (
    CoinsEntry,
    LinkedEntry,
    OptionEntry,
    QuestionEntry,
    Settings,
    SurveyEntry,
    check_label,
    check_text,
)
from client.surveyfile.toml import convert, parse, read_text

DEFAULT_EPSILON = math.log(4)
DEFAULT_CHECKLIST_TOTAL = 3.0


@dataclass(frozen=True)
class Allowance:
    """What one part may spend: `epsilon` on any one answer, and `total` on all of them."""

    entries: tuple[QuestionEntry, ...]
    epsilon: float
    total: float
    written: bool = False

    def build(self) -> Part:
        """The most accurate part within this allowance. Coins in the file stay as written."""
        first, epsilon = self.entries[0], min(self.epsilon, self.total)
        with _naming(f"Question {first.id!r}", "questions", first.id):
            questions = tuple(_question(entry, epsilon) for entry in self.entries)
            cells = sum(len(question.cells) for question in questions)
            mechanism: Mechanism
            if questions[0].exclusive:
                size = 1 if first.type == "number" else None
                mechanism = Die.within(epsilon, options=cells, size=size)
            elif first.type == "checklist" or cells > 1:
                mechanism = LinkedCoins.within(epsilon, total=self.total, answers=cells)
            else:
                mechanism = Coins.within(epsilon) if first.coins is None else _coins(first)
        return Part(questions, mechanism)


@dataclass(frozen=True)
class SurveyFile:
    """A file that passed every check. `allowances` are what it asked for, before any fitting."""

    source: str
    survey: Survey
    settings: Settings
    entries: dict[str, QuestionEntry]
    allowances: tuple[Allowance, ...]
    notes: tuple[str, ...]


def load_survey(path: str | Path) -> SurveyFile:
    """Read and check a survey file."""
    with _naming(str(path)):
        return parse_survey(read_text(path))


def read_allowances(source: str) -> tuple[SurveyEntry, list[Allowance]]:
    """What a survey file asks for, whether or not that fits its budget."""
    top = convert(parse(source), SurveyEntry)
    return top, _allowances(top, _entries(top))


def parse_survey(source: str) -> SurveyFile:
    """Check the text of a survey file, and work out its exact design."""
    top = convert(parse(source), SurveyEntry)
    entries = _entries(top)
    asked = _allowances(top, entries)
    fitted, notes = _fit(asked, top.budget)
    order = list(entries)
    parts = [each.build() for each in sorted(fitted, key=lambda a: order.index(a.entries[0].id))]
    questions = {question.id: question for part in parts for question in part.questions}
    survey = Survey(
        id=top.id,
        title=top.title,
        description=top.description,
        consent=top.consent,
        language=top.language,
        groups={name: tuple(map(str, labels)) for name, labels in top.groups.items()},
        shared_device=top.shared_device,
        questions=tuple(questions[id] for id in order),
        parts=tuple(parts),
    )
    if survey.cells > limits.CELLS:
        raise Refusal(f"The questions are over the limit of {limits.CELLS:,} options in all.")
    if report_bytes(survey) > limits.REPORT_BYTES:
        raise Refusal(
            f"A report could be over the limit of {limits.REPORT_BYTES // 1000} kB. "
            "Give the options shorter ids."
        )
    settings = Settings(**{key: getattr(top, key) for key in Settings.__struct_fields__})
    return SurveyFile(source, survey, settings, entries, tuple(asked), notes)


@contextmanager
def _naming(place: str, *field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.problem += "" if refusal.problem.endswith((".", "?")) else "."
        raise refusal.within(place, *field) from None


def _entries(top: SurveyEntry) -> dict[str, QuestionEntry]:
    entries: dict[str, QuestionEntry] = {}
    for number, table in enumerate(top.questions, 1):
        name = table.get("id", number) if isinstance(table, dict) else number
        with _naming(f"Question {name!r:.70}", "questions", str(name)):
            entry = convert(table, QuestionEntry)
            if entry.id in entries or entry.id in top.groups:
                raise Refusal("another question or a group has the same id")
            entries[entry.id] = entry
    return entries


def _allowances(top: SurveyEntry, entries: dict[str, QuestionEntry]) -> list[Allowance]:
    allowances, alone = [], dict(entries)
    for table in top.linked:
        with _naming("linked", "linked"):
            linked = convert(table, LinkedEntry)
            members = tuple(_take_for_linking(id, alone, entries) for id in linked.questions)
        epsilon = linked.epsilon or DEFAULT_EPSILON
        total = min(linked.total_epsilon, epsilon * len(members))
        allowances.append(Allowance(members, epsilon, total, written=True))
    for entry in alone.values():
        with _naming(f"Question {entry.id!r}", "questions", entry.id):
            total = epsilon = entry.epsilon or DEFAULT_EPSILON
            if entry.coins is not None:
                total = epsilon = _coins(entry).epsilon
            if entry.type == "checklist":
                most = max(1, len(entry.options or ())) * epsilon
                total = min(most, entry.total_epsilon or DEFAULT_CHECKLIST_TOTAL)
        written = (entry.coins, entry.epsilon, entry.total_epsilon) != (None, None, None)
        allowances.append(Allowance((entry,), epsilon, total, written))
    return allowances


def _take_for_linking(
    id: str, alone: dict[str, QuestionEntry], entries: dict[str, QuestionEntry]
) -> QuestionEntry:
    if id not in entries:
        raise Refusal(f"there is no question {id!r}. {nearest(id, entries)}")
    if id not in alone:
        raise Refusal(f"question {id!r} is linked twice")
    entry = alone.pop(id)
    if entry.type != "yes_no" or entry.coins is not None or entry.epsilon is not None:
        raise Refusal(f"question {id!r} must be a yes/no question with no coins or epsilon")
    return entry


def _fit(asked: list[Allowance], budget: float) -> tuple[list[Allowance], tuple[str, ...]]:
    """Shrink the default allowances evenly until all fit, linking the yes/no questions."""
    written = [allowance for allowance in asked if allowance.written]
    free = [allowance for allowance in asked if not allowance.written]
    spent, wanted = (math.fsum(each.total for each in side) for side in (written, free))
    if spent + wanted <= budget + 1e-12:
        return asked, ()
    scale = (budget - spent) / wanted if free else 0
    if not free or scale * min(each.total for each in free) < limits.LEAST_EPSILON:
        names = ", ".join(repr(entry.id) for each in written for entry in each.entries)
        rest = " and leave too little for the other questions" if spent <= budget else ""
        cause = f"The coins and epsilons of {names} spend {spent:.4g}{rest}" if written else ""
        raise Refusal(f"{cause or 'There are too many questions'}: the budget is {budget:g}.")
    yes_no = [each.entries[0] for each in free if each.entries[0].type == "yes_no"]
    fitted = [replace(a, total=a.total * scale) for a in free if a.entries[0].type != "yes_no"]
    sheets = math.ceil(len(yes_no) / limits.LINKED)
    for sheet in (tuple(yes_no[start::sheets]) for start in range(sheets)):
        fitted.append(Allowance(sheet, DEFAULT_EPSILON, len(sheet) * DEFAULT_EPSILON * scale))
    note = (
        f"With default coins the survey would spend {spent + wanted:.2f}, so the questions that "
        f"set no coins or epsilon were fitted to the budget of {budget:g}"
    )
    linking = f", by linking {len(yes_no)} yes/no questions" if len(yes_no) > 1 else ""
    return written + fitted, (f"{note}{linking}.",)


def _coins(entry: QuestionEntry) -> Coins:
    with _naming("coins", "coins"):
        return Coins(**msgspec.structs.asdict(convert(entry.coins, CoinsEntry)))


def _question(entry: QuestionEntry, epsilon: float) -> Question:
    options = tuple(_options(entry, epsilon))
    return Question(entry.id, entry.type, entry.text, entry.hint, entry.optional, options)


def _options(entry: QuestionEntry, epsilon: float) -> Iterator[Option]:
    if entry.type == "number" or (entry.type == "scale" and entry.options is None):
        yield from (Option(label, label) for label in _points(entry, epsilon))
    elif entry.min is not None or entry.max is not None:
        raise Refusal("give options, or min and max, not both")
    for given in entry.options or ():
        with _naming("options", "options"):
            plain = not isinstance(given, dict)
            option = convert({"id": given, "text": str(given)} if plain else given, OptionEntry)
        check_label(str(option.id), "options")
        check_text(option.text, f"the text of option {option.id!r}", needed=True)
        yield Option(str(option.id), option.text)


def _points(entry: QuestionEntry, epsilon: float) -> list[str]:
    low, high = entry.min, entry.max
    if low is None or high is None or low >= high:
        other = ", or options" if entry.type == "scale" else ""
        raise Refusal(f"a {entry.type} question needs min and max, with min below max{other}")
    if entry.type == "scale":
        if low % 1 or high % 1 or high - low >= limits.OPTIONS:
            raise Refusal(f"min and max must be whole numbers, for up to {limits.OPTIONS} options")
        return [str(point) for point in range(int(low), int(high) + 1)]
    steps = best_points(epsilon, optional=entry.optional) - 1
    return [f"{(low * (steps - i) + high * i) / steps:.15g}" for i in range(steps + 1)]
