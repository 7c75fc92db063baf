"""Limits on answers that change more than one thing in a response: gates, and scores' items."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from client import limits
from client.errors import Refusal, names
from client.mistake import naming
from client.questionnaire import Questionnaire
from client.surveyfile.allowance import Allowance, JointLimit, own_epsilon, own_total
from client.surveyfile.format import QuestionEntry


def with_joint_limits(
    allowances: Sequence[Allowance], form: Questionnaire, entries: Mapping[str, QuestionEntry]
) -> list[Allowance]:
    """The allowances, with whatever one answer changes linked under that answer's limit.

    Coins among them stay apart. Linking would turn them into an epsilon, which limits other things.
    """
    reaches = [form.reach(question.id) for question in form.asked if not question.direct]
    related = {id for reach in reaches if len(reach) > 1 for id in reach}
    coined = {id for id in related if entries[id].coins is not None}
    found = [replace(each, apart=each.asked[0].id in coined) for each in allowances]
    sets = {question.id for each in found if len(each.asked) > 1 for question in each.asked}
    limited = {entry.id: entry for each in found for entry in each.entries}
    for limit in _joint_limits(form, {**entries, **limited}):
        affected = [each for each in found if any(q.id in limit.questions for q in each.asked)]
        joined = affected[0]
        if len(affected) > 1:
            if sets.intersection(limit.questions):
                raise Refusal(
                    f"{names(limit.questions)} all change with the answer to {limit.source!r}, "
                    "so they must be linked together, or none of them.",
                    field="linked",
                )
            joined = Allowance.joining(affected, math.fsum(each.total for each in affected))
        written = any(each.written for each in affected)
        joined = replace(joined, joint=(*joined.joint, limit), written=written)
        if not limit.one_box and len(limit.questions) == len(joined.asked):
            joined = joined.narrowed(limit.epsilon)
        with naming(f"Too much depends on the protected question {limit.source!r}"):
            joined.check_linking()
        found = [
            joined if each is affected[0] else each for each in found if each not in affected[1:]
        ]
    return found


def _joint_limits(
    form: Questionnaire, entries: Mapping[str, QuestionEntry]
) -> Iterator[JointLimit]:
    """Coins that the file gives stay as written, and use up their share of a limit."""
    for question in form.asked:
        entry, reach = entries[question.id], form.reach(question.id)
        if question.id in form.items and entry.coins is not None:
            raise Refusal(
                f"Question {question.id!r} is a score's item and is never sent, so it takes no "
                "coins. Give them to the score.",
                field=("questions", question.id, "coins"),
            )
        if question.direct or reach == (question.id,) or entry.coins is not None:
            continue
        each = own_epsilon(entry)
        if question.id in form.items and entry.epsilon is None:
            if len(reach) == 1:
                continue
            each = max(own_epsilon(entries[id]) for id in reach)
        fixed = tuple(id for id in reach if entries[id].coins is not None)
        spent = math.fsum(own_epsilon(entries[id]) for id in fixed)
        free = tuple(id for id in reach if id not in fixed)
        if each - spent < limits.LEAST_EPSILON * len(free) - 1e-12:
            raise Refusal(
                f"The epsilon of question {question.id!r} covers {names(reach)}, and {each:.4g} "
                "is too little for that. Raise it, or take out their coins.",
                field=("questions", question.id, "epsilon"),
            )
        if question.type == "checklist":
            yield JointLimit(question.id, free, each - spent, fixed, one_box=True)
            each = max(each, own_total(entry))
        if free:
            yield JointLimit(question.id, free, each - spent, fixed)
