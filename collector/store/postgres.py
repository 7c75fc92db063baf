"""PostgreSQL, which any number of collectors can share."""

import selectors
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from client.errors import Refusal
from collector.store.database import (
    BRIEF_LOCK_TIMEOUT,
    LOCK_TIMEOUT,
    TRIAL_BYTES,
    Connection,
    Database,
    Record,
)
from collector.store.schema import KEYS, RESPONDENT_TABLES, REWRITTEN

try:
    import psycopg
    from psycopg.adapt import PyFormat, Transformer
except ImportError:
    raise Refusal(
        'PostgreSQL needs the `postgres` extra. Run: pip install "psycopg[binary]", '
        'or in twocoin\'s folder: pip install ".[postgres]"'
    ) from None

_WRITERS_LOCK = int.from_bytes(b"twocoin")
"""Exclusive for a writer. Counting takes it shared, with an exclusive lock on each survey."""

# Without an encoding, a database that was made in the C locale gives its text as bytes.
_DEFAULTS = {
    "client_encoding": "UTF8",
    "connect_timeout": int(LOCK_TIMEOUT),
    "tcp_user_timeout": 15_000,
}
_OUTAGES = (
    psycopg.OperationalError,
    psycopg.InternalError,
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.InvalidSchemaName,
    psycopg.errors.UntranslatableCharacter,
)

# A collector that hangs in a transaction must not stop the others. Values stay out of the
# server's log, and a commit waits for the disk even where the server's default does not.
_SESSION = f"""
    SET lock_timeout = '{LOCK_TIMEOUT}s';
    SET log_parameter_max_length_on_error = 0;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_ALONGSIDE = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s'
"""
_BEGIN_WRITING = f"{_BEGIN_ALONGSIDE}; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"

# VACUUM and CLUSTER keep, without a word, any row that a snapshot, a running transaction or a
# replica may need. Each marker's transaction is no older than the one that replaced its rows.
_OLD_ROWS_NEEDED = f"""
    SELECT coalesce(max(age(needed)), -1)
        + coalesce(current_setting('vacuum_defer_cleanup_age', true)::int, 0) >= (
            SELECT min(age(xmin)) FROM (
                SELECT xmin FROM surveys WHERE rebuilt = {REWRITTEN}
                UNION ALL SELECT xmin FROM erasures WHERE rebuilt = {REWRITTEN}) AS markers)
    FROM (
        SELECT backend_xmin FROM pg_stat_activity
        WHERE datname IS NULL OR datname = current_database()
        UNION ALL SELECT xmin FROM pg_replication_slots) AS holders (needed)
"""
_TABLE = """
    SELECT pg_relation_size(oid), pg_has_role(relowner, 'USAGE') FROM pg_class
    WHERE oid = to_regclass(?)
"""
_BRIEF_BYTES = 2_000_000
"""A table that CLUSTER copies too quickly for a response to notice."""

_PROMPT_SECONDS, _READ_SECONDS = 5.0, 60.0
"""How long the server may take to begin or count, and to read. A suspended one never answers."""

# ANALYZE would copy sample values into pg_statistic, where they outlive their rows. Setting a
# column's type, even to the same one, is how its owner drops the samples that are there.
_STOP_SAMPLING = """
    SELECT format('ALTER TABLE %%s ALTER %%I SET STATISTICS 0, ALTER %%2$I TYPE %%s',
        attrelid::regclass, attname, atttypid::regtype)
    FROM pg_attribute
    WHERE attrelid IN (SELECT to_regclass(name) FROM unnest(?::text[]) AS name)
        AND attnum > 0 AND NOT attisdropped AND attstattarget IS DISTINCT FROM 0
"""

_T = TypeVar("_T")


class _Driver(psycopg.Connection[Record]):
    timeout: float | None = _PROMPT_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Every statement waits here. A timeout is an OperationalError."""
        return super().wait(gen, interval, timeout or self.timeout)


class _Statement(NamedTuple):
    sql: str
    values: Sequence[Any]
    records: list[Record]


class _Connection(Connection):
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._pipeline: list[_Statement] | None = None
        self._connect()

    def _connect(self) -> None:
        self._raw = _Driver.connect(autocommit=True, prepare_threshold=None, **self._settings)
        self._raw.execute(_SESSION)

    def begin(self, statement: str, timeout: float | None) -> None:
        """Run a first statement, which must be answered promptly. Later ones get `timeout`."""
        self._raw.timeout = _PROMPT_SECONDS
        self.run(statement)
        self._raw.timeout = timeout

    def _reconnecting(self, action: Callable[[], _T]) -> _T:
        """Connects again if the server has gone away since the last transaction."""
        idle = self._raw.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE
        try:
            return action()
        except psycopg.Error:
            if not (idle and self._raw.broken):
                raise
        self._raw.close()
        self._connect()
        return action()

    def run(self, sql: str, *values: Any) -> list[Record]:
        if self._pipeline is not None:
            return list(self.send(sql, *values))
        statement = sql.replace("?", "%s"), values or None
        cursor = self._reconnecting(lambda: self._raw.execute(*statement))
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def pipelined(self) -> Iterator[None]:
        self._pipeline = []
        try:
            yield
        finally:
            self._pipeline = None

    def send(self, sql: str, *values: Any) -> Iterable[Record]:
        if self._pipeline is None:
            return self.run(sql, *values)
        self._pipeline.append(statement := _Statement(sql, values, []))
        return self._records(statement)

    def _records(self, statement: _Statement) -> Iterator[Record]:
        if waiting := self._pipeline:
            self._pipeline = []
            self._reconnecting(lambda: _exchange(self._raw, waiting))
        yield from statement.records

    def stream(self, sql: str, *values: Any) -> Iterator[Record]:
        self._raw.timeout = None  # A large table may have to be sorted first.
        with self._raw.cursor("stream") as cursor:
            cursor.itersize = 5000
            yield from cursor.execute(sql.replace("?", "%s"), values)

    def close(self) -> None:
        self._raw.close()


def _exchange(raw: psycopg.Connection[Record], statements: Sequence[_Statement]) -> None:
    """Run the statements in one round trip, and fill in their records.

    A sync follows each, unlike in psycopg's own pipeline. Only a sync starts the server's timer,
    without which a collector that hung between two statements would keep its locks for good.
    """
    pgconn = raw.pgconn
    pgconn.enter_pipeline_mode()
    for sql, values, _ in statements:
        first, *rest = sql.split("?")
        numbered = first + "".join([f"${place}{part}" for place, part in enumerate(rest, 1)])
        adapter = Transformer(raw)
        dumped = adapter.dump_sequence(values, [PyFormat.AUTO] * len(values))
        pgconn.send_query_params(numbered.encode(), dumped, adapter.types, adapter.formats)
        pgconn.pipeline_sync()
    # Each statement gives its result, a None and its sync.
    results = [_next_result(pgconn) for _ in range(3 * len(statements))][::3]
    for statement, result in zip(statements, results, strict=True):
        if result is None:
            raise psycopg.OperationalError("the connection was lost")
        if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        adapter.set_pgresult(result)
        statement.records[:] = adapter.load_rows(0, result.ntuples, tuple)
    pgconn.exit_pipeline_mode()


def _next_result(pgconn: psycopg.pq.abc.PGconn) -> psycopg.pq.abc.PGresult | None:
    """Waits here, as libpq would hold the GIL."""
    while pgconn.is_busy():
        unsent = selectors.EVENT_WRITE if pgconn.flush() else 0
        with selectors.DefaultSelector() as selector:
            selector.register(pgconn.socket, selectors.EVENT_READ | unsent)
            if not selector.select(_PROMPT_SECONDS):
                raise psycopg.OperationalError("it does not answer")
        pgconn.consume_input()
    return pgconn.get_result()


class Postgres(Database):
    counts_at_once = 4
    hex_sql, join_sql = "encode({}, 'hex')", "string_agg(CAST({} AS TEXT), ' ' ORDER BY {key})"

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            given = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            raise Refusal("A PostgreSQL URL looks like postgresql://user@host/name.") from None
        self._settings = _DEFAULTS | given
        self.name = f"{given.get('dbname', '')!r} on {given.get('host', 'this machine')}"

    def connect(self) -> Connection:
        return _Connection(self._settings)

    def is_outage(self, error: Exception) -> bool:
        return isinstance(error, _OUTAGES)

    @contextmanager
    def begin(self, connection: Connection, *, write: bool) -> Iterator[None]:
        if write:
            cast(_Connection, connection).begin(_BEGIN_WRITING, None)
        else:
            cast(_Connection, connection).begin(_BEGIN_READING, _READ_SECONDS)
        yield

    def counting(self, numbers: Collection[int]) -> AbstractContextManager[Connection]:
        return self._transaction(partial(_begin_counting, numbers))

    def version(self, connection: Connection) -> int:
        found = connection.run("SELECT tablename FROM pg_tables WHERE schemaname = current_schema")
        tables = {name for (name,) in found}
        if "twocoin" in tables:
            return int(connection.run("SELECT max(version) FROM twocoin")[0][0])
        if tables & set(KEYS):
            raise Refusal(f"{self.name} belongs to another program. It was left untouched.")
        return 0

    def migrate(self, connection: Connection, statements: Sequence[str], version: int) -> None:
        for statement in statements:
            connection.run(statement.replace("INTEGER", "BIGINT").replace("BLOB", "BYTEA"))
        for (statement,) in connection.run(_STOP_SAMPLING, list(KEYS)):
            connection.run(statement)
        connection.run("CREATE TABLE IF NOT EXISTS twocoin (version BIGINT PRIMARY KEY)")
        connection.insert("twocoin", [(version,)])

    def check_space(self) -> None:
        """A new table needs new blocks, which the rollback frees. Some roles may not make one."""
        with self.borrowed() as connection:
            cast(_Connection, connection).begin("BEGIN", _PROMPT_SECONDS)
            with suppress(psycopg.errors.InsufficientPrivilege):
                connection.run(
                    "CREATE TEMPORARY TABLE trial AS"
                    f" SELECT repeat(' ', 1000) FROM generate_series(1, {TRIAL_BYTES // 1000})"
                )
            connection.run("ROLLBACK")

    def rewrite(self, numbers: Sequence[int], unchanged: Sequence[str]) -> bool:
        """Gives the rows one transaction id. Only these surveys are locked, so others collect."""
        if not numbers:
            return True
        with self.borrowed() as connection:
            cast(_Connection, connection).begin(_BEGIN_ALONGSIDE, None)
            sql = "SELECT 1 FROM surveys WHERE revision = ANY (?) FOR UPDATE SKIP LOCKED"
            safe = len(connection.run(sql, list(unchanged))) == len(set(unchanged))
            for table in RESPONDENT_TABLES if safe else ():
                connection.run(
                    f"WITH taken AS (DELETE FROM {table} WHERE survey = ANY (?) RETURNING *)"
                    f" INSERT INTO {table} SELECT * FROM taken ORDER BY {KEYS[table]}",
                    list(numbers),
                )
            connection.run("COMMIT")
        return safe

    def purge(self, *, collecting: bool) -> bool:
        """CLUSTER writes a new file, but locks the table; VACUUM frees the old rows in place."""
        with self.borrowed() as connection:
            cast(_Connection, connection).begin("SELECT 1", None)
            if connection.run(_OLD_ROWS_NEEDED) != [(False,)]:
                return False
            for table in RESPONDENT_TABLES:
                [(size, owned)] = connection.run(_TABLE, table)
                if not owned:  # VACUUM would only warn.
                    raise psycopg.errors.InsufficientPrivilege(f"must be owner of table {table}")
                if collecting and size > _BRIEF_BYTES:
                    connection.run(f"VACUUM (FREEZE, INDEX_CLEANUP ON, TRUNCATE OFF) {table}")
                elif not _clustered(connection, table):
                    return False
        return True


@contextmanager
def _begin_counting(numbers: Collection[int], connection: Connection) -> Iterator[None]:
    """The locks travel with the reads and COMMIT with the writes, so they last one round trip."""
    with cast(_Connection, connection).pipelined():
        for statement in _BEGIN_ALONGSIDE.split(";"):
            connection.send(statement)
        connection.send("SELECT pg_advisory_xact_lock_shared(?)", _WRITERS_LOCK)
        for number in sorted(numbers):
            connection.send("SELECT pg_advisory_xact_lock(?)", number)
        yield


def _clustered(connection: Connection, table: str) -> bool:
    connection.run(f"{_BEGIN_ALONGSIDE}; SET LOCAL lock_timeout = '{BRIEF_LOCK_TIMEOUT}s'")
    try:
        connection.run(f"CLUSTER {table} USING {table}_pkey")
    except psycopg.errors.LockNotAvailable:
        connection.run("ROLLBACK")
        return False
    connection.run("COMMIT")
    return True
