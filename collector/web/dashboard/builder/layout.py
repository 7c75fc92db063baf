"""Adding, moving and removing questions, pages and scores. Each gives the control to go to next."""

from copy import deepcopy

from client.errors import Refusal
from client.surveyfile.editing import Data, put
from collector.web.dashboard.builder.draft import Card, Draft
from collector.web.dashboard.builder.fields import keep

Pages = list[list[Data]]


def add(draft: Draft, page: int, kind: str) -> str:
    question = {"id": draft.free_id("q", len(draft.cards()) + 1), "text": ""}
    retype(question, kind)
    pages = _pages(draft)
    pages[page].append(question)
    return f"{_lay_out(draft, pages, question)}.text"


def duplicate(draft: Draft, card: Card) -> str:
    twin: Data = deepcopy(card.question) | {"id": draft.free_id("q", len(draft.cards()) + 1)}
    for number, item in enumerate(twin.get("items", ()), 1):
        item["id"] = f"{twin['id']}_{number}"
    pages, (page, row) = _pages(draft), _position(draft, card)
    pages[page].insert(row + 1, twin)
    return f"{_lay_out(draft, pages, twin)}.text"


def move(draft: Draft, card: Card, step: int) -> str:
    """Past either end of its page, a question goes to the next page."""
    pages, (page, row) = _pages(draft), _position(draft, card)
    question = pages[page].pop(row)
    if 0 <= row + step <= len(pages[page]) or not 0 <= page + step < len(pages):
        pages[page].insert(max(row + step, 0), question)
    else:
        pages[page + step].insert(0 if step > 0 else len(pages[page + step]), question)
    return f"{_lay_out(draft, pages, question)}.{'down' if step > 0 else 'up'}"


def move_to(draft: Draft, card: Card, number: int) -> str:
    """It takes the number and the page of the question that has this number now."""
    cards = draft.cards()
    if not 1 <= number <= len(cards):
        field = ("questions", card.ids[0], "number")
        raise Refusal(f"Give a number from 1 to {len(cards)}.", field=field)
    pages, (page, row) = _pages(draft), _position(draft, card)
    to_page, to_row = _position(draft, cards[number - 1])
    question = pages[page].pop(row)
    pages[to_page].insert(to_row + (to_page > page), question)
    return f"{_lay_out(draft, pages, question)}.text"


def remove(draft: Draft, card: Card) -> str:
    pages, (page, row) = _pages(draft), _position(draft, card)
    _lay_out(draft, pages, pages[page].pop(row))
    draft.follow(dict.fromkeys(card.ids))
    return "undo"


def add_page(draft: Draft) -> str:
    pages = _pages(draft)
    draft.data["sections"] = [*(draft.tables("sections") or [{}]), {}]
    _lay_out(draft, [*pages, []])
    return f"page{len(pages)}.title"


def move_page(draft: Draft, page: int, step: int) -> str:
    pages, to = _pages(draft), min(max(page + step, 0), len(draft.data["sections"]) - 1)
    for listed in (pages, draft.data["sections"]):
        listed.insert(to, listed.pop(page))
    _lay_out(draft, pages)
    return f"page{to}.{'down' if step > 0 else 'up'}"


def remove_page(draft: Draft, page: int) -> str:
    """Its questions join the page before it, or those of the first page the next."""
    pages, sections, first = _pages(draft), draft.tables("sections"), max(page - 1, 0)
    pages[first : first + 2] = [[each for joined in pages[first : first + 2] for each in joined]]
    del sections[page]
    is_bare = len(sections) == 1 and sections[0].keys() <= {"questions"}
    keep(draft.data, "sections", [] if is_bare else sections)
    _lay_out(draft, pages)
    return "undo"


def mark_page(draft: Draft, page: int, mode: str) -> str:
    for card in draft.pages()[page]:
        put(card.question, "direct", mode == "direct" or None)
    return f"page{page}.mode"


def add_score(draft: Draft) -> str:
    scores = draft.tables("scores")
    draft.data["scores"] = [*scores, {"id": draft.free_id("score"), "sum_of": []}]
    return f"score{len(scores)}.text"


def remove_score(draft: Draft, place: int) -> str:
    scores = draft.tables("scores")
    draft.relink({scores.pop(place).get("id", ""): None})
    keep(draft.data, "scores", scores)
    return "undo"


def retype(question: Data, kind: str) -> None:
    """Give it the keys that the new type needs. An expected answer belongs to its type."""
    old, type = question.get("type", "yes_no"), kind.removesuffix("_grid")
    items = question.pop("items", None) or question.pop("_items", [])
    if type != old:
        question["type"] = type
        for table in (question, *items):
            put(table, f"_assume_{old}", table.pop("assume", None))
            put(table, "assume", table.pop(f"_assume_{type}", None))
    if type == "number" or (type == "scale" and "options" not in question):
        question.setdefault("min", 1 if type == "scale" else 0)
        question.setdefault("max", 5 if type == "scale" else 10)
    if type == kind:
        keep(question, "_items", items)
    else:
        question["items"] = items


def _pages(draft: Draft) -> Pages:
    return [[card.question for card in page] for page in draft.pages()]


def _position(draft: Draft, card: Card) -> tuple[int, int]:
    pages = draft.pages()
    page = next(number for number, cards in enumerate(pages) if card in cards)
    return page, pages[page].index(card)


def _lay_out(draft: Draft, pages: Pages, wanted: Data | None = None) -> str:
    """Write this order into the file. Gives the name that the `wanted` question's fields get."""
    questions = [question for page in pages for question in page]
    keep(draft.data, "questions", questions)
    for section, page in zip(draft.tables("sections"), pages, strict=False):
        keep(section, "questions", [question.get("id", "") for question in page])
    return next((f"q{place}" for place, each in enumerate(questions) if each is wanted), "")
