"""Keeping back the figures that rest on too few reports, or from which those would follow.

What is hidden depends on the counts and never on the request, so that no requests can be combined.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from collector.guards.breakdowns import REVEALING, TOO_FEW, Hidden
from collector.guards.direct import is_joint
from collector.guards.screening import Busy, Screening, summed
from estimator.output.result import Result, Row

_NAMING = ("term", "question", "option", "group", "kind", "always_no", "n", "interval")
"""All that a withheld row keeps, so that a new kind of figure is withheld unless it is listed."""


def hidden_follow_ups(
    screening: Screening, choice: Busy, groups: Sequence[str] = ()
) -> dict[str, Hidden]:
    """By question. Behind a direct gate, a follow-up's figures rest on fewer reports."""
    found = {id: screening.hidden(choice, groups, gate) for id, gate in screening.gates.items()}
    return {id: hidden for id, hidden in found.items() if hidden}


def uncrossable(screening: Screening, choice: Busy, by: str, margins: Sequence[str]) -> list[str]:
    """The follow-ups of direct gates that get no figures in the breakdown by a question.

    Their rows also tell how those who were asked answered `by`. So the breakdown by the gate, and
    by any `margins` that the request weights, must hide nothing.
    """
    if not screening.gates:
        return []
    stored, responses, found = screening.stored, screening.responses(choice).whole(), []
    splitting = responses.find(by) or responses.yes_no(by)
    for answers in responses.noisy:
        if gate := answers.direct_branch:
            columns = [gate.question]
            if not stored.survey.question(gate.question).exclusive:
                columns = [f"{gate.question}.{box}" for box in gate.options]
            times = responses.sample.times(np.flatnonzero(answers.shown))
            marked = times @ splitting.marks[answers.shown]
            fewer = np.minimum(marked, times.sum() - marked)
            if (
                np.any((fewer > 0) & (fewer < screening.least))
                or not all(is_joint(stored, name) for name in columns)
                or screening.hidden(choice, (), gate)
                or screening.hidden(choice, list(dict.fromkeys([*columns, *margins])))
            ):
                found.append(str(answers.name))
    return found


def hidden_subgroups(
    screening: Screening, choice: Busy, by: str, estimated: Collection[str]
) -> Hidden:
    """In the breakdown by a question. Only the subgroups in `estimated` have any estimate.

    A subgroup is too small if few reports mark it or few do not, since its figures give theirs
    away, or if it seems to hold few people.
    """
    survey, least, (id, _, option) = screening.stored.survey, screening.least, by.partition(".")
    if not (used := screening.used(choice)):
        return {}
    question, whole = survey.question(id), summed(used)
    a, b = map(float, survey.channel(id).rates)
    marked = dict(zip(question.cells, whole.counts[survey.columns[id]].tolist(), strict=True))
    people = {cell: (count - whole.n * b) / (a - b) for cell, count in marked.items()}
    few = {cell for cell, count in marked.items() if 0 < min(count, whole.n - count) < least}
    option = option or ("yes" if question.type == "yes_no" else "")
    if not option:
        few |= {cell for cell in estimated if round(people[cell]) < least}
    hidden: Hidden = dict.fromkeys(few, TOO_FEW)
    others = [cell for cell, count in marked.items() if count and cell not in few]
    if question.exclusive and few and others:
        # A report can mark several options, so it can count towards each of the hidden ones.
        repeats = min(len(few), sum(marked.values()) // whole.n)
        if len(few) == 1 or sum(marked[cell] for cell in few) < least * repeats:
            hidden[min(others, key=marked.__getitem__)] = REVEALING
    if not option:
        return hidden
    sides = {"yes": people[option], "no": whole.n - people[option]}
    if option in few or any(round(sides[side]) < least for side in estimated):
        return {"yes": REVEALING, "no": REVEALING, min(sides, key=sides.__getitem__): TOO_FEW}
    return dict.fromkeys(sides, REVEALING) if option in hidden else {}


def withhold(
    results: Result,
    hidden: Hidden,
    least: int,
    by_question: Mapping[str, Hidden] | None = None,
) -> None:
    """Take the figures out of these labels' rows and of those built on them, and say why.

    Warnings quote counts of answers, so those about a hidden row go too.
    """
    by_question = by_question or {}
    if not hidden and not by_question:
        return
    follow_ups = {id: hidden | own for id, own in by_question.items()}
    for row in results.rows:
        own = follow_ups.get(row["question"], hidden)
        reason = own.get(row["group"])
        if not reason and _compares(row, own):
            reason = REVEALING
        mark(row, reason)
    reasons = {row["withheld"] for row in results.rows}
    quoted = [repr(name) for name in (*hidden, *by_question)]
    kept = [w for w in results.warnings if None in reasons and not any(q in w for q in quoted)]
    said = f"Too few reports: no figure is given for fewer than {least:,} (min_group)."
    if REVEALING in reasons:
        said += " Nor is one from which such a figure could be worked out."
    results.warnings[:] = [said, *kept] if any(reasons) else kept


def mark(row: Row, reason: str | None) -> None:
    """Say why a row is withheld, if it is, and then take out its figures."""
    if reason:
        row |= {key: None for key in row if key not in _NAMING}
    row["withheld"] = reason


def _compares(row: Mapping[str, object], hidden: Collection[str | None]) -> bool:
    name = str(row["group"])
    return row.get("kind") == "difference" and any(
        name.startswith(f"{label} minus ") or name.endswith(f" minus {label}") for label in hidden
    )
