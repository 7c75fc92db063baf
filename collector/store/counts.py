"""Tallies and receipts: all that is kept of the reports, in tables with no link between them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from collector.store.database import Connection, Database, look_up
from collector.store.stored import StoredSurvey
from estimator.data.tally import Patterns, Tally, merged

Marked = tuple[str, tuple[int, ...]]
"""One report as it is counted: its `labels_key`, and the cells that it marks."""

_REPORTS = -1
_BUSY = "!busy"  # Stored as a further label. No group can have this name, and it sorts first.


class Apart(NamedTuple):
    """One moment's tallies with the busy reports apart, and each kind's most repeated reports."""

    tallies: list[Tally]
    commonest: dict[bool, Patterns]


def labels_key(groups: Mapping[str, str]) -> str:
    return msgspec.json.encode(groups, order="sorted").decode()


@lru_cache(maxsize=1024)
def busy_key(labels: str) -> str:
    """The key under which these labels' reports from busy addresses are counted."""
    return labels_key(msgspec.json.decode(labels) | {_BUSY: ""})


def digest(*words: str) -> bytes:
    """What is stored in place of a secret. The secrets are random, so a fast hash is enough."""
    return hashlib.sha256("\n".join(words).encode(errors="replace")).digest()[:16]


def known_receipts(connection: Connection, number: int, hashes: Sequence[bytes]) -> Iterator[bytes]:
    sql = "SELECT 1 FROM receipts WHERE survey = ? AND hash = column1"
    return (hash for hash, _ in look_up(connection, sql, [number], hashes))


def add(
    connection: Connection, stored: StoredSurvey, receipts: Iterable[bytes], reports: list[Marked]
) -> None:
    """Count these reports. Each table is written in key order, not in the order that they came."""
    number, width = stored.number, -(-stored.survey.cells // 8)
    tallies: Counter[tuple[str, int]] = Counter()
    patterns = []
    for (labels, cells), count in Counter(reports).items():
        marks = sum(1 << cell for cell in cells).to_bytes(width, "little")
        patterns.append((number, labels, marks, count))
        for cell in (_REPORTS, *cells):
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
        """How many reports the survey has."""
        with self._database.reading() as connection:
            sql = "SELECT count FROM tallies WHERE survey = ? AND cell = ?"
            return sum(count for (count,) in connection.run(sql, stored.number, _REPORTS))

    def tallies(self, stored: StoredSurvey) -> list[Tally]:
        """One for each combination of groups that has reports. As quick for millions as for ten."""
        with self._database.reading() as connection:
            return merged(_tallies(connection, stored))

    def apart(self, stored: StoredSurvey) -> Apart:
        with self._database.reading() as connection:
            tallies = _tallies(connection, stored)
            commonest = {
                busy: _commonest(connection, stored, busy) for busy in {t.busy for t in tallies}
            }
        return Apart(tallies, commonest)

    def patterns(self, stored: StoredSurvey, only: Iterable[Tally] | None = None) -> list[Patterns]:
        """The distinct reports of each combination of groups, or of `only` these tallies."""
        wanted = None if only is None else {(tally.key, tally.busy) for tally in only}
        found: dict[tuple[tuple[str, str], ...], Counter[bytes]] = {}
        with self._database.reading() as connection:
            for groups, busy, counts in _by_labels(connection, "patterns", "marks", stored):
                key = tuple(sorted(groups.items()))
                if wanted is None or (key, busy) in wanted:
                    found.setdefault(key, Counter()).update(counts)
        return [_unpacked(stored, dict(key), found[key]) for key in sorted(found)]


def _tallies(connection: Connection, stored: StoredSurvey) -> list[Tally]:
    tallies = []
    for groups, busy, counts in _by_labels(connection, "tallies", "cell", stored):
        row = np.zeros(stored.survey.cells + 1, np.int64)
        row[list(counts)] = list(counts.values())
        tallies.append(Tally(groups, int(row[_REPORTS]), row[:_REPORTS], busy))
    return sorted(tallies, key=lambda tally: (tally.key, tally.busy))


def _commonest(connection: Connection, stored: StoredSurvey, busy: bool) -> Patterns:
    """Reports that came once are passed over, which spares a long survey a large sort."""
    records = connection.run(
        "SELECT marks, CAST(sum(count) AS BIGINT) FROM patterns WHERE survey = ? AND count > 1"
        f" AND labels {'' if busy else 'NOT'} LIKE ? GROUP BY marks ORDER BY 2 DESC, 1 LIMIT 10",
        *(stored.number, f'{{"{_BUSY}"%'),
    )
    return _unpacked(stored, {}, dict(records))


def _unpacked(
    stored: StoredSurvey, groups: Mapping[str, str], counts: Mapping[bytes, int]
) -> Patterns:
    cells, order = stored.survey.cells, sorted(counts)
    packed = np.frombuffer(b"".join(order), np.uint8).reshape(-1, -(-cells // 8))
    bits = np.unpackbits(packed, axis=1, count=cells, bitorder="little")
    return Patterns(groups, bits.view(np.bool_), np.array([counts[k] for k in order], np.int64))


def _by_labels(
    connection: Connection, table: str, column: str, stored: StoredSurvey
) -> Iterator[tuple[dict[str, str], bool, dict[Any, int]]]:
    """Each combination of groups, whether these are its busy reports, and their counts."""
    records = connection.stream(
        f"SELECT labels, {column}, count FROM {table} WHERE survey = ? ORDER BY 1, 2",
        stored.number,
    )
    for labels, run in groupby(records, key=itemgetter(0)):
        groups = msgspec.json.decode(labels)
        busy = groups.pop(_BUSY, None) is not None
        yield groups, busy, {key: count for _, key, count in run}
