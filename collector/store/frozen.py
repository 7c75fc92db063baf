"""What may still change in a survey that people have begun to answer."""

from dataclasses import replace

from msgspec import structs

from client.survey import Part, Survey
from client.survey_file import parse_survey
from collector.store.errors import Conflict


def reworded(stored: Survey, stored_source: str, new: Survey) -> Survey:
    """The new wording on the stored design, or a refusal that says what else changed.

    Another release or platform may round the same file's coins differently. So the new file is
    also compared with the old file as it reads today, and the stored coins are the ones kept.
    """
    if new.design == stored.design:
        return new
    if new.design != parse_survey(stored_source).survey.design:
        raise Conflict(
            f"Survey {stored.id!r} already has reports, and {_change(stored, new)}. Reports made "
            "under different designs cannot be added up, so only wording can be corrected now. "
            "Undo the change, or give the survey a new id."
        )
    questions = {
        question.id: structs.replace(question, options=old.options)
        if question.type == "number"
        else question
        for old, question in zip(stored.questions, new.questions, strict=True)
    }
    parts = (Part(tuple(questions[q.id] for q in p.questions), p.mechanism) for p in stored.parts)
    return replace(new, questions=tuple(questions.values()), parts=tuple(parts))


def check_groups(stored: Survey, new: Survey) -> None:
    """Links are out with these labels, so a group can gain labels and nothing else."""
    for name in sorted({*stored.groups, *new.groups}):
        both = name in stored.groups and name in new.groups
        if not (both and set(stored.groups[name]) <= set(new.groups[name])):
            raise Conflict(
                f"Survey {stored.id!r} already has reports or invitations, and the group {name!r} "
                "changed. Labels can be added to a group now, but nothing else."
            )


def _change(stored: Survey, new: Survey) -> str:
    if list(stored.columns) != list(new.columns):
        return "its questions were added to, removed or reordered"
    for old, question in zip(stored.questions, new.questions, strict=True):
        if (old.type, old.optional) != (question.type, question.optional):
            return f"the type of question {old.id!r}, or whether it is optional, changed"
        if old.cells != question.cells and old.type != "number":
            return (
                f"the options of question {old.id!r} changed (to reword one, keep its id, as in "
                '{ id = "old wording", text = "new wording" })'
            )
        if stored.part(old.id).describe() != new.part(old.id).describe():
            return f"the coins of question {old.id!r} changed"
    return "the range of a number changed"
