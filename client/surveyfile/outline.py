"""From a survey file's tables to its questionnaire: grids spelled out, in the sections' order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from client import limits
from client.errors import Refusal, names, nearest
from client.question import Question
from client.questionnaire import Grid, Questionnaire, Section
from client.surveyfile.allowance import DEFAULT_EPSILON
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
    sections = tuple(_sections(top.sections, entries, grids))
    order = [id for section in sections for id in section.questions] or list(entries)
    asked = _questions([entries[id] for id in order])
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
        sections=sections,
        grids=tuple(sorted(grids.values(), key=lambda grid: order.index(grid.questions[0]))),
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


def _sections(tables: Sequence[Any], entries: Entries, grids: dict[str, Grid]) -> Iterator[Section]:
    placed = Counter[str]()
    for number, table in enumerate(tables, 1):
        with naming(f"Section {number}", "sections", str(number)):
            entry = convert(table, SectionEntry)
            ids = _spelled_out(entry.questions, entries, grids)
            placed.update(ids)
            if twice := [id for id in dict.fromkeys(ids) if placed[id] > 1]:
                raise Refusal(f"{names(twice)} can be in the sections only once", field="questions")
        yield Section(entry.title, entry.text, tuple(ids))
    if tables and (left := [id for id in entries if id not in placed]):
        raise Refusal(f"No section holds {names(left)}.", field="sections")


def _questions(entries: Sequence[QuestionEntry]) -> dict[str, Question]:
    found, cells = {}, 0
    for entry in entries:
        with naming(f"Question {entry.id!r}", "questions", entry.id):
            found[entry.id] = question_of(entry, DEFAULT_EPSILON)
        cells += len(found[entry.id].cells)
        check_cells(cells)
    return found


def _score(
    score: ScoreEntry, asked: Mapping[str, Question], grids: Mapping[str, Grid]
) -> tuple[QuestionEntry, Question]:
    """A score goes through the coins as a yes/no question does, or as a number."""
    items = [asked[id] for id in _spelled_out(score.sum_of or score.any_of, asked, grids)]
    if score.any_of and (others := [item.id for item in items if item.type != "yes_no"]):
        raise Refusal(f"any_of takes yes/no questions, not {names(others)}", field="any_of")
    at_least = 1 if score.any_of else score.at_least
    low, high = (sum(end(item.values or (0, 1)) for item in items) for end in (min, max))
    if at_least is not None and not low < at_least <= high:
        raise Refusal(
            f"its items add up to between {low:g} and {high:g}, so at_least = {at_least:g} "
            "would be the same for everyone",
            field="at_least",
        )
    own = {key: getattr(score, key) for key in ("id", "coins", "epsilon", "importance", "assume")}
    own |= {"type": "number", "min": low, "max": high} if at_least is None else {}
    entry = convert(own | {"text": score.text or score.id}, QuestionEntry)
    threshold = "" if at_least is None else f"{at_least:.9f}".rstrip("0").rstrip(".")
    question = question_of(entry, DEFAULT_EPSILON)
    return entry, replace(question, items=tuple(item.id for item in items), at_least=threshold)
