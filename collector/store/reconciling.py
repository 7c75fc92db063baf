"""Carrying into a backup's copy what was decided after it: revocations, closings and charges."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from client.errors import Refusal, counted, nearest
from collector.store import Store, StoredSurvey, Token, counts, ledger
from collector.store.backups import IN_A_BACKUP, invitations_query
from collector.store.database import Connection, Record, placeholders
from collector.store.invitations import UNSPENT

_RECEIPTS_AT_A_TIME = 5000


@dataclass
class Differences:
    """Sentences on what is `lost` by a restore, what is `held` back from it, and the rest."""

    revive: set[str]
    lost: list[str] = field(default_factory=list)
    held: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    revived: set[str] = field(default_factory=set)
    compared: bool = False

    def holds(self, name: str, subject: str, state: str) -> bool:
        """Whether something that the backup would bring back stays as it is now."""
        if self.revive & {name, "all"}:
            self.revived.add(name)
            self.notes.append(f"{subject} was {state}, and comes back as you asked.")
            return False
        self.held[name] = f"{subject} stays {state}."
        return True


def reconcile(copy: Store, present: Store, found: Differences) -> None:
    """Neither a new database nor another backup knows all that has happened since."""
    with present.database.reading() as now:
        used = any(_rows(now, table) for table in ("surveys", "deleted", "tokens", "budgets"))
        if not used and copy.surveys.all():
            return
        found.compared = not present.database.is_backup()
        with copy.database.writing() as then:
            _keep_ledger(then, now, found)
            for table in ("scripts", "sealing_keys"):
                _replace(then, table, _rows(now, table))
    _keep_surveys(copy, present, found)
    _keep_access(copy, present, found)


def summarise(copy: Store, found: Differences) -> None:
    """Add what holds for any restore, and refuse to revive what was never held back."""
    for name in sorted(found.revive - found.revived - {"all"}):
        raise Refusal(f"There is no {name[:70]!r} to revive. {nearest(name, found.held)}")
    if not found.compared:
        live = [f"Token {_named(token)} works." for token in copy.tokens.all()]
        running = [s.survey.id for s in copy.surveys.all() if s.status in ("open", "scheduled")]
        found.notes += [
            "There is no database to compare the backup with. Whatever you revoked, closed, "
            "deleted, withdrew or charged after it was made, do so again before you serve. Do not "
            "share a survey a second time.",
            *live,
            *(f"Survey {id!r} is open." for id in running),
        ]
    with copy.database.writing() as connection:
        if not found.compared and _rows(connection, "sessions"):
            connection.run("DELETE FROM sessions")
            found.notes.append("The backup's sessions have ended: everyone signs in again.")
        [(hidden,)] = connection.run(
            "SELECT (SELECT coalesce(sum(count), 0) FROM turnout) - count(*)"
            f" FROM invitations WHERE spent <> {UNSPENT}"
        )
    if hidden > 0:
        found.notes.append(
            f"Up to {hidden:,} of the people whose responses it holds could answer again from "
            "another device, because a backup shows invitations as used only five at a time. That "
            "is up to four in a group of a batch, or more if nearly all of it has answered or "
            "min_group is above 5."
        )


def _keep_ledger(then: Connection, now: Connection, found: Differences) -> None:
    """Privacy that was spent stays spent. Only a coming year's charge can have been cancelled."""
    sql = "SELECT budget, day, purpose, epsilon, delta FROM charges ORDER BY number"
    earlier, later = then.run(sql), now.run(sql)
    for budget, day, purpose, *_ in (Counter(later) - Counter(earlier)).elements():
        found.notes.append(f"The budget {budget!r} keeps its charge of {day} for {purpose}.")
    today, budgets = ledger.today().isoformat(), {name for name, *_ in _rows(now, "budgets")}
    only_earlier = (Counter(earlier) - Counter(later)).elements()
    kept = [each for each in only_earlier if each[1] <= today or each[0] not in budgets] + later
    then.run("DELETE FROM charges")
    then.insert("charges", [(budget, number, *rest) for number, (budget, *rest) in enumerate(kept)])
    for table in ("budgets", "past_budgets", "releases"):
        _replace(then, table, _rows(now, table))
    for record in now.run("SELECT charged, number FROM surveys"):
        then.run("UPDATE surveys SET charged = ? WHERE number = ?", *record)


def _keep_surveys(copy: Store, present: Store, found: Differences) -> None:
    current = {stored.survey.id: stored for stored in present.surveys.all()}
    with present.database.reading() as connection:
        gone = dict(_rows(connection, "deleted"))
    for stored in copy.surveys.all():
        id = stored.survey.id
        # The same id with no deletion on record means that a new database was started with it.
        deleted = id not in current or (id in gone and current[id].number != stored.number)
        subject = f"The earlier survey {id!r}" if id in current else f"Survey {id!r}"
        if deleted and found.holds(id, subject, "deleted"):
            copy.surveys.delete(id)
    _keep_batches(copy, present, found)
    restored = {stored.survey.id: stored for stored in copy.surveys.all()}
    for id, now in current.items():
        then, count = restored.get(id), present.counts.total(now)
        if then is None or then.number != now.number:
            fate = "is not in the backup" if then is None else "is replaced by an earlier one"
            found.lost.append(
                f"Survey {id!r} {fate}, and is lost with its {counted(count, 'response')}."
            )
            if count:
                gone[id] = 1
        elif lost := max(count - copy.counts.total(then), _missing(copy, present, now)):
            found.lost.append(
                f"Survey {id!r} loses {counted(lost, 'response')} that came after the backup."
            )
        if then:
            _keep_closed(copy, then, now, found)
    with copy.database.writing() as connection:
        _replace(connection, "deleted", [(id, gone[id]) for id in gone if id not in restored])


def _keep_closed(copy: Store, then: StoredSurvey, now: StoredSurvey, found: Differences) -> None:
    """Nobody may be let in who is turned away now."""
    id = then.survey.id
    if then.source != now.source:
        found.notes.append(f"Survey {id!r} goes back to its earlier wording and settings.")
    if then.status in ("draft", "closed"):
        if now.status != then.status:
            found.notes.append(f"Survey {id!r} is {then.status} again, as in the backup.")
        return
    if now.status not in ("open", then.status):
        state = "closed"
    elif now.invite_only and not then.invite_only:
        state = "closed to those with no invitation"
    else:
        return
    if found.holds(id, f"Survey {id!r}", state):
        copy.surveys.close(id)
        if now.status != "closed":
            found.notes.append(f"Survey {id!r} was closed. Fix its settings and reopen it.")


def _missing(copy: Store, present: Store, stored: StoredSurvey) -> int:
    """Totals alone can agree, where the database has itself been restored since the backup."""
    missing = 0
    with copy.database.reading() as then, present.database.reading() as now:
        receipts = now.stream("SELECT hash FROM receipts WHERE survey = ?", stored.number)
        while hashes := [hash for (hash,) in islice(receipts, _RECEIPTS_AT_A_TIME)]:
            missing += len(hashes) - len(set(counts.known_receipts(then, stored.number, hashes)))
    return missing


def _keep_batches(copy: Store, present: Store, found: Differences) -> None:
    """Links that went out after the backup go on working, and keep the open link shut."""
    issuers = {
        number: name
        for stored in copy.surveys.all()
        for number, name in zip(
            stored.issuers, (stored.survey.id, stored.settings.experiment), strict=False
        )
    }
    with present.database.reading() as now, copy.database.writing() as then:
        live = set(then.run("SELECT survey, number FROM batches WHERE state = 'live'"))
        for issuer, number, *rest, state, called in now.run(IN_A_BACKUP["batches"]):
            if name := issuers.get(issuer):
                revoked = state == "revoked" and (issuer, number) in live
                subject = f"Batch {number} of {name!r}"
                if revoked and not found.holds(f"{name}/{number}", subject, "revoked"):
                    state = "live"
                _replace(then, "batches", [(issuer, number, *rest, state, called)])
        links = now.stream(invitations_query(str(UNSPENT)))
        then.insert(
            "invitations", (link for link in links if link[0] in issuers), "ON CONFLICT DO NOTHING"
        )


def _keep_access(copy: Store, present: Store, found: Differences) -> None:
    """Today's tokens, sessions and shared results take the place of the backup's."""
    current, earlier = {token.id for token in present.tokens.all()}, copy.tokens.all()
    with present.database.reading() as now, copy.database.writing() as then:
        for token in earlier:
            subject = f"Token {_named(token)}"
            if token.id not in current and found.holds(token.id, subject, "revoked"):
                then.run("DELETE FROM tokens WHERE id = ?", token.id)
        _replace(then, "tokens", _rows(now, "tokens"))
        lost = "survey IS NOT NULL AND survey NOT IN (SELECT id FROM surveys)"
        then.run(f"DELETE FROM tokens WHERE {lost}")
        _replace(then, "shares", _rows(now, "shares"))
        then.run("DELETE FROM shares WHERE survey NOT IN (SELECT number FROM surveys)")
        sessions = _rows(now, "sessions")
        if ended := len(set(_rows(then, "sessions")) - set(sessions)):
            found.notes.append(f"Sessions that have ended stay ended ({ended:,}).")
        then.run("DELETE FROM sessions")
        then.insert("sessions", sessions)


def _rows(connection: Connection, table: str) -> list[Record]:
    return connection.run(f"SELECT * FROM {table}")


def _replace(copy: Connection, table: str, records: Iterable[Record]) -> None:
    """The copy is always SQLite."""
    for record in records:
        copy.run(f"INSERT OR REPLACE INTO {table} VALUES {placeholders(record)}", *record)


def _named(token: Token) -> str:
    return f"{token.id} ({token.name})" if token.name else token.id
