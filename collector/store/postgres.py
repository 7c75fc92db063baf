"""PostgreSQL, which any number of collectors can share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from client.errors import Refusal
from collector.store.database import MOMENT, PATIENCE, Connection, Database, Record
from collector.store.schema import KEYS, RESPONDENT_TABLES, REWRITTEN

try:
    import psycopg
except ImportError:
    raise Refusal(
        'PostgreSQL needs an extra. In the twocoin folder, run: pip install ".[postgres]"'
    ) from None

_WRITERS_LOCK = int.from_bytes(b"twocoin")

# A collector that hangs in a transaction must not stop the others. Values stay out of the
# server's log, and a commit waits for the disk even where the server's default does not.
_SESSION = f"""
    SET lock_timeout = '{PATIENCE}s';
    SET log_parameter_max_length_on_error = 0;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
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
"""A table that CLUSTER copies too quickly for a report to notice."""


class _Connection(Connection):
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._connect()

    def _connect(self) -> None:
        self._raw = psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
        self._raw.execute(_SESSION)

    def run(self, sql: str, *values: Any) -> list[Record]:
        """Connects again if the server has gone away since the last transaction."""
        statement = sql.replace("?", "%s"), values or None
        idle = self._raw.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE
        try:
            cursor = self._raw.execute(*statement)
        except psycopg.Error:
            if not (idle and self._raw.broken):
                raise
            self._raw.close()
            self._connect()
            cursor = self._raw.execute(*statement)
        return cursor.fetchall() if cursor.description else []

    def stream(self, sql: str, *values: Any) -> Iterator[Record]:
        with self._raw.cursor("stream") as cursor:
            cursor.itersize = 5000
            yield from cursor.execute(sql.replace("?", "%s"), values)

    def close(self) -> None:
        self._raw.close()


class Postgres(Database):
    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            given = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            raise Refusal("A PostgreSQL URL looks like postgresql://user@host/name.") from None
        self._settings = {"connect_timeout": int(PATIENCE), "tcp_user_timeout": 15_000} | given
        self.name = f"{given.get('dbname', '')!r} on {given.get('host', 'this machine')}"

    def connect(self) -> Connection:
        return _Connection(self._settings)

    def is_outage(self, error: Exception) -> bool:
        denied = psycopg.errors.InsufficientPrivilege
        return isinstance(error, psycopg.OperationalError | psycopg.InternalError | denied)

    @contextmanager
    def begin(self, connection: Connection, *, write: bool) -> Iterator[None]:
        connection.run(
            _BEGIN_WRITING if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )
        yield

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
        connection.run("CREATE TABLE IF NOT EXISTS twocoin (version BIGINT PRIMARY KEY)")
        connection.insert("twocoin", [(version,)])

    def rewrite(self, numbers: Sequence[int], unchanged: Sequence[str]) -> bool:
        """Gives the rows one transaction id. Only these surveys are locked, so others collect."""
        if not numbers:
            return True
        with self.borrowed() as connection:
            connection.run(_BEGIN_ALONGSIDE)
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


def _clustered(connection: Connection, table: str) -> bool:
    connection.run(f"{_BEGIN_ALONGSIDE}; SET LOCAL lock_timeout = '{MOMENT}s'")
    try:
        connection.run(f"CLUSTER {table} USING {table}_pkey")
    except psycopg.errors.LockNotAvailable:
        connection.run("ROLLBACK")
        return False
    connection.run("COMMIT")
    return True
