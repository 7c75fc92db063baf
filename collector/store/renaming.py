"""Counting a response that was drawn before its survey's ids or order changed.

A device never draws twice, so it can send only what it drew. The same coins under other names are
still the same coins: a die treats its options alike, and linked coins their answers.
"""

from collections.abc import Sequence

from client.condition import Branch, branches
from client.question import Answer, Option, Question, in_language
from client.survey import Survey
from collector.store.spelling import is_respelled, origins

Renaming = dict[str, tuple[str, dict[str, str]]]
"""For each question as it is now: its former id, and what each of its former cells has become."""


def renaming(old: Survey, new: Survey) -> Renaming | None:
    """How answers to `old` read under `new`. None unless all that it asks had the same coins."""
    if (sources := _sources(old.reported, new.reported, old.language)) is None:
        return None
    former = {q.id: old.reported[was] for q, was in zip(new.reported, sources, strict=True)}
    if any(_role(old, former[q.id]) != _role(new, q) for q in new.reported):
        return None
    for part in new.parts:
        before = old.part(former[part.questions[0].id].id)
        same = {q.id for q in before.questions} == {former[q.id].id for q in part.questions}
        same = same and all(old.channel(former[id].id) == new.channel(id) for id in part.places)
        if not same or before.mechanism != part.mechanism:
            return None
    found: Renaming = {}
    for question in new.reported:
        if (cells := _cells(former[question.id], question, old.language)) is None:
            return None
        found[question.id] = former[question.id].id, cells
    gated = (each for q in new.asked for each in branches(q.show_if) if each.question in found)
    return found if all(_kept(found, branch) for branch in gated) else None


def _role(survey: Survey, question: Question) -> object:
    """What decides a true answer, beside the question itself. No renaming reaches the items."""
    items = [survey.question(id) for id in question.items]
    summed = [(item.id, item.type, item.choices, item.addends, item.show_if) for item in items]
    return question.direct, question.show_if, question.at_least, summed


def _kept(names: Renaming, branch: Branch) -> bool:
    """Whether a branch's gate and options are those that had these ids before."""
    former, cells = names[branch.question]
    return former == branch.question and all(cells.get(id) == id for id in branch.options)


def chained(first: Renaming, second: Renaming) -> Renaming:
    """The one renaming that does both."""
    return {
        id: (first[between][0], {was: cells[then] for was, then in first[between][1].items()})
        for id, (between, cells) in second.items()
    }


def renamed(answers: dict[str, Answer], names: Renaming, survey: Survey) -> dict[str, Answer]:
    """The answers in the survey's present ids and order. One that was invalid is left out."""
    found: dict[str, Answer] = {}
    for question in survey.reported:
        former, cells = names[question.id]
        answer = answers.get(former, "")
        if isinstance(answer, str) and answer in cells:
            found[question.id] = cells[answer]
        elif isinstance(answer, list) and len(cells.keys() & answer) == len(answer):
            marked = {cells[cell] for cell in answer}
            found[question.id] = [cell for cell in question.cells if cell in marked]
    return found


def _cells(old: Question, new: Question, language: str) -> dict[str, str] | None:
    if old.type != new.type or len(old.options) != len(new.options):
        return None
    blanks = {cell: cell for cell in new.cells if cell not in new.choices}
    if new.type == "yes_no":
        return {"yes": "yes", "no": "no"} | blanks
    if new.type == "number":
        return {cell: cell for cell in new.cells} if old.cells == new.cells else None
    if (sources := _sources(old.options, new.options, language)) is None:
        return None
    cells = {old.options[was].id: o.id for o, was in zip(new.options, sources, strict=True)}
    return cells | blanks


def _sources(
    old: Sequence[Question | Option], new: Sequence[Question | Option], language: str
) -> list[int] | None:
    """The old place of each new item: by its wording, or else by its id."""
    before, after = ([in_language(item.text, language) for item in side] for side in (old, new))
    alike = origins(before, after).items()
    found = {now: was for now, was in alike if is_respelled(before[was], after[now])}
    # Where several share a wording, as the items of two grids may, only an id tells them apart.
    unclear = {now for now, was in found.items() if before.count(before[was]) > 1}
    found = {now: was for now, was in found.items() if now not in unclear}
    left = {item.id: was for was, item in enumerate(old) if was not in found.values()}
    sources = [found.get(now, left.get(item.id, -1)) for now, item in enumerate(new)]
    return None if -1 in sources else sources
