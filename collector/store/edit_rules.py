"""What may still change in a survey that people have begun to answer."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from client.mistake import Mistake
from client.options import Option, Text
from client.question import Question, in_language
from client.questionnaire import Grid
from client.survey import Survey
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

Worded = TypeVar("Worded", Question, Option, Grid)


class Reworded(Conflict):
    """Questions would be reworded after responses, which needs confirming."""

    def __init__(self, changes: list[str]) -> None:
        super().__init__(
            " ".join(changes), field="reword", remedy="To go ahead, confirm it with {reword}."
        )
        self.changes = changes


class RefusedEdit(Mistake, Conflict):
    """An edit that comes too late, with advice for a form."""


class Wording(Struct, frozen=True):
    """A survey's questions and grids, as they were worded at one time.

    `groups` has the labels of each group that are shown in other words than their own.
    """

    language: str
    questions: tuple[Question, ...]
    grids: tuple[Grid, ...] = ()
    groups: dict[str, dict[str, Text]] = {}

    @classmethod
    def of(cls, survey: Survey) -> "Wording":
        groups = {name: text.labels for name, text in survey.group_text.items() if text.labels}
        return cls(survey.language, survey.asked, survey.grids, groups)


class History(Struct, frozen=True, omit_defaults=True):
    """What people were shown before the last edit. It is stored with the definition.

    `designs` are the earlier fingerprints whose responses still count. `first_asked` is the first
    wording in each language that responses met, so that no meaning can change in small steps.
    `reworded` has the former wordings of each question or grid whose rewording was confirmed.
    """

    designs: dict[str, Renaming] = {}
    first_asked: Wording | None = None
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
    last = Wording.of(stored)
    if last == Wording.of(new):
        return history
    for wording in filter(None, (last, history.first_asked)):
        _check_swaps(wording, new, list(dict.fromkeys([*new.languages, *stored.languages])))
    if not answered:
        return history
    first = history.first_asked or last
    _check_options(first, last, Wording.of(new))
    _check_labels(stored, first, last, Wording.of(new))
    if not reword and (changes := rewordings(history, stored, new)):
        raise Reworded(changes)
    reworded = dict(history.reworded)
    for id, before, _ in _reworded_questions(first, last, Wording.of(new)):
        reworded[id] = list(dict.fromkeys([*reworded.get(id, ()), before]))
    return History(history.designs, _with_translations(first, last), reworded)


def rewordings(history: History, stored: Survey, new: Survey) -> list[str]:
    """What someone must confirm before `new` replaces a survey that has responses."""
    if new.design != stored.design:
        return []
    last = Wording.of(stored)
    changed = _reworded_questions(history.first_asked or last, last, Wording.of(new))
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


def _check_options(*versions: Wording) -> None:
    for questions in zip(*(each.questions for each in versions), strict=True):
        for _, before, after in _changes([q.options for q in questions], versions):
            raise Conflict(
                f"People have answered with the option “{before}”, so it cannot become “{after}”: "
                "their answers would change their meaning. Only its spelling can be corrected "
                "now. To ask something else, copy the survey.",
                field=("questions", questions[0].id, "options"),
            )


def _check_labels(stored: Survey, *versions: Wording) -> None:
    """A label such as "t1" can be given words, unless they are another label's. Those then stay."""
    for name, labels in stored.groups.items():
        options = [
            [Option(label, each.groups.get(name, {}).get(label, {})) for label in labels]
            for each in versions
        ]
        changes = list(_changes(options, versions))
        shown = [[in_language(o.text or o.id, stored.language) for o in each] for each in options]
        changes += [(labels[at], shown[1][at], shown[2][at]) for at, _ in _moves(*shown[1:])]
        for _, before, after in changes:
            raise RefusedEdit(
                said := f"Responses carry the label “{before}”, so it cannot become “{after}”. "
                "Only its spelling can be corrected now. Add a new label instead.",
                said,
                field=("group_text", name, "labels"),
            )


def _reworded_questions(*versions: Wording) -> Iterator[tuple[str, str, str]]:
    yield from _changes([each.grids for each in versions], versions)
    yield from _changes([each.questions for each in versions], versions)


def _changes(
    items: Sequence[Sequence[Worded]], versions: Sequence[Wording]
) -> Iterator[tuple[str, str, str]]:
    """The id, the last wording and the new one, wherever that is more than a respelling.

    Both arguments hold the first, the last and the new version. A new translation is no change.
    """
    for same in zip(*items, strict=True):
        first, last, new = (
            _by_tag(item.text, each.language) for item, each in zip(same, versions, strict=True)
        )
        if (
            last and versions[1].language not in new
        ):  # The main language has been given another tag.
            last = {versions[2].language: in_language(last, versions[1].language)} | last
        for tag, after in new.items():
            before = last.get(tag, first.get(tag, after))
            if after == before:
                continue
            original = first.get(tag, before)
            if not is_respelled(original if is_respelled(original, before) else before, after):
                yield same[0].id, before, after


def _by_tag(text: Text, language: str) -> dict[str, str]:
    return {language: text} if isinstance(text, str) else text


def _with_translations(first: Wording, last: Wording) -> Wording:
    """The first wording, and that of any language which has been added since."""

    def both(old: Text, new: Text) -> Text:
        return _by_tag(new, last.language) | _by_tag(old, first.language)

    def merged(old: Worded, item: Worded) -> Worded:
        return replace(old, text=both(old.text, item.text))

    questions = (
        replace(merged(old, new), options=tuple(map(merged, old.options, new.options)))
        for old, new in zip(first.questions, last.questions, strict=True)
    )
    groups = dict(first.groups)
    for name, labels in last.groups.items():
        old = groups.get(name, {})
        groups[name] = old | {id: both(old.get(id, {}), text) for id, text in labels.items()}
    grids = tuple(map(merged, first.grids, last.grids))
    return Wording(first.language, tuple(questions), grids, groups)


def _check_swaps(asked: Wording, new: Survey, languages: list[str]) -> None:
    """Responses name ids, so wording that passes to another id would swap their meanings."""

    def check(old: Sequence[Worded], items: Sequence[Worded], *field: str) -> None:
        for tag in languages:
            before = [in_language(item.text, tag, asked.language) for item in old]
            after = [in_language(item.text, tag, new.language) for item in items]
            for now, was in _moves(before, after):
                kind = "option" if field else "question"
                raise RefusedEdit(
                    f"The wording {after[now][:70]!r} ({tag}) belonged to the {kind} "
                    f"{old[was].id!r}, and cannot pass to {items[now].id!r}: the answers of those "
                    f"who saw survey {new.id!r} as it was would be counted under the wrong "
                    f"{kind}. Wording can be corrected, but not swapped.",
                    f"“{after[now][:70]}” was the wording of another {kind}, whose answers would "
                    "be counted here. Wording can be corrected, but not swapped.",
                    field=field or ("questions", items[now].id, "text"),
                )

    check(asked.questions, new.asked)
    check(asked.grids, new.grids)
    for old, question in zip(asked.questions, new.asked, strict=True):
        check(old.options, question.options, "questions", question.id, "options")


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
