"""A survey as it is stored, and looking one up."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from client.definition import from_definition, to_definition
from client.errors import Remark, nearest
from client.survey import Survey
from client.surveyfile.format import NAME, Settings
from client.surveyfile.points import kept_points_notes, with_kept_points
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.stored_coins import with_stored_coins
from collector.store import ledger
from collector.store.database import Connection, Database
from collector.store.edit_rules import History, history_in
from collector.store.errors import NotFound

Status = Literal["draft", "scheduled", "open", "closed"]


@dataclass(frozen=True)
class StoredSurvey:
    number: int
    revision: str
    survey: Survey
    settings: Settings
    source: str
    history: History
    state: Literal["draft", "open", "closed"]
    has_invitations: bool

    @property
    def status(self) -> Status:
        """The state, with the schedule applied by this machine's clock."""
        if self.state != "open":
            return self.state
        now, opens, closes = ledger.now(), self.settings.opens, self.settings.closes
        if closes and closes <= now:
            return "closed"
        return "scheduled" if opens and now < opens else "open"

    @property
    def invite_only(self) -> bool:
        """An open link beside invitations would let anyone answer twice."""
        return self.settings.invite_only or self.has_invitations

    @property
    def wave(self) -> str:
        """Its name within its series."""
        return self.survey.id if self.settings.wave is None else str(self.settings.wave)

    @property
    def issuers(self) -> tuple[int, ...]:
        """The numbers that its invitations are stored under: its own, and its experiment's."""
        name = self.settings.experiment
        return (self.number, experiment_number(name)) if name else (self.number,)

    @property
    def shareable_labels(self) -> dict[str, Sequence[str]]:
        """The labels of each group and direct question that shared results can be split by."""
        single = (each for each in self.survey.direct if not self.survey.combines_direct(each))
        return {**self.survey.groups, **{n: own for q in single for n, own in q.columns.items()}}

    @property
    def file(self) -> SurveyFile:
        """Its file, on the stored coins."""
        return self.revised_to(parse_survey(self.source))

    @property
    def warnings(self) -> list[str]:
        """What a reader of its results must know of its past."""
        reworded = [
            Remark(
                "The question {question} was reworded after responses had come in. "
                "Some people were asked {before}.",
                question=id,
                before=Remark(" or ".join(f"“{each}”" for each in wordings)),
            )
            for id, wordings in self.history.reworded.items()
        ]
        return [*reworded, *kept_points_notes(self.survey)]

    def revised_to(self, file: SurveyFile) -> SurveyFile:
        """A new version of its file, which keeps the stored coins unless it asks for others."""
        return with_stored_coins(self.survey, self.source, file)

    def definition(self) -> dict[str, Any]:
        """All that a device is told."""
        return to_definition(self.survey) | {"status": self.status, "invite_only": self.invite_only}


class SurveyReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._parsed: dict[str, tuple[str, tuple[Survey, Settings, str, History]]] = {}

    def find(self, connection: Connection, id: str) -> StoredSurvey | None:
        """The survey as this transaction sees it. Each revision is parsed once."""
        found = NAME.fullmatch(id) and connection.run(
            "SELECT number, revision, state, experiment, EXISTS (SELECT 1 FROM batches"
            " WHERE survey = surveys.number AND batches.state <> 'staged')"
            " FROM surveys WHERE id = ?",
            id,
        )
        if not found:
            return None
        [(number, revision, state, experiment, invited)] = found
        invited = invited or experiment_has_invitations(connection, experiment)
        known, parsed = self._parsed.get(id, (None, None))
        if known != revision or parsed is None:
            [(definition, settings, source)] = connection.run(
                "SELECT definition, settings, source FROM definitions WHERE survey = ?", number
            )
            survey = from_definition(definition)
            parsed = (
                survey,
                msgspec.json.decode(settings, type=Settings),
                with_kept_points(source, survey),
                history_in(definition),
            )
            self._parsed[id] = revision, parsed
        return StoredSurvey(number, revision, *parsed, state, bool(invited))

    def require(self, connection: Connection, id: str) -> StoredSurvey:
        if stored := self.find(connection, id):
            return stored
        known = [name for (name,) in connection.run("SELECT id FROM surveys ORDER BY id")]
        raise NotFound(f"There is no survey {id[:70]!r}.", hint=nearest(id, known))

    def get(self, id: str) -> StoredSurvey:
        with self._database.reading() as connection:
            return self.require(connection, id)

    def all(self) -> list[StoredSurvey]:
        return self._where("1 = 1")

    def arms(self, experiment: str) -> list[StoredSurvey]:
        """The surveys that name this experiment, drafts included."""
        return self._where("experiment = ?", experiment) if NAME.fullmatch(experiment) else []

    def waves(self, series: str | None) -> list[StoredSurvey]:
        """The surveys that name this series, drafts included."""
        return [each for each in self.all() if each.settings.series == series] if series else []

    def _where(self, condition: str, *values: str) -> list[StoredSurvey]:
        with self._database.reading() as connection:
            return self.select(connection, condition, *values)

    def select(self, connection: Connection, condition: str, *values: object) -> list[StoredSurvey]:
        ids = connection.run(f"SELECT id FROM surveys WHERE {condition}", *values)
        return [self.require(connection, id) for (id,) in sorted(ids)]

    def deleted(self) -> set[str]:
        """The ids of deleted surveys that no new one has taken."""
        with self._database.reading() as connection:
            sql = "SELECT id FROM deleted EXCEPT SELECT id FROM surveys"
            return {id for (id,) in connection.run(sql)}


def experiment_number(name: str) -> int:
    """What an experiment's invitations are stored under. No survey's number is negative."""
    return -1 - int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def experiment_has_invitations(connection: Connection, experiment: str | None) -> bool:
    sql = "SELECT 1 FROM batches WHERE survey = ? AND state <> 'staged' LIMIT 1"
    return bool(experiment and connection.run(sql, experiment_number(experiment)))
