"""Tallies and receipts: all that is kept of the responses, in tables with no link between them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from collector.store.database import Connection, Database, look_up
from collector.store.stored import StoredSurvey
from estimator.data.tally import Packed, Patterns, Tally, unpack

Marked = tuple[str, tuple[int, ...]]
"""One response as it is counted: its `labels_key`, and the cells that it marks."""

_TOTAL = -1
_BUSY = "!busy"  # Stored as a further label. No group can have this name, and it sorts first.


class Reading(NamedTuple):
    """One moment of a survey, with its busy responses apart.

    `commonest` has the most repeated responses of each kind. `packed` has them all, if asked for,
    and there are then `tallies` only where busy responses are to be compared with the rest.
    """

    tallies: list[Tally]
    commonest: dict[bool, Patterns]
    packed: list[Packed] | None


def labels_key(groups: Mapping[str, str]) -> str:
    return msgspec.json.encode(groups, order="sorted").decode()


@lru_cache(maxsize=1024)
def busy_key(labels: str) -> str:
    """The key under which these labels' responses from busy addresses are counted."""
    return labels_key(msgspec.json.decode(labels) | {_BUSY: ""})


def digest(*words: str) -> bytes:
    """What is stored in place of a secret. The secrets are random, so a fast hash is enough."""
    return hashlib.sha256("\n".join(words).encode(errors="replace")).digest()[:16]


def known_receipts(connection: Connection, number: int, hashes: Sequence[bytes]) -> Iterator[bytes]:
    sql = "SELECT 1 FROM receipts WHERE survey = ? AND hash = column1"
    return (hash for hash, _ in look_up(connection, sql, [number], hashes))


def add(
    connection: Connection, stored: StoredSurvey, receipts: Iterable[bytes], responses: list[Marked]
) -> None:
    """Count these responses. Each table is written in key order, not in their order of arrival."""
    number, width = stored.number, -(-stored.survey.cells // 8)
    tallies: Counter[tuple[str, int]] = Counter()
    patterns = []
    for (labels, cells), count in Counter(responses).items():
        marks = sum(1 << cell for cell in cells).to_bytes(width, "little")
        patterns.append((number, labels, marks, count))
        for cell in (_TOTAL, *cells):
            tallies[labels, cell] += count
    connection.insert("receipts", [(number, hash) for hash in sorted(receipts)])
    for table, column, records in (
        ("tallies", "cell", [(number, *key, count) for key, count in tallies.items()]),
        ("patterns", "marks", patterns),
    ):
        connection.insert(
            table,
            sorted(records),
            f"ON CONFLICT (survey, labels, {column})"
            f" DO UPDATE SET count = {table}.count + excluded.count",
        )


class Counts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def total(self, stored: StoredSurvey) -> int:
        """How many responses the survey has."""
        with self._database.reading() as connection:
            sql = "SELECT count FROM tallies WHERE survey = ? AND cell = ?"
            return sum(count for (count,) in connection.run(sql, stored.number, _TOTAL))

    def read(self, stored: StoredSurvey, *, whole: bool = False) -> Reading:
        """In one transaction: the tallies, or with `whole` every distinct response."""
        with self._database.reading() as connection:
            packed = self._packed(connection, stored) if whole else None
            needed = packed is None or any(each.busy for each in packed)
            tallies = self._tallies(connection, stored) if needed else []
            repeating = [each for each in packed or () if each.n > len(each.counts)]
            kinds = {tally.busy for tally in tallies} | {each.busy for each in repeating}
            commonest = {busy: _commonest(connection, stored, busy) for busy in kinds}
        return Reading(tallies, commonest, packed)

    def _tallies(self, connection: Connection, stored: StoredSurvey) -> list[Tally]:
        tallies = []
        for groups, busy, cells, counts in self._by_labels(connection, stored, "tallies", "cell"):
            row = np.zeros(stored.survey.cells + 1, np.int64)
            row[_numbers(cells)] = counts
            tallies.append(Tally(groups, int(row[_TOTAL]), row[:_TOTAL], busy))
        return sorted(tallies, key=lambda tally: (tally.key, tally.busy))

    def _packed(self, connection: Connection, stored: StoredSurvey) -> list[Packed]:
        marks = self._database.hex_sql.format("marks")
        found = [
            Packed(groups, _bits(bytes.fromhex(text), stored), counts, busy)
            for groups, busy, text, counts in self._by_labels(connection, stored, "patterns", marks)
        ]
        return sorted(found, key=lambda each: (sorted(each.groups.items()), each.busy))

    def _by_labels(
        self, connection: Connection, stored: StoredSurvey, table: str, key: str
    ) -> Iterator[tuple[dict[str, str], bool, str, NDArray[np.int64]]]:
        """Each combination of groups, whether it is the busy part, its keys and their counts.

        The database joins each column into one text, so no record becomes a Python object.
        """
        keys, counts = (self._database.join_sql.format(each, key=key) for each in (key, "count"))
        sql = f"SELECT labels, {keys}, {counts} FROM {table} WHERE survey = ? GROUP BY labels"
        for labels, joined_keys, joined_counts in connection.stream(sql, stored.number):
            groups = msgspec.json.decode(labels)
            yield groups, groups.pop(_BUSY, None) is not None, joined_keys, _numbers(joined_counts)


def _commonest(connection: Connection, stored: StoredSurvey, busy: bool) -> Patterns:
    """Responses that came once are passed over, which spares a long survey a large sort."""
    records = connection.run(
        "SELECT marks, CAST(sum(count) AS BIGINT) FROM patterns WHERE survey = ? AND count > 1"
        f" AND labels {'' if busy else 'NOT'} LIKE ? GROUP BY marks ORDER BY 2 DESC, 1 LIMIT 10",
        *(stored.number, f'{{"{_BUSY}"%'),
    )
    counts = np.array([count for _, count in records], np.int64)
    packed = Packed({}, _bits(b"".join(marks for marks, _ in records), stored), counts)
    return Patterns({}, unpack([packed], stored.survey.cells), counts)


def _bits(joined: bytes, stored: StoredSurvey) -> NDArray[np.uint8]:
    return np.frombuffer(joined, np.uint8).reshape(-1, -(-stored.survey.cells // 8))


def _numbers(joined: str) -> NDArray[np.int64]:
    return np.fromstring(joined, np.int64, sep=" ")
