"""Everything that a collector keeps, in SQLite or PostgreSQL behind one interface."""

from pathlib import Path
from typing import Any, Self

from client.errors import Refusal
from client.question import in_language
from collector.store.batches import Invitations
from collector.store.charging import ChargeDue
from collector.store.counts import Counts
from collector.store.database import Database
from collector.store.errors import Conflict, NotFound, Unavailable
from collector.store.ledger import Ledger
from collector.store.schema import bring_up_to_date
from collector.store.scripts import Scripts
from collector.store.shares import Shares
from collector.store.stored import StoredSurvey
from collector.store.surveys import Surveys
from collector.store.tokens import Token, Tokens

__all__ = ["ChargeDue", "Conflict", "NotFound", "Store", "StoredSurvey", "Token", "Unavailable"]


class Store:
    """A collector's database: its surveys, responses, invitations, tokens and budgets.

    Opening one migrates it to the current format. Threads can share a store. It holds no
    connection until it is used, so it survives a fork.

    Parameters
    ----------
    db : str or Path
        A SQLite file, or a postgresql:// URL.
    create : bool, default False
        Make the SQLite file if it is missing.
    """

    def __init__(self, db: str | Path, *, create: bool = False) -> None:
        self.database = _database(str(db), create)
        try:
            bring_up_to_date(self.database)
            self.database.prepare()
        finally:
            self.database.close()
        self.surveys = Surveys(self.database)
        self.counts = Counts(self.database)
        self.invitations = Invitations(self.database, self.surveys)
        self.tokens = Tokens(self.database, self.surveys)
        self.shares = Shares(self.database, self.surveys)
        self.scripts = Scripts(self.database)
        self.ledger = Ledger(self.database)

    def summary(self, stored: StoredSurvey) -> dict[str, Any]:
        """A survey's row in a list of surveys."""
        survey = stored.survey
        return {
            "id": survey.id,
            "status": stored.status,
            "reports": self.counts.total(stored),
            "epsilon": survey.stated_epsilon,
            "title": in_language(survey.title, survey.language),
        }

    def require_restored(self) -> None:
        """Refuse to collect with a backup, which predates any later revocation or closing."""
        if self.database.is_backup():
            raise Refusal(
                f"{self.database.name} is a backup, in which tokens that you revoked since would "
                "work again. Run `twocoin restore BACKUP --db DATABASE` first: both may name this "
                "file. It lists what to check before you serve."
            )

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _database(db: str, create: bool) -> Database:
    if db.startswith(("postgresql://", "postgres://")):
        from collector.store.postgres import Postgres

        return Postgres(db)
    if "://" in db:
        raise Refusal("The database must be a SQLite file or a postgresql:// URL.")
    from collector.store.sqlite import SQLite

    return SQLite(db, create=create)
