"""What may still change in a survey that people have begun to answer."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct, json

from client.mistake import Mistake
from client.options import Text
from client.question import Question, in_language
from client.questionnaire import Grid
from client.survey import GroupText, Survey
from collector.store.errors import Conflict
from collector.store.renaming import Renaming, chained, renaming
from collector.store.spelling import is_respelled, origins

PENDING_LOST = (
    "This changes the questions, coins or groups of a survey that has been open. Whoever has begun "
    "to answer it, or has a response waiting on a device, cannot be counted."
)
_ROLES = {
    "direct": "the marking as direct",
    "show_if": "the condition",
    "items": "the list of items",
    "at_least": "the threshold",
    "shuffle": "the shuffling",
    "reverse": "the reversal",
}
_DESIGNS_KEPT = 20
_SWAPPED = 0.8
"""How like another item's old wording a new one must be, to count as that wording."""

Kind = Literal["question", "grid", "option", "label"]
Texts = dict[str, dict[str, str]]
"""By the `key` of each `_Item`, its wording in each language. The main language comes first."""


class Reworded(Conflict):
    """Questions would be reworded after responses, which needs confirming."""

    def __init__(self, changes: list[str]) -> None:
        super().__init__(
            " ".join(changes), field="reword", remedy="To go ahead, confirm it with {reword}."
        )
        self.changes = changes


class RefusedEdit(Mistake, Conflict):
    """An edit that comes too late, with advice for a form."""


class _Item(NamedTuple):
    """Something that people read. An option's `owner` is its question, and a label's its group."""

    kind: Kind
    owner: str
    id: str
    key: str
    texts: dict[str, str]

    @property
    def field(self) -> tuple[str, ...]:
        if self.kind == "label":
            return "group_text", self.owner, "labels"
        return "questions", self.owner or self.id, "options" if self.owner else "text"


class _FirstAsked(Struct, frozen=True):
    """The first wording, as version 0.2.0 stored it."""

    language: str
    questions: tuple[Question, ...]
    grids: tuple[Grid, ...] = ()


class History(Struct, frozen=True, omit_defaults=True):
    """What people were shown before the last edit. It is stored with the definition.

    `designs` are the earlier fingerprints whose responses still count. `first_texts` is the first
    wording in each language that responses met, so that no meaning can change in small steps.
    `reworded` has the former wordings of each question or grid whose rewording was confirmed.
    """

    designs: dict[str, Renaming] = {}
    first_asked: _FirstAsked | None = None
    first_texts: Texts = {}
    reworded: dict[str, list[str]] = {}


class _WithHistory(Struct):
    past: History = History()


def history_in(definition: str) -> History:
    return json.decode(definition, type=_WithHistory).past


def update_history(
    history: History, stored: Survey, new: Survey, *, answered: bool, reword: bool
) -> History:
    """The history of a survey that is no draft, once `new` replaces it.

    Refuses an edit that would give the answers so far another meaning.
    """
    if new.design != stored.design:
        if (names := renaming(stored, new)) is None:
            return History()
        designs = {design: chained(first, names) for design, first in history.designs.items()}
        return History(dict([*designs.items(), (stored.design, names)][-_DESIGNS_KEPT:]))
    items, (first, last) = _items(new), _first_and_last(history, stored)
    if last == _texts(items):
        return history
    swappable = [item for item in items if answered or item.kind != "label"]
    for earlier in last, first:
        _check_swaps(earlier, swappable, new, [*new.languages, *stored.languages])
    if not answered:
        return history
    changes, reworded = list(_changes(first, last, items)), dict(history.reworded)
    for item, before, after in changes:
        if item.owner:
            raise Conflict(
                f"People have answered with the {item.kind} “{before}”, so it cannot become "
                f"“{after}”: their answers would change their meaning. Only its spelling can be "
                "corrected now. To make this change, copy the survey.",
                field=item.field,
            )
        reworded[item.id] = list(dict.fromkeys([*reworded.get(item.id, ()), before]))
    if changes and not reword:
        raise Reworded(rewordings(history, stored, new))
    return History(history.designs, first_texts=first, reworded=reworded)


def rewordings(history: History, stored: Survey, new: Survey) -> list[str]:
    """What someone must confirm before `new` replaces a survey that has responses."""
    if new.design != stored.design:
        return []
    questions = [item for item in _items(new) if not item.owner]
    changed = _changes(*_first_and_last(history, stored), questions)
    said = [f"“{before}” would become “{after}”." for _, before, after in changed]
    consequence = (
        "People have answered the earlier wording. Their responses would be counted with the new "
        "ones, and the results would say so."
    )
    return [*said, consequence] if said else []


def invalidates_pending(stored: Survey, new: Survey) -> bool:
    """Whether a response that a device has drawn for `stored` would be refused under `new`."""
    redesigned = new.design != stored.design and renaming(stored, new) is None
    return redesigned or bool(_changed_groups(stored, new))


def check_design(stored: Survey, new: Survey) -> None:
    """Once there are responses only wording can change. The refusal says what else did."""
    if new.design != stored.design:
        raise RefusedEdit(
            f"Survey {stored.id!r} already has responses, and {_change(stored, new)}. Responses "
            "to different designs cannot be added up, so only wording can be corrected now. "
            "To make this change, copy the survey.",
            "People have answered, so nothing can be added or removed: only wording can be "
            "corrected. Undo this change, or make it in a copy of the survey.",
        )


def check_groups(stored: Survey, new: Survey) -> None:
    """Links are out with these labels, so a group can gain labels and nothing else."""
    for name in _changed_groups(stored, new):
        raise RefusedEdit(
            f"Survey {stored.id!r} already has responses or invitations, and the group {name!r} "
            "changed. Labels can be added to a group now, but nothing else.",
            "Links carry these labels, so you can only add to them. Put back what was there.",
            field=("groups", name, "labels"),
        )


def _changed_groups(stored: Survey, new: Survey) -> list[str]:
    both = stored.groups.keys() & new.groups.keys()
    kept = {name for name in both if set(stored.groups[name]) <= set(new.groups[name])}
    return sorted({*stored.groups, *new.groups} - kept)


def _items(survey: Survey | _FirstAsked) -> list[_Item]:
    """A grid is known by its first question, as its own id is no part of the design."""

    def item(kind: Kind, owner: str, id: str, text: Text, name: str = "") -> _Item:
        texts = {survey.language: text} if isinstance(text, str) else text
        main_first = dict(sorted(texts.items(), key=lambda each: each[0] != survey.language))
        return _Item(kind, owner, id, f"{kind} {owner} {name or id}", main_first)

    asked = survey.asked if isinstance(survey, Survey) else survey.questions
    found = [item("grid", "", grid.id, grid.text, grid.questions[0]) for grid in survey.grids]
    found += [item("question", "", question.id, question.text) for question in asked]
    found += [item("option", q.id, option.id, option.text) for q in asked for option in q.options]
    if isinstance(survey, Survey):
        for name, labels in survey.groups.items():
            shown = survey.group_text.get(name, GroupText()).labels
            found += [item("label", name, label, shown.get(label, {})) for label in labels]
    return found


def _texts(items: list[_Item]) -> Texts:
    return {item.key: item.texts for item in items}


def _first_and_last(history: History, stored: Survey) -> tuple[Texts, Texts]:
    """A translation, or words for a label, that came later count as first from then on."""
    last = _texts(_items(stored))
    first = _texts(_items(history.first_asked)) if history.first_asked else history.first_texts
    merged = {}
    for key, texts in last.items():
        old = first.get(key, {})
        merged[key] = old | {tag: text for tag, text in texts.items() if tag not in old}
    return merged, last


def _changes(first: Texts, last: Texts, items: list[_Item]) -> Iterator[tuple[_Item, str, str]]:
    """The last wording and the new one, wherever that is more than a respelling."""
    for item in items:
        oldest, latest = first.get(item.key, {}), last.get(item.key, {})
        if latest and item.texts and (main := next(iter(latest))) not in item.texts:
            latest = {next(iter(item.texts)): latest[main]} | latest  # It has another tag now.
        for tag, after in item.texts.items():
            before = latest.get(tag, oldest.get(tag, after))
            if after == before:
                continue
            original = oldest.get(tag, before)
            if not is_respelled(original if is_respelled(original, before) else before, after):
                yield item, before, after


def _check_swaps(earlier: Texts, items: list[_Item], new: Survey, languages: list[str]) -> None:
    """Responses name ids, so wording that passes to another id would swap their meanings."""
    for (kind, _), run in groupby(items, lambda item: (item.kind, item.owner)):
        siblings = list(run)
        for tag in dict.fromkeys(languages):
            before = [in_language(earlier.get(each.key) or each.id, tag) for each in siblings]
            after = [in_language(each.texts or each.id, tag) for each in siblings]
            for now, was in _moves(before, after):
                raise RefusedEdit(
                    f"The wording {after[now][:70]!r} ({tag}) belonged to the {kind} "
                    f"{siblings[was].id!r}, and cannot pass to {siblings[now].id!r}: the answers "
                    f"of those who saw survey {new.id!r} as it was would be counted under the "
                    f"wrong {kind}. Wording can be corrected, but not swapped.",
                    f"“{after[now][:70]}” was the wording of another {kind}, whose answers would "
                    "be counted here. Wording can be corrected, but not swapped.",
                    field=siblings[now].field,
                )


def _moves(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The new and the old place of each wording that was moved or copied to another item."""
    changed = [now for now, wording in enumerate(after) if wording != before[now]]
    if not changed:
        return []
    copies = {now: before.index(after[now]) for now in changed if after[now] in before}
    found = origins(before, after, _SWAPPED) | copies
    return [(now, found[now]) for now in changed if found.get(now, now) != now]


def _change(stored: Survey, new: Survey) -> str:
    before, after = ((*survey.asked, *survey.scores) for survey in (stored, new))
    if [question.id for question in before] != [question.id for question in after]:
        return "its questions were added to, removed or reordered"
    for old, question in zip(before, after, strict=True):
        for key, name in _ROLES.items():
            if getattr(old, key) != getattr(question, key):
                return f"{name} of {old.id!r} changed"
        if (old.type, old.optional) != (question.type, question.optional):
            return f"the type of question {old.id!r}, or whether it is optional, changed"
        if old.type != "number" and old.cells != question.cells:
            return (
                f"the options of question {old.id!r} changed (to respell one, keep its id, as in "
                '{ id = "old spelling", text = "new spelling" })'
            )
        if old.type != "number" and [o.flags for o in old.options] != [
            o.flags for o in question.options
        ]:
            return f"which options of {old.id!r} are missing, last or exclusive changed"
    for id in (question.id for question in stored.questions):
        if stored.part(id).describe() != new.part(id).describe():
            return f"the coins of question {id!r} changed"
    if [q.choices for q in before] == [q.choices for q in after]:
        return "its sections or grids changed"
    return "the range of a number changed"
