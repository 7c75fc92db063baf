"""Shared results. A survey has one version for good, because two could be subtracted."""

from typing import NamedTuple

from collector.store.database import Connection, Database
from collector.store.errors import Conflict
from collector.store.stored import StoredSurvey, SurveyReader


class Share(NamedTuple):
    """`content` is the JSON that `collector.sharing` wrote."""

    content: str
    withdrawn: bool


class Shares:
    def __init__(self, database: Database, surveys: SurveyReader) -> None:
        self._database, self._surveys = database, surveys

    def find(self, stored: StoredSurvey) -> Share | None:
        with self._database.reading() as connection:
            return _find(connection, stored)

    def add(self, stored: StoredSurvey, content: str) -> Share:
        """Store results that were worked out from this revision. Gives those that now stand."""
        with self._database.writing() as connection:
            now = self._surveys.require(connection, stored.survey.id)
            if (now.revision, now.status) != (stored.revision, "closed"):
                raise Conflict(
                    "The survey was changed meanwhile, so nothing was shared. Try again."
                )
            connection.insert("shares", [(stored.number, content, 0)], "ON CONFLICT DO NOTHING")
            share = _find(connection, stored)
        assert share
        return share

    def set_withdrawn(self, stored: StoredSurvey, withdrawn: bool) -> None:
        with self._database.writing() as connection:
            sql = "UPDATE shares SET withdrawn = ? WHERE survey = ?"
            connection.run(sql, int(withdrawn), stored.number)


def _find(connection: Connection, stored: StoredSurvey) -> Share | None:
    sql = "SELECT content, withdrawn FROM shares WHERE survey = ?"
    found = connection.run(sql, stored.number)
    return Share(found[0][0], bool(found[0][1])) if found else None
