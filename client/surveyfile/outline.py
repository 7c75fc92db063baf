"""From a survey file's tables to its questionnaire: grids spelled out, in the sections' order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from client import limits
from client.errors import Refusal, names, nearest
from client.mistake import Mistake
from client.question import Option, Question
from client.questionnaire import Grid, Questionnaire, Section
from client.surveyfile.conditions import condition_of
from client.surveyfile.entries import question_of
from client.surveyfile.format import (
    ItemEntry,
    QuestionEntry,
    ScoreEntry,
    SectionEntry,
    SurveyEntry,
)
from client.surveyfile.schema import convert, keys, naming

Entries = dict[str, QuestionEntry]


def outline(top: SurveyEntry) -> tuple[Questionnaire, Entries]:
    """The questionnaire, and an entry for each of its questions and scores."""
    entries, grids = _entries(top)
    pages = list(_sections(top.sections, entries, grids))
    order = [id for page in pages for id in page.questions] or list(entries)
    asked = _questions([entries[id] for id in order], top.kept_points)
    scores = []
    for name, table in _named(top.scores):
        with naming(f"Score {name!r:.70}", "scores", str(name)):
            entry, score = _score(convert(table, ScoreEntry), asked, grids)
            _claim(entry.id, entries, grids, top.groups)
        entries[entry.id] = entry
        scores.append(score)
    form = Questionnaire(
        asked=tuple(asked.values()),
        scores=tuple(scores),
        sections=tuple(_section(number, page, asked) for number, page in enumerate(pages, 1)),
        grids=tuple(sorted(grids.values(), key=lambda grid: order.index(grid.questions[0]))),
    )
    if not form.questions and not top.experiment:
        raise Mistake(
            "A survey needs at least one protected question, unless it is the control arm of an "
            "experiment.",
            "Protect at least one question, or name the experiment whose control arm this is.",
            field="experiment",
        )
    return form, {id: entries[id] for id in (*order, *(score.id for score in scores))}


def check_cells(cells: int) -> None:
    if cells > limits.CELLS:
        raise Refusal(f"The questions are over the limit of {limits.CELLS:,} options in all.")


def _named(tables: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    for number, table in enumerate(tables, 1):
        yield table.get("id", number) if isinstance(table, dict) else number, table


def _claim(id: str, *taken: Mapping[str, Any]) -> None:
    if any(id in each for each in taken):
        raise Refusal("another question or a group has the same id", field="id")


def _entries(top: SurveyEntry) -> tuple[Entries, dict[str, Grid]]:
    entries: Entries = {}
    grids: dict[str, Grid] = {}
    repeated = 0
    for name, table in _named(top.questions):
        with naming(f"Question {name!r:.70}", "questions", str(name)):
            entry = convert(table, QuestionEntry)
            own = [entry]
            if entry.items is not None:
                _claim(entry.id, entries, grids, top.groups)
                own = [_item(entry, each) for each in entry.items]
                grids[entry.id] = Grid(entry.id, entry.text, tuple(e.id for e in own), entry.hint)
                repeated += len(own) * len(repr((entry.options, entry.labels)))
            for each in own:
                _claim(each.id, entries, grids, top.groups)
                entries[each.id] = each
        if len(entries) + len(top.scores) > limits.QUESTIONS:
            raise Refusal(f"A survey has up to {limits.QUESTIONS} questions, items and scores.")
        if repeated > limits.SURVEY_BYTES:
            raise Refusal("The grids' options are too long to repeat for each of their items.")
    return entries, grids


def _item(grid: QuestionEntry, table: Any) -> QuestionEntry:
    with naming("items", "items"):
        if not isinstance(table, dict):
            raise Refusal(f"each is a table, as in {keys(QuestionEntry)['items'].example}")
        given = asdict(convert(table, ItemEntry))
        own = {key: value for key, value in given.items() if value is not None}
        return QuestionEntry(**asdict(replace(grid, items=None)) | own)


def _spelled_out(
    ids: Sequence[str], known: Mapping[str, Any], grids: Mapping[str, Grid]
) -> list[str]:
    """A grid's id stands for its items."""
    for id in ids:
        if id not in known and id not in grids:
            raise Refusal(f"there is no question {id!r}. {nearest(id, [*known, *grids])}")
    return [each for id in ids for each in (grids[id].questions if id in grids else [id])]


def _sections(
    tables: Sequence[Any], entries: Entries, grids: dict[str, Grid]
) -> Iterator[SectionEntry]:
    """With each grid spelled out."""
    placed = Counter[str]()
    for number, table in enumerate(tables, 1):
        with naming(f"Section {number}", "sections", str(number)):
            entry = convert(table, SectionEntry)
            ids = _spelled_out(entry.questions, entries, grids)
            placed.update(ids)
            if twice := [id for id in dict.fromkeys(ids) if placed[id] > 1]:
                raise Refusal(f"{names(twice)} can be in the sections only once", field="questions")
        yield replace(entry, questions=ids)
    if tables and (left := [id for id in entries if id not in placed]):
        raise Refusal(f"No section holds {names(left)}.", field="sections")


def _section(number: int, entry: SectionEntry, asked: Mapping[str, Question]) -> Section:
    with naming(f"Section {number}", "sections", str(number)):
        end_if = None if entry.end_if is None else condition_of(entry.end_if, asked, "end_if")
    return Section(entry.title, entry.text, tuple(entry.questions), end_if)


def _questions(entries: Sequence[QuestionEntry], kept_points: Sequence[str]) -> dict[str, Question]:
    found: dict[str, Question] = {}
    cells = 0
    for entry in entries:
        with naming(f"Question {entry.id!r}", "questions", entry.id):
            written = entry.show_if
            show_if = None if written is None else condition_of(written, found, "show_if")
            found[entry.id] = question_of(entry, show_if, kept_points=entry.id in kept_points)
        cells += len(found[entry.id].cells)
        check_cells(cells)
    return found


def _score(
    score: ScoreEntry, asked: Mapping[str, Question], grids: Mapping[str, Grid]
) -> tuple[QuestionEntry, Question]:
    """A score is sent as a yes/no question is, or as a number."""
    items = [asked[id] for id in _spelled_out(score.sum_of or score.any_of, asked, grids)]
    if score.any_of and (others := [item.id for item in items if item.type != "yes_no"]):
        raise Refusal(f"any_of takes yes/no questions, not {names(others)}", field="any_of")
    if others := [item.id for item in items if item.type in ("choice", "checklist")]:
        problem = f"sum_of takes scales, numbers and yes/no questions, not {names(others)}"
        raise Refusal(problem, field="sum_of")
    at_least = 1 if score.any_of else score.at_least
    low, high = (sum(end(item.addends) for item in items) for end in (min, max))
    if at_least is not None and not low < at_least <= high:
        raise Refusal(
            f"its items add up to between {low:g} and {high:g}, so at_least = {at_least:g} "
            "would be the same for everyone",
            field="at_least",
        )
    direct = all(item.direct for item in items)
    own = {key: getattr(score, key) for key in ("id", "coins", "epsilon", "importance", "assume")}
    own |= {"type": "number", "min": low, "max": high} if at_least is None else {}
    entry = convert(own | {"text": score.text or score.id, "direct": direct}, QuestionEntry)
    question = replace(
        question_of(replace(entry, direct=False)),
        direct=direct,
        items=tuple(item.id for item in items),
        at_least="" if at_least is None else _decimal(at_least),
    )
    return entry, replace(
        question, options=_sums(items)
    ) if direct and at_least is None else question


def _sums(items: Sequence[Question]) -> tuple[Option, ...]:
    """Every value that a direct score can have."""
    sums = {0.0}
    for item in items:
        sums = {round(total + addend, 9) for total in sums for addend in set(item.addends)}
        if len(sums) > limits.OPTIONS:
            raise Mistake(
                f"a direct score has up to {limits.OPTIONS} values. Give at_least, or fewer items",
                f"This sum has over {limits.OPTIONS} values. Give a threshold, or tick fewer.",
                field="sum_of",
            )
    return tuple(Option(_decimal(total), _decimal(total)) for total in sorted(sums))


def _decimal(number: float) -> str:
    return f"{number:.9f}".rstrip("0").rstrip(".")
