"""The rules of a stored survey's life: draft, open, closed, deleted."""

import hashlib
import secrets
from dataclasses import replace

import msgspec

from client.definition import to_definition
from client.errors import Refusal
from client.survey import Survey
from client.surveyfile.editing import put, rewritten
from client.surveyfile.points import as_written, with_kept_points
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.stored_coins import exact_source
from client.surveyfile.toml import parse
from client.surveyfile.translation import check_languages
from collector.store import charging
from collector.store.charging import ChargeDue
from collector.store.database import Connection, Database
from collector.store.edit_rules import History, check_design, check_groups, update_history
from collector.store.erasing import Eraser, schedule_erasure
from collector.store.errors import Conflict
from collector.store.schema import DUE, RESPONDENT_TABLES
from collector.store.stored import (
    StoredSurvey,
    SurveyReader,
    experiment_has_invitations,
    experiment_number,
)


class Surveys(SurveyReader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._paid: dict[str, tuple[str, range]] = {}
        self.eraser = Eraser(database, self)

    def save(
        self,
        file: SurveyFile,
        *,
        draft: bool = False,
        update: bool = True,
        reuse_id: bool = False,
        reword: bool = False,
    ) -> StoredSurvey:
        """Create the survey, open unless `draft`, or update it and leave its state as it is.

        Once it has a response only its wording and settings can change, and rewording a question
        needs `reword`. The id of a deleted survey that had responses needs `reuse_id`.
        """
        survey, id, history = file.survey, file.survey.id, History()
        with self._database.writing() as connection:
            if old := self.find(connection, id):
                if not update:
                    raise Conflict(f"There already is a survey {id!r}.")
                if old.source == file.source:
                    return old
                (survey, history), number = _revised(connection, old, file, reword), old.number
                connection.run("DELETE FROM definitions WHERE survey = ?", number)
            else:
                number = _created(connection, id, "draft" if draft else "open", reuse_id)
            if old.state != "draft" if old else not draft:
                check_languages(survey, old.survey if old else None)
            definition = to_definition(survey) | {"past": history}
            texts = (msgspec.json.encode(x).decode() for x in (definition, file.settings))
            connection.insert("definitions", [(number, *texts, file.source)])
            _revise(connection, id, experiment=file.settings.experiment)
            stored = self.require(connection, id)
            before = old.settings.experiment if old else None
            if before != file.settings.experiment:
                self._check_arm(connection, stored, before)
            self._check_wave(connection, stored)
            return _settled(connection, stored)

    def copy(self, id: str, new: str, *, wave: str | None = None) -> StoredSurvey:
        """A draft with the same questions and exactly the same coins, in the same series.

        It is by invitation only if the original is. It has no schedule. It leaves the original's
        experiment, unless it is a control arm, which cannot stand alone.
        """
        stored = self.get(id)
        if wave is not None and stored.settings.series is None:
            raise Refusal(f"Survey {id!r} is in no series. Give it one first.", field="wave")
        source = exact_source(stored.file)
        data = parse(source) | {"id": new}
        for key in ("opens", "closes", *(["experiment"] if stored.survey.questions else [])):
            put(data, key, None)
        if stored.invite_only:
            data["invite_only"] = True
        put(data, "wave", wave)
        try:
            return self.save(parse_survey(rewritten(source, data)), draft=True, update=False)
        except Conflict as conflict:
            conflict.remedy = ""  # It names an option of `save`, which copying does not have.
            raise

    def _check_wave(self, connection: Connection, stored: StoredSurvey) -> None:
        if (series := stored.settings.series) is None:
            return
        for other in self.select(connection, "number <> ?", stored.number):
            if (other.settings.series, other.wave) == (series, stored.wave):
                raise Conflict(
                    f"Survey {other.survey.id!r} already is the wave {other.wave!r} of the series "
                    f"{series!r}. Give this one another wave, or another series.",
                    field="wave",
                )

    def _check_arm(self, connection: Connection, stored: StoredSurvey, left: str | None) -> None:
        """An experiment's invitations must go on working in whichever arm a device draws."""
        id, joined = stored.survey.id, stored.settings.experiment
        if stored.state != "draft" and experiment_has_invitations(connection, left):
            raise Conflict(
                f"Survey {id!r} cannot leave the experiment {left!r}, which has invitations."
            )
        _drop_orphaned_invitations(connection, left)
        if experiment_has_invitations(connection, joined):
            sql = "SELECT id FROM surveys WHERE experiment = ? AND id <> ? LIMIT 1"
            for (other,) in connection.run(sql, joined, id):
                check_groups(self.require(connection, other).survey, stored.survey)

    def completed(self, source: str) -> str:
        """A file's text, with what it needs to keep the points of any stored survey with its id."""
        with self._database.reading() as connection:
            old = self.find(connection, str(parse(source).get("id")))
        return with_kept_points(source, old.survey) if old else source

    def as_saved(self, file: SurveyFile) -> SurveyFile:
        """The file with the coins that saving it would give it. Changes nothing."""
        with self._database.reading() as connection:
            old = self.find(connection, file.survey.id)
        return old.revised_to(file) if old else file

    def charges_due(self, file: SurveyFile, *, opening: bool = False) -> list[ChargeDue]:
        """What saving the file would charge, or saving it and then `opening` it. Changes nothing.

        A file with a new id is taken to be saved as a draft, which costs nothing.
        """
        with self._database.reading() as connection:
            old = self.find(connection, file.survey.id)
            same = old is not None and old.source == file.source
            if not (opening or (old and old.state == "open" and not same)):
                return []
            survey = file.survey
            if old:
                survey = old.survey if same else _revised(connection, old, file, True)[0]
            return charging.due(connection, survey, file.settings)

    def may_owe(self, stored: StoredSurvey) -> bool:
        """Whether `paid_up` has to look at the budget, and so needs to be the only writer."""
        if stored.settings.charge_to is None or stored.state != "open":
            return False
        return self._paid.get(stored.survey.id) != _terms(stored)

    def paid_up(self, connection: Connection, stored: StoredSurvey) -> StoredSurvey:
        """For the transaction that counts responses: pay for a new year, or else close the survey.

        The charge is dated New Year's Day, as its own day would be that of a respondent.
        """
        if not self.may_owe(stored):
            return stored
        id, terms = stored.survey.id, _terms(stored)
        if (charge := charging.owed(connection, stored.survey, stored.settings)) is None:
            self._paid[id] = terms  # Not on paying, which may yet be rolled back.
        elif charge.epsilon > charge.remaining:
            return _closed(connection, stored)
        else:
            charging.pay(connection, id, charge)
        return stored

    def close_unpaid(self) -> list[str]:
        """Close the surveys that a new year cannot pay for, before more people answer in vain."""

        def unpaid(connection: Connection) -> list[StoredSurvey]:
            surveys = self.select(connection, "state = 'open' AND charged <> '{}'")
            owed = [(s, charging.owed(connection, s.survey, s.settings)) for s in surveys]
            return [stored for stored, due in owed if due and due.epsilon > due.remaining]

        with self._database.reading() as connection:
            if not unpaid(connection):
                return []
        with self._database.writing() as connection:
            return [_closed(connection, stored).survey.id for stored in unpaid(connection)]

    def serve(self, file: SurveyFile, *, reword: bool = False) -> StoredSurvey | None:
        """`save` for a file that is read at every start, so that a restart undoes no later edit.

        Nor does it undo a deletion: then nothing is saved, and the result is None.
        """
        id, version = file.survey.id, _version(file.source)
        if id in self.deleted():
            return None
        with self._database.reading() as connection:
            stored = self.find(connection, id)
            [(last,)] = connection.run("SELECT max(served) FROM surveys WHERE id = ?", id)
        if stored and last == version:
            return stored
        if stored and last and _version(stored.source) not in (last, version):
            raise Conflict(
                f"Survey {id!r} and its file have both been edited since the last start. To keep "
                "the stored survey, serve without the file. To keep the file, first run "
                "`twocoin survey create` on it."
            )
        stored = self.save(file, reword=reword)
        with self._database.writing() as connection:
            connection.run("UPDATE surveys SET served = ? WHERE id = ?", version, id)
        return stored

    def open(self, id: str) -> StoredSurvey:
        """Start taking responses, within the schedule. Charges the budget that the survey names."""
        with self._database.writing() as connection:
            stored = self.require(connection, id)
            if stored.state == "draft":
                check_languages(stored.survey)
            stored = replace(stored, state="open")
            if stored.status == "closed":
                problem = f"Survey {id!r} is past its closing time. Give it a later one first."
                raise Conflict(problem, field="closes")
            _revise(connection, id, state="open")
            return _settled(connection, self.require(connection, id))

    def close(self, id: str) -> bool:
        """Stop taking responses. False if erasing their order has to wait for a reader."""
        with self._database.writing() as connection:
            if (stored := self.require(connection, id)).state == "draft":
                raise Conflict(f"Survey {id!r} is a draft: it was never open.")
            _closed(connection, stored)
        return self.eraser.finish()

    def delete(self, id: str) -> bool:
        """Remove the survey, its counts and its own tokens. This year's charge stays.

        False if erasing its rows from the disk has to wait for a reader.
        """
        with self._database.writing() as connection:
            stored = _closed(connection, self.require(connection, id))
            connection.insert(
                "deleted",
                [(id, int(_has_responses(connection, stored)))],
                "ON CONFLICT (id) DO UPDATE SET answered = deleted.answered | excluded.answered",
            )
            for table in ("definitions", "batches", "shares", *RESPONDENT_TABLES):
                connection.run(f"DELETE FROM {table} WHERE survey = ?", stored.number)
            connection.run("DELETE FROM tokens WHERE survey = ?", id)
            connection.run("DELETE FROM surveys WHERE id = ?", id)
            _drop_orphaned_invitations(connection, experiment := stored.settings.experiment)
            # The experiment's invitations may have been waiting for this arm to close.
            connection.run("UPDATE surveys SET rebuilt = ? WHERE experiment = ?", DUE, experiment)
            schedule_erasure(connection)
        return self.eraser.finish()


def _drop_orphaned_invitations(connection: Connection, experiment: str | None) -> None:
    """An experiment's invitations go with its last arm."""
    if experiment and not connection.run("SELECT 1 FROM surveys WHERE experiment = ?", experiment):
        for table in ("batches", "invitations"):
            connection.run(f"DELETE FROM {table} WHERE survey = ?", experiment_number(experiment))


def _terms(stored: StoredSurvey) -> tuple[str, range]:
    return stored.revision, charging.years(stored.settings)


def _version(source: str) -> str:
    return hashlib.sha256(as_written(source).encode()).hexdigest()


def _created(connection: Connection, id: str, state: str, reuse_id: bool) -> int:
    """Add a survey's row, and give its number."""
    if not reuse_id and connection.run("SELECT 1 FROM deleted WHERE id = ? AND answered = 1", id):
        raise Conflict(
            f"A survey {id!r} was deleted. Devices that answered it would say that they have "
            "answered this one, and send nothing. Give it another id.",
            field="id",
            remedy="If only your own tests answered it, use {reuse_id}.",
        )
    # Never a deleted survey's number, which a reader may still be holding.
    number = secrets.randbits(31)
    while connection.run("SELECT 1 FROM surveys WHERE number = ?", number):
        number = secrets.randbits(31)
    connection.insert("surveys", [(id, number, "", state, None, "{}", DUE, None)])
    return number


def _revise(connection: Connection, id: str, **columns: str | None) -> None:
    """Begin a new revision, for which no erasing that is done or under way counts."""
    values = {"revision": secrets.token_hex(8), "rebuilt": DUE, **columns}
    changes = ", ".join(f"{column} = ?" for column in values)
    connection.run(f"UPDATE surveys SET {changes} WHERE id = ?", *values.values(), id)


def _has_responses(connection: Connection, stored: StoredSurvey) -> bool:
    return bool(connection.run("SELECT 1 FROM tallies WHERE survey = ? LIMIT 1", stored.number))


def _revised(
    connection: Connection, old: StoredSurvey, file: SurveyFile, reword: bool
) -> tuple[Survey, History]:
    """What is stored when `file` replaces `old`, or a refusal if it comes too late for that."""
    survey, counted = old.revised_to(file).survey, _has_responses(connection, old)
    if counted or old.has_invitations:
        check_groups(old.survey, survey)
    if old.state == "draft":
        return survey, History()
    if counted:
        check_design(old.survey, survey)
    return survey, update_history(old.history, old.survey, survey, answered=counted, reword=reword)


def _settled(connection: Connection, stored: StoredSurvey) -> StoredSurvey:
    charging.settle(connection, stored.survey, stored.settings, open=stored.state == "open")
    return stored


def _closed(connection: Connection, stored: StoredSurvey) -> StoredSurvey:
    connection.run("UPDATE surveys SET state = 'closed' WHERE number = ?", stored.number)
    return _settled(connection, replace(stored, state="closed"))
