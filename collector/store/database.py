"""What the store needs of a database. The SQL above this layer runs on SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from collector.store.errors import Unavailable

Record = tuple[Any, ...]

LOCK_TIMEOUT = 2.5
"""Seconds to wait for a lock that another program holds, so that a refusal comes within 3."""

BRIEF_LOCK_TIMEOUT = 0.05
"""Seconds for which housekeeping may wait for a lock, since responses queue behind it."""

TRIAL_BYTES = 256_000
"""The size of a health check's trial write: more than storing any one response takes."""

_ROWS_A_STATEMENT = 2000


class Connection(ABC):
    """Statements take `?` placeholders."""

    @abstractmethod
    def run(self, sql: str, *values: Any) -> list[Record]: ...

    @abstractmethod
    def stream(self, sql: str, *values: Any) -> Iterator[Record]:
        """Like `run`, for results too large to hold."""

    @abstractmethod
    def close(self) -> None:
        """Also rolls back."""

    def send(self, sql: str, *values: Any) -> Iterable[Record]:
        """Like `run`, but in `Database.counting` it may wait to share a round trip.

        It has then been run once its records are read, or the next `run` has returned.
        """
        return self.run(sql, *values)

    def insert(self, table: str, records: Iterable[Record], otherwise: str = "") -> None:
        """Many rows to a statement: each statement costs a round trip, or a wait for the GIL."""
        remaining = iter(records)
        while chunk := list(islice(remaining, _ROWS_A_STATEMENT)):
            rows = ",".join([placeholders(chunk[0])] * len(chunk))
            self.send(f"INSERT INTO {table} VALUES {rows} {otherwise}", *chain.from_iterable(chunk))


def placeholders(values: Sequence[Any]) -> str:
    return f"({','.join('?' * len(values))})"


def look_up(
    connection: Connection, query: str, values: Sequence[Any], hashes: Sequence[bytes]
) -> Iterator[tuple[bytes, int]]:
    """Each hash for which the query, which calls it `column1`, finds a number; and that number.

    Given `hash IN (...)`, PostgreSQL reads all rows of a survey that is new to its statistics.
    """
    rows = ",".join(["(?)"] * len(hashes))
    each = f"SELECT column1, ({query} LIMIT 1) AS answer FROM (VALUES {rows}) AS sought"
    sql = f"SELECT * FROM ({each}) AS found WHERE answer IS NOT NULL"
    return iter(connection.send(sql, *values, *hashes))


class Database(ABC):
    """A thread-safe pool of connections, handed out inside transactions. Writes are serial."""

    name: str
    """For messages: never holds a password."""

    rewrites_whole = False
    """Whether `rewrite` covers every survey, whichever it is asked for."""

    counts_at_once = 1
    """How many `counting` transactions one process should have under way."""

    hex_sql, join_sql = "hex({})", "group_concat({}, ' ')"
    """How to spell bytes in hexadecimal, and to join a group's values in the order of its `key`."""

    def __init__(self) -> None:
        self._idle: list[Connection] = []

    @abstractmethod
    def connect(self) -> Connection: ...

    @abstractmethod
    def is_outage(self, error: Exception) -> bool:
        """Whether this error is an outage of the database rather than a bug in twocoin."""

    @abstractmethod
    def begin(self, connection: Connection, *, write: bool) -> AbstractContextManager[None]:
        """Begin a transaction, and hold whatever must be held until it has ended."""

    @abstractmethod
    def version(self, connection: Connection) -> int:
        """The format of what is stored, or 0 for an empty database."""

    @abstractmethod
    def migrate(self, connection: Connection, statements: Sequence[str], version: int) -> None: ...

    @abstractmethod
    def rewrite(self, numbers: Sequence[int], unchanged: Sequence[str]) -> bool:
        """Write these surveys' rows again in key order, which hides the order that they came in.

        False if that is unsafe, because one of the revisions `unchanged` is being replaced.
        """

    @abstractmethod
    def purge(self, *, collecting: bool) -> bool:
        """Drop the old copies of rewritten and deleted rows. False while a reader needs them.

        `collecting` says that some survey is taking responses, which must not be held up.
        """

    def has_readers(self) -> bool:
        """Whether a reader would keep the old rows alive, and make a rewrite cost space."""
        return False

    @abstractmethod
    def check_space(self) -> None:
        """Write `TRIAL_BYTES` and roll them back. Raises Unavailable if there is no room."""

    def is_backup(self) -> bool:
        """Whether this is a backup that `restore` has not made into a working database."""
        return False

    def prepare(self) -> None:  # noqa: B027
        """Make lasting settings, once the database is known to be ours."""

    @contextmanager
    def outages(self) -> Iterator[None]:
        """Raise Unavailable, with the database's name, for any outage."""
        try:
            yield
        except Exception as error:
            if not self.is_outage(error):
                raise
            self.close()
            cause = str(error).partition("\n")[0].rstrip(".")
            raise Unavailable(f"Cannot use the database {self.name}: {cause}.") from error

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        """A connection outside any transaction. One that saw an error is not used again."""
        with self.outages():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self.connect()
            try:
                yield connection
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view, which never holds up a writer."""
        return self._transaction(partial(self.begin, write=False))

    def writing(self) -> AbstractContextManager[Connection]:
        """The only writer for the time being. What it wrote is on disk when the block ends."""
        return self._transaction(partial(self.begin, write=True))

    def counting(self, numbers: Collection[int]) -> AbstractContextManager[Connection]:
        """Like `writing`, for counting: others may count at the same time under other `numbers`."""
        return self.writing()

    @contextmanager
    def _transaction(
        self, begin: Callable[[Connection], AbstractContextManager[None]]
    ) -> Iterator[Connection]:
        refused = None
        with self.borrowed() as connection, begin(connection):
            try:
                yield connection
            except ValueError as refusal:
                # The connection is sound, and unknown ids are too common to reconnect for.
                refused = refusal
            connection.run("ROLLBACK" if refused else "COMMIT")
        if refused:
            raise refused

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
