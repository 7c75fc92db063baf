"""Batches of invitations: making, listing and revoking them, and the response rate.

Nothing here depends on which invitations were used. How much of one batch was used would also
tell, by subtraction from the number of responses, how much of the others was, however small.
"""

import hmac
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Literal

import numpy as np

from client.errors import Refusal
from client.response import INVITATION_LENGTH
from collector.store.counts import digest, labels_key
from collector.store.database import Connection, Database, placeholders
from collector.store.errors import Conflict, NotFound, Unavailable
from collector.store.invitations import UNSPENT, Progress, cohort_of, invitation_hash
from collector.store.ledger import today
from collector.store.stored import StoredSurvey, SurveyReader, experiment_number

_AT_A_TIME = 5000
"""Rows in one transaction, and so the most that a response waits for."""


@dataclass(frozen=True)
class Destination:
    """Where invitations lead: to a survey, or to whichever arm of an experiment a device draws."""

    name: str
    surveys: Sequence[StoredSurvey]
    is_experiment: bool = False

    @property
    def number(self) -> int:
        return experiment_number(self.name) if self.is_experiment else self.surveys[0].number


@dataclass(frozen=True)
class NewBatch:
    """A code for each person's groups. The codes follow from `secret`, which is never stored."""

    destination: Destination
    groups: Sequence[Mapping[str, str]]
    secret: bytes = field(default_factory=secrets.token_bytes, repr=False)

    @property
    def key(self) -> bytes:
        return digest("batch", self.secret.hex())

    def codes(self) -> Iterator[str]:
        for place in range(len(self.groups)):
            yield hmac.digest(self.secret, place.to_bytes(4), "sha256").hex()[:INVITATION_LENGTH]


@dataclass(frozen=True)
class Batch:
    """`made` is a day, which format 1 did not keep."""

    batch: int
    made: str | None
    invitations: int
    status: Literal["live", "revoked"]


class Invitations:
    def __init__(self, database: Database, surveys: SurveyReader) -> None:
        self._database, self._surveys = database, surveys

    def destination(self, id: str, *, arms: bool = False) -> Destination:
        """The survey `id`, or else the experiment of that name; with `arms`, the survey's own."""
        try:
            stored = self._surveys.get(id)
        except NotFound:
            if not (experiment := self._experiment(id)).surveys:
                raise
            return experiment
        if not arms:
            return Destination(id, [stored])
        if (name := stored.settings.experiment) is None:
            raise Refusal(f"Survey {id!r} is not an arm of an experiment.")
        return self._experiment(name)

    def stage(self, batch: NewBatch, name: str | None = None) -> int:
        """Store the hashes, which count for nothing until `activate`. Gives the batch's number.

        Both steps can be repeated, even at the same time, and still make one batch.
        """
        # Left by a process that was killed, or by a download that broke off.
        self._remove_staged("day < ?", (today() - timedelta(days=1)).isoformat())
        issuer = batch.destination.number
        with self._database.writing() as connection:
            if not (found := self._find(connection, batch)):
                sql = "SELECT coalesce(max(number), 0) + 1, 'staged' FROM batches WHERE survey = ?"
                found = connection.run(sql, issuer)[0]
                record = (issuer, found[0], batch.key, today().isoformat(), len(batch.groups))
                connection.insert("batches", [(*record, "staged", name)])
        number, state = found
        for chunk in _hashes(batch) if state == "staged" else ():
            records = [(issuer, hash, UNSPENT, number, cohort) for hash, cohort in chunk]
            with self._database.writing() as connection:
                self._find(connection, batch)
                connection.insert("invitations", records, "ON CONFLICT DO NOTHING")
        return number

    def activate(self, batch: NewBatch) -> None:
        """Make the staged codes work, all at once. Call it when their links are safely out."""
        with self._database.writing() as connection:
            if not self._find(connection, batch):
                raise Conflict("These invitations took more than a day to make. Make them again.")
            sql = "UPDATE batches SET state = 'live' WHERE survey = ? AND key = ?"
            connection.run(sql, batch.destination.number, batch.key)

    def discard(self, batch: NewBatch) -> None:
        """Remove what was staged. If the database is the trouble, a later batch does it."""
        with suppress(Unavailable):
            self._remove_staged("survey = ? AND key = ?", batch.destination.number, batch.key)

    def is_made(self, batch: NewBatch) -> bool:
        with self._database.reading() as connection:
            found = self._find(connection, batch)
        return found is not None and found[1] == "live"

    def batches(self, destination: Destination) -> list[Batch]:
        sql = "SELECT number, day, size, state FROM batches WHERE survey = ? AND state <> 'staged'"
        with self._database.reading() as connection:
            return [Batch(*record) for record in sorted(connection.run(sql, destination.number))]

    def names(self, destination: Destination) -> dict[int, str]:
        """By number, what the researcher called each batch that was given a name."""
        sql = "SELECT number, name FROM batches WHERE survey = ? AND name IS NOT NULL"
        with self._database.reading() as connection:
            return dict(connection.run(sql, destination.number))

    def revoke(self, destination: Destination, which: str) -> None:
        """No link of the batch works from now on. The open link stays shut."""
        if which not in (known := [str(batch.batch) for batch in self.batches(destination)]):
            hint = f"The latest is {known[-1]}." if known else ""
            raise NotFound(f"{destination.name!r} has no batch {which[:70]!r}.", hint)
        with self._database.writing() as connection:
            sql = "UPDATE batches SET state = 'revoked' WHERE survey = ? AND number = ?"
            connection.run(sql, destination.number, int(which))

    def experiment_of(self, stored: StoredSurvey) -> Destination | None:
        """The survey's experiment, if that has invitations. Its arms then share one rate."""
        if stored.settings.experiment is None:
            return None
        whole = self._experiment(stored.settings.experiment)
        return whole if self.batches(whole) else None

    def progress(self, stored: StoredSurvey) -> Progress:
        """How many were invited, and how many of them have answered.

        A revoked batch leaves `invited` whole, unless the rest are too few to explain the answers.
        """
        whole = self.experiment_of(stored)
        surveys = whole.surveys if whole else [stored]
        issuers = list({issuer for each in surveys for issuer in each.issuers})
        among = f"WHERE survey IN {placeholders(issuers)}"
        with self._database.reading() as connection:
            sql = f"SELECT state, sum(size) FROM batches {among} GROUP BY state"
            sizes = {state: int(size) for state, size in connection.run(sql, *issuers)}
            sql = f"SELECT coalesce(sum(count), 0) FROM turnout {among}"
            count = int(connection.run(sql, *issuers)[0][0])
        fewest = max(each.settings.min_group for each in surveys)
        answered, live = count if count >= fewest else 0, sizes.get("live", 0)
        return Progress(live if answered <= live else live + sizes.get("revoked", 0), answered)

    def _experiment(self, name: str) -> Destination:
        return Destination(name, self._surveys.arms(name), is_experiment=True)

    def _find(self, connection: Connection, batch: NewBatch) -> tuple[int, str] | None:
        """The batch's number and state. Refused if its links could no longer work."""
        for stored in batch.destination.surveys:
            now = self._surveys.require(connection, stored.survey.id)
            if (now.issuers, now.survey.groups) != (stored.issuers, stored.survey.groups):
                raise Conflict("The survey changed while its invitations were being made.")
        sql = "SELECT number, state FROM batches WHERE survey = ? AND key = ?"
        for number, state in connection.run(sql, batch.destination.number, batch.key):
            if state == "revoked":
                raise Conflict(f"These invitations are batch {number}, which has been revoked.")
            return number, state
        return None

    def _remove_staged(self, condition: str, *values: object) -> None:
        staged = "SELECT survey, number, key, size FROM batches WHERE state = 'staged'"
        staged += f" AND {condition}"
        with self._database.reading() as connection:
            found = connection.run(staged, *values)
        for issuer, number, key, size in found:
            # Hashes are uniform, so equal ranges of them hold about as many rows each.
            parts = size // _AT_A_TIME + 1
            bounds = [(part * 2**32 // parts).to_bytes(4) for part in range(parts)]
            for low, high in zip(bounds, [*bounds[1:], b"\xff" * 17], strict=True):
                with self._database.writing() as connection:
                    if (issuer, number, key, size) in connection.run(staged, *values):
                        connection.run(
                            "DELETE FROM invitations"
                            " WHERE survey = ? AND hash >= ? AND hash < ? AND batch = ?",
                            *(issuer, low, high, number),
                        )
            with self._database.writing() as connection:
                sql = "DELETE FROM batches WHERE survey = ? AND key = ? AND state = 'staged'"
                connection.run(sql, issuer, key)


def _hashes(batch: NewBatch) -> Iterator[list[tuple[bytes, int]]]:
    """Each code's hash and cohort, a transaction's worth at a time, and in key order."""
    cohort, labels = cache(cohort_of), map(labels_key, batch.groups)
    pairs = zip(labels, batch.codes(), strict=True)
    records = np.fromiter(
        ((invitation_hash(key, code), cohort(key)) for key, code in pairs),
        [("hash", "V16"), ("cohort", "i8")],
        len(batch.groups),
    )
    order = np.argsort(records.view(">u8")[::3])
    for start in range(0, len(order), _AT_A_TIME):
        yield records[order[start : start + _AT_A_TIME]].tolist()
