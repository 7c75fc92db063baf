"""Keeping back the figures that rest on too few reports, or from which those would follow.

What is hidden depends on the counts and never on the request, so that no requests can be combined.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

from collector.guards.screening import Busy, Screening, summed
from estimator.inference.suppression import Suppression
from estimator.output.result import Result

TOO_FEW = "too few reports"
REVEALING = "would reveal a smaller group"

Hidden = dict[str | None, str]
"""The labels of rows that get no figure, each with the reason. None is the whole sample."""

_FIGURES = ("estimate", "se", "low", "high", "unbiased", "p", "design_effect", "effective_n")


def hidden_labels(screening: Screening, choice: Busy, groups: Sequence[str] = ()) -> Hidden:
    """In the breakdown by these groups, or with none in the whole sample."""
    return hidden_in(screening, choice, [groups])[0]


def hidden_in(screening: Screening, choice: Busy, several: Sequence[Sequence[str]]) -> list[Hidden]:
    """`hidden_labels` of several breakdowns, in one pass."""
    cells, least = screening.cells, screening.least
    if all(cell.n >= least for cell in cells):
        return [{} for _ in several]
    choice, names = choice if screening.apart else screening.default, _telling(screening)
    wanted = [(choice, tuple(name for name in names if name in groups)) for groups in several]
    table = Suppression([cell.n for cell in cells], least)
    refused = {}
    for breakdown in _breakdowns(screening, names):
        rows = _rows(screening, *breakdown)
        refused[breakdown] = [(size, cells[row[0]]) for size, row in rows if not table.allows(row)]
        if refused.keys() >= set(wanted):
            break
    return [
        {
            " / ".join(cell.groups[name] for name in groups) or None: (
                TOO_FEW if size < least else REVEALING
            )
            for size, cell in refused[breakdown]
        }
        for groups, breakdown in zip(several, wanted, strict=True)
    ]


def _telling(screening: Screening) -> list[str]:
    """The groups that split the reports. One whose reports all have one label adds nothing."""
    names = screening.stored.survey.groups
    return [name for name in names if len({cell.groups[name] for cell in screening.cells}) > 1]


def _breakdowns(screening: Screening, names: list[str]) -> Iterator[tuple[Busy, tuple[str, ...]]]:
    """Every one that can be asked for. Coarse ones come first, and so lose least to the others."""
    other: Busy = "include" if screening.default == "exclude" else "exclude"
    for choice in (screening.default, other):
        for count in range(len(names) + 1):
            yield from ((choice, groups) for groups in combinations(names, count))


def _rows(screening: Screening, choice: Busy, groups: Sequence[str]) -> list[tuple[int, list[int]]]:
    """Each row's size and cells, largest first, so that the next smallest covers a small one."""
    rows: dict[tuple[str, ...], list[int]] = {}
    for place, cell in enumerate(screening.cells):
        if screening.uses(cell, choice):
            rows.setdefault(tuple(cell.groups[name] for name in groups), []).append(place)
    sized = [(sum(screening.cells[place].n for place in row), row) for row in rows.values()]
    return sorted(sized, reverse=True)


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


def withhold(results: Result, hidden: Mapping[str | None, str], least: int) -> None:
    """Take the figures out of these labels' rows and of those built on them, and say why.

    Warnings quote counts of answers, so those about a hidden row go too.
    """
    if not hidden:
        return
    for row in results.rows:
        reason = hidden.get(row["group"])
        if not reason and _compares(row, hidden):
            reason = REVEALING
        if reason:
            row |= {key: None for key in _FIGURES if key in row}
        row["withheld"] = reason
    reasons, quoted = {row["withheld"] for row in results.rows}, list(map(repr, hidden))
    kept = [w for w in results.warnings if None in reasons and not any(q in w for q in quoted)]
    said = f"Too few reports: no figure is given for fewer than {least:,} (min_group)."
    if REVEALING in reasons:
        said += " Nor is one from which such a figure could be worked out."
    results.warnings[:] = [said, *kept] if any(reasons) else kept


def _compares(row: Mapping[str, object], hidden: Collection[str | None]) -> bool:
    name = str(row["group"])
    return row.get("kind") == "difference" and any(
        name.startswith(f"{label} minus ") or name.endswith(f" minus {label}") for label in hidden
    )
