"""What may still change in a survey that people have begun to answer."""

from collections.abc import Sequence

from msgspec import Struct, json

from client.question import Option, Question, in_language
from client.questionnaire import Grid
from client.survey import Survey
from collector.store.errors import Conflict
from collector.store.renaming import Renaming, chained, origins, renaming

STRANDED = (
    "This changes the questions, coins or groups of a survey that has been open. Whoever has begun "
    "to answer it, or has a report waiting on a device, cannot be counted."
)
_ROLES = {
    "direct": "the marking as direct",
    "show_if": "the branch",
    "items": "the list of items",
    "at_least": "the threshold",
    "shuffle": "the shuffling",
}
_DESIGNS_KEPT = 20
_SWAPPED = 0.8
"""How like another item's old wording a new one must be, to count as that wording."""

_Worded = Sequence[Question | Option | Grid]


class Asked(Struct, frozen=True):
    """A survey's wording at one time."""

    language: str
    questions: tuple[Question, ...]
    grids: tuple[Grid, ...] = ()


class Past(Struct, frozen=True, omit_defaults=True):
    """What people were shown before the last edit. It is stored with the definition.

    `designs` are the earlier fingerprints whose reports still count. `first_asked` is the wording
    that the first report met, so that a swap cannot be made in several steps either.
    """

    designs: dict[str, Renaming] = {}
    first_asked: Asked | None = None


class _WithPast(Struct):
    past: Past = Past()


def past_in(definition: str) -> Past:
    return json.decode(definition, type=_WithPast).past


def remembered(past: Past, stored: Survey, new: Survey, *, counted: bool) -> Past:
    """The past of a survey that is no draft, once `new` replaces it. Refuses a swap of wording."""
    if new.design != stored.design:
        if (names := renaming(stored, new)) is None:
            return Past()
        designs = {design: chained(first, names) for design, first in past.designs.items()}
        return Past(dict([*designs.items(), (stored.design, names)][-_DESIGNS_KEPT:]))
    last = Asked(stored.language, stored.asked, stored.grids)
    if last == Asked(new.language, new.asked, new.grids):
        return past
    for asked in filter(None, (last, past.first_asked)):
        _check_meaning(asked, new, list(dict.fromkeys([*new.languages, *stored.languages])))
    return Past(past.designs, past.first_asked or last) if counted else past


def strands(stored: Survey, new: Survey) -> bool:
    """Whether a report that a device has drawn for `stored` would be refused under `new`."""
    redesigned = new.design != stored.design and renaming(stored, new) is None
    return redesigned or bool(_changed_groups(stored, new))


def check_design(stored: Survey, new: Survey) -> None:
    """Once there are reports only wording can change. The refusal says what else did."""
    if new.design != stored.design:
        raise Conflict(
            f"Survey {stored.id!r} already has reports, and {_change(stored, new)}. Reports made "
            "under different designs cannot be added up, so only wording can be corrected now. "
            "Undo the change, or give the survey a new id."
        )


def check_groups(stored: Survey, new: Survey) -> None:
    """Links are out with these labels, so a group can gain labels and nothing else."""
    for name in _changed_groups(stored, new):
        raise Conflict(
            f"Survey {stored.id!r} already has reports or invitations, and the group {name!r} "
            "changed. Labels can be added to a group now, but nothing else."
        )


def _changed_groups(stored: Survey, new: Survey) -> list[str]:
    both = stored.groups.keys() & new.groups.keys()
    kept = {name for name in both if set(stored.groups[name]) <= set(new.groups[name])}
    return sorted({*stored.groups, *new.groups} - kept)


def _check_meaning(asked: Asked, new: Survey, languages: list[str]) -> None:
    """Reports name ids, so wording that passes to another id would turn their meaning round."""

    def check(old: _Worded, items: _Worded) -> None:
        for tag in languages:
            before = [in_language(item.text, tag, asked.language) for item in old]
            after = [in_language(item.text, tag, new.language) for item in items]
            for now, was in _moves(before, after):
                kind = "option" if isinstance(items[now], Option) else "question"
                raise Conflict(
                    f"The wording {after[now][:70]!r} ({tag}) belonged to the {kind} "
                    f"{old[was].id!r}, and cannot pass to {items[now].id!r}: the answers of those "
                    f"who saw survey {new.id!r} as it was would be counted under the wrong "
                    f"{kind}. Wording can be corrected, but not swapped."
                )

    check(asked.questions, new.asked)
    if asked.grids:
        check(asked.grids, new.grids)
    for old, question in zip(asked.questions, new.asked, strict=True):
        check(old.options, question.options)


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
        if old.cells != question.cells and old.type != "number":
            return (
                f"the options of question {old.id!r} changed (to reword one, keep its id, as in "
                '{ id = "old wording", text = "new wording" })'
            )
    for id in (question.id for question in stored.questions):
        if stored.part(id).describe() != new.part(id).describe():
            return f"the coins of question {id!r} changed"
    if [q.choices for q in before] == [q.choices for q in after]:
        return "its sections or grids changed"
    return "the range of a number changed"
