"""Every version of the embedding script that this collector has offered.

Other sites pin one by its hash, and an upgrade in the middle of a study must not blank their pages.
"""

from collector.store.database import Database


class Scripts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, version: str) -> str | None:
        if not version.isalnum():
            return None
        with self._database.reading() as connection:
            found = connection.run("SELECT source FROM scripts WHERE version = ?", version)
        return found[0][0] if found else None

    def keep(self, version: str, source: str) -> None:
        if self.get(version) is None:
            with self._database.writing() as connection:
                connection.insert("scripts", [(version, source)], "ON CONFLICT DO NOTHING")
