"""PostgreSQL, which any number of collectors can share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from client.errors import Refusal
from collector.store.database import PATIENCE, Connection, Database, Record
from collector.store.schema import KEYS, RESPONDENT_TABLES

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
_BEGIN_WRITING = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s';
    SELECT pg_advisory_xact_lock({_WRITERS_LOCK})
"""


class _Connection(Connection):
    def __init__(self, settings: dict[str, Any]) -> None:
        self._raw = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        self._raw.execute(_SESSION)

    def run(self, sql: str, *values: Any) -> list[Record]:
        cursor = self._raw.execute(sql.replace("?", "%s"), values or None)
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
        self._settings = {"connect_timeout": PATIENCE, "tcp_user_timeout": 15_000} | given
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

    def rebuild(self) -> bool:
        """Rewriting gives all rows one transaction id; CLUSTER then drops their old versions."""
        with self.writing() as connection:
            for table in RESPONDENT_TABLES:
                connection.run(
                    f"WITH taken AS (DELETE FROM {table} RETURNING *)"
                    f" INSERT INTO {table} SELECT * FROM taken ORDER BY {KEYS[table]}"
                )
        with self.borrowed() as connection:
            for table in RESPONDENT_TABLES:
                connection.run(f"CLUSTER {table} USING {table}_pkey")
        return True
