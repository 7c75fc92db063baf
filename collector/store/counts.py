"""Tallies and receipts: all that is kept of the reports, in tables with no link between them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import msgspec
import numpy as np

from collector.store.database import Connection, Database, placeholders
from collector.store.surveys import StoredSurvey
from estimator.tally import Patterns, Tally

Marked = tuple[str, tuple[int, ...]]
"""One report as it is counted: its `labels_key`, and the cells that it marks."""

_REPORTS = -1


def labels_key(groups: Mapping[str, str]) -> str:
    return msgspec.json.encode(groups, order="sorted").decode()


def digest(*words: str) -> bytes:
    """What is stored in place of a secret. The secrets are random, so a fast hash is enough."""
    return hashlib.sha256("\n".join(words).encode(errors="replace")).digest()[:16]


def known_receipts(connection: Connection, number: int, hashes: Sequence[bytes]) -> set[bytes]:
    sql = f"SELECT hash FROM receipts WHERE survey = ? AND hash IN {placeholders(hashes)}"
    return {hash for (hash,) in connection.run(sql, number, *hashes)}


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
        tallies = []
        for labels, (cells, counts) in self._by_labels("tallies", "cell", stored):
            row = np.zeros(stored.survey.cells + 1, np.int64)
            row[list(cells)] = counts
            tallies.append(Tally(labels, int(row[_REPORTS]), row[:_REPORTS]))
        return tallies

    def patterns(self, stored: StoredSurvey) -> list[Patterns]:
        """The distinct reports of each combination of groups, sorted."""
        found = []
        for labels, (marks, counts) in self._by_labels("patterns", "marks", stored):
            packed = np.frombuffer(b"".join(marks), np.uint8).reshape(len(marks), -1)
            bits = np.unpackbits(packed, axis=1, count=stored.survey.cells, bitorder="little")
            found.append(Patterns(labels, bits.view(np.bool_), np.array(counts, np.int64)))
        return found

    def _by_labels(
        self, table: str, column: str, stored: StoredSurvey
    ) -> list[tuple[dict[str, str], tuple[list[Any], list[int]]]]:
        found: dict[str, tuple[list[Any], list[int]]] = {}
        with self._database.reading() as connection:
            records = connection.stream(
                f"SELECT labels, {column}, count FROM {table} WHERE survey = ? ORDER BY 1, 2",
                stored.number,
            )
            for labels, run in groupby(records, key=lambda record: record[0]):
                keys, counts = found[labels] = [], []
                for _, key, count in run:
                    keys.append(key)
                    counts.append(count)
        return [(msgspec.json.decode(labels), found[labels]) for labels in sorted(found)]
