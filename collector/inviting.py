"""Single-use links, as rows ready for mail merge. Names and addresses pass through unkept."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from client.errors import Refusal, nearest
from client.survey import Survey
from collector.hosting import Hosting
from collector.links import survey_link
from collector.store import Conflict, Store

MOST_INVITATIONS = 1_000_000
SMALL_GROUP = 10

_LINK = "link"


@dataclass(frozen=True)
class Invited:
    rows: list[dict[str, Any]]
    warnings: list[str]
    notes: list[str]


def invite(
    store: Store,
    id: str,
    base_url: str,
    *,
    count: int | None = None,
    people: str | Path | None = None,
    groups: Mapping[str, str] | None = None,
) -> Invited:
    """Make `count` links, or one for each row of the file `people`.

    Each group's label comes from `groups`, or else from the file's column of that name. From then
    on the survey takes only invited reports.
    """
    Hosting(base_url)
    stored = store.surveys.get(id)
    if stored.status == "closed":
        raise Conflict(f"Survey {id!r} is closed.")
    survey, fixed = stored.survey, dict(groups or {})
    for name in fixed:
        if name not in survey.groups:
            raise Refusal(f"The survey has no group {name!r}. {nearest(name, survey.groups)}")
    needed = [name for name in survey.groups if name not in fixed]
    if (count is None) == (people is None):
        raise Refusal("Give either a number of invitations or a file of people.")
    if people is not None:
        rows, columns, notes = _read_people(people, needed)
    elif needed:
        raise Refusal(f"Say which {needed[0]} these people belong to, or give a file of people.")
    else:
        _check_count(count or 0)
        rows, columns, notes = [{} for _ in range(count or 0)], {}, []
    labelled = _label(survey, rows, columns, fixed)
    codes = store.invitations.issue(stored, labelled)
    for row, labels, code in zip(rows, labelled, codes, strict=True):
        row.update({name: labels[name] for name in fixed if name not in row})
        row[_LINK] = survey_link(base_url, id, labels, code)
    if not stored.invite_only:
        notes.append(f"From now on {id} takes only invited answers: its open link no longer works.")
    warnings = _small_groups(labelled)
    if experiment := stored.settings.experiment:
        warnings.append(
            f"The link /x/{experiment} now turns away whoever draws this arm. Divide your list at "
            "random between the arms, and invite each part to its own."
        )
    return Invited(rows, warnings, notes)


def _check_count(count: int) -> None:
    if not 1 <= count <= MOST_INVITATIONS:
        raise Refusal(f"Invite from 1 to {MOST_INVITATIONS:,} people at a time, not {count:,}.")


def _read_people(
    path: str | Path, groups: list[str]
) -> tuple[list[dict[str, Any]], dict[str, str], list[str]]:
    from estimator.files import find_column, read_table

    table = read_table(path)
    _check_count(len(table))
    if _LINK in table:
        raise Refusal(f"The file already has a column {_LINK!r}. Were these people invited before?")
    columns = {name: find_column(table, name) for name in groups}
    rows = [dict(zip(table.columns.tolist(), row, strict=True)) for row in table.to_numpy()]
    return rows, columns, list(table.attrs["notes"])


def _label(
    survey: Survey, rows: list[dict[str, Any]], columns: dict[str, str], fixed: dict[str, str]
) -> list[dict[str, str]]:
    """Each person's groups. A label's case does not matter where it tells no two labels apart."""
    known: dict[tuple[str, ...], dict[str, str]] = {}
    labelled = []
    for number, row in enumerate(rows, 1):
        written = tuple(fixed[n] if n in fixed else row[columns[n]] for n in survey.groups)
        if written not in known:
            known[written] = {}
            for (name, labels), value in zip(survey.groups.items(), written, strict=True):
                alike = [label for label in labels if label.casefold() == value.casefold()]
                if value not in labels and len(alike) != 1:
                    place = "" if name in fixed else f"Person {number:,} in the file: "
                    raise Refusal(
                        f"{place}{value[:70]!r} is not a label of the group {name!r}. "
                        f"{nearest(value, labels)} Nobody was invited."
                    )
                known[written][name] = value if value in labels else alike[0]
        labelled.append(known[written])
    return labelled


def _small_groups(labelled: list[dict[str, str]]) -> list[str]:
    sizes = Counter(tuple(labels.items()) for labels in labelled)
    small = [
        f"{', '.join(f'{name} = {label}' for name, label in labels)} ({size})"
        for labels, size in sorted(sizes.items(), key=lambda item: item[1])
        if labels and size < SMALL_GROUP
    ]
    if not small:
        return []
    more = f"; and {len(small) - 5} more" if len(small) > 5 else ""
    return [
        f"Fewer than {SMALL_GROUP} of these people share these groups: {'; '.join(small[:5])}"
        f"{more}. Groups are stored without noise and could name them; only the coins would "
        "then protect their answers. Use broader groups before you send the links."
    ]
