"""Single-use links, as rows ready for mail merge. No name or address is stored."""

import re
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from client.errors import Refusal, nearest
from client.question import in_language
from client.survey import GroupText, Survey
from collector.intake.hosting import Hosting
from collector.intake.links import survey_link, with_invitation
from collector.store import Conflict, Store, StoredSurvey
from collector.store.batches import Destination, NewBatch
from estimator.output.rows import BYTE_ORDER_MARK, csv_line, to_json

MOST_INVITATIONS = 1_000_000
SMALL_GROUP = 10

_LINK = "link"


@dataclass(frozen=True)
class Invited:
    batch: int
    rows: list[dict[str, Any]]
    warnings: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Mailing:
    """Links for these people. Each is worked out as it is written, to keep memory flat."""

    batch: NewBatch
    base_url: str
    people: Sequence[Mapping[str, Any]]
    warnings: list[str]
    notes: list[str]

    @property
    def notes_once_made(self) -> list[str]:
        to = self.batch.destination
        if all(stored.invite_only for stored in to.surveys):
            return self.notes
        note = f"From now on {to.name} takes only invited responses: its open link no longer works."
        return [*self.notes, note]

    def rows(self) -> Iterator[dict[str, Any]]:
        to, links = self.batch.destination, dict[tuple[str, ...], str]()
        codes = self.batch.codes()
        for person, labels, code in zip(self.people, self.batch.groups, codes, strict=True):
            if (key := tuple(labels.values())) not in links:
                links[key] = survey_link(
                    self.base_url, to.name, labels, kind="x" if to.is_experiment else "s"
                )
            yield {**person, _LINK: with_invitation(links[key], code)}

    def csv(self) -> Iterator[str]:
        """The rows as `to_csv` gives them, a line at a time."""
        columns = [*self.people[0], _LINK]
        texts = chain(columns, [self.base_url], (v for row in self.people for v in row.values()))
        yield ("" if all(str(text).isascii() for text in texts) else BYTE_ORDER_MARK)
        yield csv_line(columns)
        yield from (csv_line(row.values()) for row in self.rows())

    def json(self) -> Iterator[str]:
        """The rows as `to_json` gives them, a line at a time."""
        for place, row in enumerate(self.rows()):
            yield (",\n " if place else "[") + to_json([row])[1:-1]
        yield "]"


def invite(
    store: Store,
    id: str,
    base_url: str,
    *,
    count: int | None = None,
    people: str | Path | None = None,
    encoding: str | None = None,
    groups: Mapping[str, str] | None = None,
    arms: bool = False,
    secret: bytes | None = None,
) -> Invited:
    """Make one batch of single-use links. From then on only invited responses are taken.

    Parameters
    ----------
    store, id
        The open database, and a survey or an experiment in it.
    base_url
        Where people reach the collector.
    count, people
        How many links to make, or else a mailing list with a row for each person.
    encoding
        The list's encoding, such as "cp1252". By default it is detected.
    groups
        A label for all these people, by group. Other groups come from the list's columns.
    arms
        Let a survey's id stand for its whole experiment.
    secret
        The same secret gives the same codes. By default it is random.

    Returns
    -------
    Invited
        The `batch` number, the list's `rows` each with its `link`, and `warnings` and `notes`.
    """
    who: dict[str, Any] = {"count": count, "people": people, "encoding": encoding, "groups": groups}
    mailing = prepare(store, id, base_url, arms=arms, secret=secret, **who)
    with issuing(store, mailing) as number:
        return Invited(number, list(mailing.rows()), mailing.warnings, mailing.notes_once_made)


@contextmanager
def issuing(store: Store, mailing: Mailing) -> Iterator[int]:
    """Write the links in this block. They are activated only if it raises no exception."""
    try:
        yield store.invitations.stage(mailing.batch)
        store.invitations.activate(mailing.batch)
    except BaseException:
        store.invitations.discard(mailing.batch)
        raise


def prepare(
    store: Store,
    id: str,
    base_url: str,
    *,
    count: int | None = None,
    people: str | Path | None = None,
    encoding: str | None = None,
    groups: Mapping[str, str] | None = None,
    arms: bool = False,
    secret: bytes | None = None,
) -> Mailing:
    """The links that `invite` would make, with its parameters. Nothing is stored yet."""
    Hosting(base_url)
    to = store.invitations.destination(id, arms=arms)
    survey, fixed = _answerable(to), dict(groups or {})
    for name in fixed:
        if name not in survey.groups:
            raise Refusal(
                f"The survey has no group {name!r}. {nearest(name, survey.groups)}", field="groups"
            )
    needed = [name for name in survey.groups if name not in fixed]
    if (count is None) == (people is None):
        raise Refusal("Give either a number of invitations or a file of people.")
    if people is not None:
        rows, columns, notes = _read_people(people, survey, needed, encoding)
        _check_agreement(survey, rows, fixed)
        labelled = _label(survey, rows, columns, fixed)
        for row, labels in zip(rows, labelled, strict=True):
            row.update({name: labels[name] for name in fixed if name not in row})
    elif needed:
        raise Refusal(
            f"Say which {needed[0]} these people belong to, or give a file of people.",
            field="groups",
        )
    else:
        _check_count(count or 0)
        rows = labelled = _label(survey, [{}], {}, fixed) * (count or 0)
        notes = []
    batch = NewBatch(to, labelled, secret or secrets.token_bytes())
    return Mailing(batch, base_url, rows, _small_groups(labelled) + _one_arm(to), notes)


def response_rate(store: Store, stored: StoredSurvey) -> str:
    """In words. The arms of an experiment with invitations all give the same ones."""
    whole = store.invitations.experiment_of(stored)
    to = whole or Destination(stored.survey.id, [stored])
    invited, answered = store.invitations.progress(stored)
    if not answered:
        fewest = max(each.settings.min_group for each in to.surveys)
        return (
            f"There is no response rate for {to.name!r} yet: it has {invited:,} invitations, and "
            f"fewer than {fewest:,} have been used."
        )
    revoked = any(batch.status == "revoked" for batch in store.invitations.batches(to))
    return (
        f"The response rate of {to.name!r} is {answered / invited:.1%}: {answered:,} of "
        f"{invited:,} invitations. "
        + ("Responses from a batch that was later revoked still count. " if revoked else "")
        + "Those who did not answer may differ."
    )


def _answerable(to: Destination) -> Survey:
    """A survey whose groups hold for wherever the links can lead."""
    arms = [stored.survey for stored in to.surveys if stored.status != "closed"]
    if not arms:
        raise Conflict(f"{'Experiment' if to.is_experiment else 'Survey'} {to.name!r} is closed.")
    first, *others = ({name: set(labels) for name, labels in arm.groups.items()} for arm in arms)
    for arm, groups in zip(arms[1:], others, strict=True):
        if groups != first:
            raise Conflict(
                f"The arms {arms[0].id!r} and {arm.id!r} have different groups, so one link "
                "cannot work in both. Give every arm the same groups and labels."
            )
    return arms[0]


def _one_arm(to: Destination) -> list[str]:
    if to.is_experiment or not (experiment := to.surveys[0].settings.experiment):
        return []
    return [
        f"These links lead to this arm alone, and the open link /x/{experiment} now turns away "
        f"whoever draws it. To have each device draw its arm, invite to {experiment} instead."
    ]


def _check_count(count: int) -> None:
    if not 1 <= count <= MOST_INVITATIONS:
        raise Refusal(
            f"Invite from 1 to {MOST_INVITATIONS:,} people at a time, not {count:,}.", field="count"
        )


def _read_people(
    path: str | Path, survey: Survey, groups: list[str], encoding: str | None
) -> tuple[list[dict[str, Any]], dict[str, str], list[str]]:
    from estimator.files.header import find_column
    from estimator.files.mailing import read_mailing_list

    table = read_mailing_list(path, groups, encoding)
    headings = {name: _heading(survey, name, list(table)) for name in groups}
    if list(headings.values()) != groups:
        # Asked for by its id, a group seems to have no column, so a sheet's name can stand for it.
        table = read_mailing_list(path, headings.values(), encoding)
    _check_count(len(table))
    if _LINK in table:
        raise Refusal(f"The file already has a column {_LINK!r}. Were these people invited before?")
    columns = {
        name: find_column(table, name if name in table else headings[name]) for name in groups
    }
    rows = [dict(zip(table.columns.tolist(), row, strict=True)) for row in table.to_numpy()]
    return rows, columns, list(table.attrs["notes"])


def _heading(survey: Survey, group: str, columns: list[str]) -> str:
    """A list may also head a group's column with spaces in its id, or with its name as shown."""
    from estimator.files.header import matches

    shown = survey.group_text.get(group, GroupText()).name
    names = [re.sub("[_-]", " ", group), *([shown] if isinstance(shown, str) else shown.values())]
    return next((name for name in names if name and matches(columns, [name])), group)


def _check_agreement(survey: Survey, rows: list[dict[str, Any]], fixed: dict[str, str]) -> None:
    """Refuse one label for everyone where the list's own column gives somebody another."""
    from estimator.files.header import matches

    for name, label in fixed.items():
        headings = [name, _heading(survey, name, list(rows[0]))]
        for column in (each for each in rows[0] if matches([each], headings)):
            for value in dict.fromkeys(row[column] for row in rows):
                if value and _labels_like(survey, name, value) != _labels_like(survey, name, label):
                    raise Refusal(
                        f"The list's column {column!r} has {value[:70]!r}, but {label!r} was "
                        "chosen for everyone. Leave out that choice, or the column. Nobody was "
                        "invited."
                    )


def _labels_like(survey: Survey, group: str, value: str) -> list[str]:
    """The label that this is, or else those that it spells in any case or as they are shown."""
    labels, texts = survey.groups[group], survey.group_text.get(group, GroupText()).labels
    shown = {label: in_language(texts.get(label, label), survey.language) for label in labels}
    alike = [
        each for each in labels if value.casefold() in (each.casefold(), shown[each].casefold())
    ]
    return [value] if value in labels else alike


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
                if len(alike := _labels_like(survey, name, value)) != 1:
                    place = "" if name in fixed else f"Person {number:,} in the file: "
                    raise Refusal(
                        f"{place}{value[:70]!r} is not a label of the group {name!r}. "
                        f"{nearest(value, labels)} Nobody was invited."
                    )
                known[written][name] = alike[0]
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
