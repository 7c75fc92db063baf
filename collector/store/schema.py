"""The tables, and the steps that bring an older database up to date."""

from client.errors import Refusal
from collector.store.database import Connection, Database

# Step i makes format i + 1. A step that was released never changes: add another.
MIGRATIONS = [
    [
        """CREATE TABLE surveys (
            id TEXT NOT NULL,
            number INTEGER NOT NULL,
            revision TEXT NOT NULL,
            state TEXT NOT NULL,
            experiment TEXT,
            charged TEXT NOT NULL,
            rebuilt INTEGER NOT NULL,
            served TEXT,
            PRIMARY KEY (id))""",
        # Apart from `surveys`, which every batch of responses reads.
        """CREATE TABLE definitions (
            survey INTEGER NOT NULL,
            definition TEXT NOT NULL,
            settings TEXT NOT NULL,
            source TEXT NOT NULL,
            PRIMARY KEY (survey))""",
        # How many responses marked each cell. Cell -1 counts the responses themselves.
        """CREATE TABLE tallies (
            survey INTEGER NOT NULL,
            labels TEXT NOT NULL,
            cell INTEGER NOT NULL,
            count INTEGER NOT NULL,
            PRIMARY KEY (survey, labels, cell))""",
        # How many responses marked exactly these cells, one bit each, lowest first.
        """CREATE TABLE patterns (
            survey INTEGER NOT NULL,
            labels TEXT NOT NULL,
            marks BLOB NOT NULL,
            count INTEGER NOT NULL,
            PRIMARY KEY (survey, labels, marks))""",
        """CREATE TABLE receipts (
            survey INTEGER NOT NULL,
            hash BLOB NOT NULL,
            PRIMARY KEY (survey, hash))""",
        """CREATE TABLE invitations (
            survey INTEGER NOT NULL,
            hash BLOB NOT NULL,
            spent INTEGER NOT NULL,
            PRIMARY KEY (survey, hash))""",
        """CREATE TABLE tokens (
            id TEXT NOT NULL,
            hash BLOB NOT NULL UNIQUE,
            name TEXT NOT NULL,
            read_only INTEGER NOT NULL,
            survey TEXT,
            created TEXT NOT NULL,
            PRIMARY KEY (id))""",
        # Researchers' sign-ins. A row with no token is a one-time link that nobody has used yet.
        """CREATE TABLE sessions (
            hash BLOB NOT NULL,
            token TEXT,
            expires INTEGER NOT NULL,
            PRIMARY KEY (hash))""",
        """CREATE TABLE scripts (
            version TEXT NOT NULL,
            source TEXT NOT NULL,
            PRIMARY KEY (version))""",
        # Epsilons and deltas are exact fractions, written as text.
        """CREATE TABLE budgets (
            name TEXT NOT NULL,
            epsilon TEXT NOT NULL,
            delta TEXT NOT NULL,
            PRIMARY KEY (name))""",
        # A finished year's limits, kept once its budget has been changed.
        """CREATE TABLE past_budgets (
            name TEXT NOT NULL,
            year INTEGER NOT NULL,
            epsilon TEXT NOT NULL,
            delta TEXT NOT NULL,
            PRIMARY KEY (name, year))""",
        """CREATE TABLE charges (
            budget TEXT NOT NULL,
            number INTEGER NOT NULL,
            day TEXT NOT NULL,
            purpose TEXT NOT NULL,
            epsilon TEXT NOT NULL,
            delta TEXT NOT NULL,
            PRIMARY KEY (budget, number))""",
        """CREATE TABLE releases (
            budget TEXT NOT NULL,
            name TEXT NOT NULL,
            content TEXT NOT NULL,
            PRIMARY KEY (budget, name))""",
    ],
    [
        # Here and in `invitations`, `survey` may also be an experiment's number, which is negative.
        # The state is "staged", "live" or "revoked". Format 1's invitations have no key and no day.
        """CREATE TABLE batches (
            survey INTEGER NOT NULL,
            number INTEGER NOT NULL,
            key BLOB,
            day TEXT,
            size INTEGER NOT NULL,
            state TEXT NOT NULL,
            PRIMARY KEY (survey, number))""",
        # How many responses came by invitation.
        """CREATE TABLE turnout (
            survey INTEGER NOT NULL,
            count INTEGER NOT NULL,
            PRIMARY KEY (survey))""",
        "ALTER TABLE invitations ADD COLUMN batch INTEGER NOT NULL DEFAULT 1",
        "ALTER TABLE invitations ADD COLUMN cohort INTEGER",
        """INSERT INTO batches
            SELECT survey, 1, NULL, NULL, count(*), 'live' FROM invitations GROUP BY survey""",
        "INSERT INTO turnout SELECT survey, sum(spent) FROM invitations GROUP BY survey",
        # Devices remember the id of a survey that they answered.
        """CREATE TABLE deleted (
            id TEXT NOT NULL,
            answered INTEGER NOT NULL,
            PRIMARY KEY (id))""",
        # Erasing that is still to be done for a deleted survey, or for a collector that stopped.
        """CREATE TABLE erasures (
            revision TEXT NOT NULL,
            rebuilt INTEGER NOT NULL,
            PRIMARY KEY (revision))""",
        # Format 1 did not make sure that the old copies had gone.
        "UPDATE surveys SET rebuilt = 2 WHERE rebuilt = 1",
    ],
    [
        # A read-only token is a viewer unless it is an analyst. A viewer may have one label.
        "ALTER TABLE tokens ADD COLUMN analyst INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE tokens ADD COLUMN label_by TEXT",
        "ALTER TABLE tokens ADD COLUMN label TEXT",
        # Format 2 kept direct answers from a token for one survey, which an editor could export.
        """UPDATE tokens SET read_only = 1 WHERE survey IN (
            SELECT id FROM surveys JOIN definitions ON definitions.survey = surveys.number
            WHERE replace(definition, '"direct":true', '') <> definition)""",
        """CREATE TABLE shares (
            survey INTEGER NOT NULL,
            content TEXT NOT NULL,
            withdrawn INTEGER NOT NULL,
            PRIMARY KEY (survey))""",
        """CREATE TABLE sealing_keys (
            public_key BLOB NOT NULL,
            private_key BLOB NOT NULL,
            PRIMARY KEY (public_key))""",
        "ALTER TABLE batches ADD COLUMN name TEXT",
    ],
]

KEYS = {
    "surveys": "id",
    "definitions": "survey",
    "tallies": "survey, labels, cell",
    "patterns": "survey, labels, marks",
    "receipts": "survey, hash",
    "invitations": "survey, hash",
    "tokens": "id",
    "sessions": "hash",
    "scripts": "version",
    "budgets": "name",
    "past_budgets": "name, year",
    "charges": "budget, number",
    "releases": "budget, name",
    "batches": "survey, number",
    "turnout": "survey",
    "deleted": "id",
    "erasures": "revision",
    "shares": "survey",
    "sealing_keys": "public_key",
}
"""Every table, with its primary key."""

RESPONDENT_TABLES = ("tallies", "patterns", "receipts", "invitations", "turnout")
"""The tables that responses change."""

DUE, ERASED, REWRITTEN = 0, 1, 2
"""What `rebuilt` says of the order of arrival. Rewritten rows still have old copies."""


def bring_up_to_date(database: Database) -> None:
    """Apply the missing steps, all or none. A database that needs none is only read."""
    with database.reading() as connection:
        if _version(database, connection) == len(MIGRATIONS):
            return
    with database.writing() as connection:
        for done in range(_version(database, connection), len(MIGRATIONS)):
            database.migrate(connection, MIGRATIONS[done], done + 1)


def _version(database: Database, connection: Connection) -> int:
    version = database.version(connection)
    if version > len(MIGRATIONS):
        raise Refusal(
            f"The database {database.name} is from a newer twocoin (format {version}; this one "
            f"reads up to {len(MIGRATIONS)}). It was left untouched: upgrade twocoin."
        )
    return version
