"""What backups give away, and what a restore brings back, on SQLite and PostgreSQL."""

import json
import random
import shutil
import signal
import zipfile
from fractions import Fraction
from itertools import count

import pytest

from client import Refusal, parse_survey
from collector import create_app
from collector.store import Conflict, Store, Unavailable, backups
from collector.store.backups import back_up
from collector.store.counts import labels_key
from collector.store.restoring import restoring
from collector.store.sessions import Sessions
from tests.invitees import issue, read, send
from tests.support import ROOT, YES_NO, fetch, report, rows, run

SITES = [f"site{i}" for i in range(40)]
GROUPED = f"{YES_NO}[groups]\nsite = {json.dumps(SITES)}\n"


def named(id, top=""):
    return parse_survey(top + YES_NO.replace("campus", id))


@pytest.fixture
def store(any_db):
    with Store(any_db, create=True) as opened:
        opened.surveys.save(parse_survey(YES_NO))
        yield opened


@pytest.fixture
def backup(store, tmp_path):
    numbers = count()

    def backup():
        back_up(store, path := tmp_path / f"backup-{next(numbers)}.db")
        return path

    return backup


@pytest.fixture
def restore(store, any_db):
    def restore(path, *options, **expected):
        store.close()
        return run("restore", path, "--db", any_db, *options, **expected).output

    return restore


ANYONE = {}, None


def invite(store, groups, id="campus"):
    return list(zip(groups, issue(store, groups, id), strict=True))


def total(store, id="campus"):
    return store.counts.total(store.surveys.get(id))


def narrowest(backups, people):
    """The fewest people of a group whose rows have one history across these backups."""
    histories = zip(*(read(path, people)[0] for path in backups), strict=True)
    alike = [
        (labels_key(groups), *(row and row[2:] for row in history))
        for (groups, _), history in zip(people, histories, strict=True)
    ]
    return min(map(alike.count, set(alike)))


def test_two_backups_and_the_mail_merge_file_name_nobody(store, backup, monkeypatch):
    store.surveys.save(parse_survey(GROUPED))
    people = invite(store, [{"site": site} for site in SITES * 25])
    before = backup()
    send(store, *random.Random(1).sample(people, 20))
    after = backup()
    assert read(after, people) == (read(before, people)[0], 20)
    monkeypatch.setattr(backups, "IN_A_BACKUP", {})
    assert narrowest([before, backup()], people) == 1, "a plain copy does name them"


@pytest.mark.parametrize("seed", range(2))
def test_no_series_of_backups_narrows_anyone_to_fewer_than_five(store, backup, monkeypatch, seed):
    monkeypatch.setattr("collector.store.backups._AT_A_TIME", 5)
    store.surveys.save(parse_survey(GROUPED))
    chance, people, waiting, backups = random.Random(seed), [], [], []
    for sizes in ([5, 9, 23], [6, 12, 5]):
        batch = invite(store, [{"site": SITES[i]} for i, n in enumerate(sizes) for _ in range(n)])
        people += batch
        waiting = chance.sample(waiting + batch, len(waiting + batch))
        while len(waiting) > (15 if len(people) == len(batch) else 0):
            arriving = min(chance.choice([1, 1, 3, 16]), len(waiting))
            send(store, *(waiting.pop() for _ in range(arriving)))
            backups.append(backup())
            assert read(backups[-1], people)[1] == len(people) - len(waiting)
    assert narrowest(backups, people) >= 5
    assert {row[2] for row in read(backups[-1], people)[0]} == {1}


def test_a_database_that_cannot_be_written_is_still_backed_up(store, backup, monkeypatch):
    people = invite(store, [{}] * 20)
    send(store, *people[:7])

    def full():
        raise Unavailable("The disk is full.")

    monkeypatch.setattr(store.database, "writing", full)
    shown, reports = read(backup(), people)
    assert ({row[2] for row in shown}, reports) == ({0}, 7)


def test_a_restore_says_how_many_could_answer_again(store, backup, restore):
    people = invite(store, [{}] * 30)
    send(store, *people[:8])
    backup()
    send(store, *people[8:11])
    said = restore(backup())
    assert ("Up to 1 of the people" in said, "up to four in a group" in said) == (True, True)
    assert store.invitations.progress(store.surveys.get("campus")) == (30, 11)
    assert sorted(send(store, *people[:12])) == [201] * 2 + [403] * 10


def test_a_backup_withholds_at_most_four_of_a_group_of_25(store, backup):
    people, answered = invite(store, [{}] * 25), 0
    for arriving in (9, 7, 8):
        send(store, *people[answered : answered + arriving])
        answered += arriving
        assert answered - sum(row[2] for row in read(backup(), people)[0]) <= 4


@pytest.fixture
def regretted(store, backup):
    """A backup, after which a token and a batch were revoked, and surveys closed and deleted."""
    for id in ("invited", "gone"):
        store.surveys.save(named(id))
    send(store, ANYONE, id="gone")
    store.ledger.set("students", Fraction(5))
    [person] = invite(store, [{}], "invited")
    leaked, own = (store.tokens.check(store.tokens.create(name)) for name in ("leaked", "own"))
    sessions = Sessions(store.database)
    secrets = [sessions.start(token) for token in (leaked, own)]
    path = backup()
    store.tokens.revoke(leaked.id)
    sessions.end(secrets[1])
    store.surveys.close("campus")
    store.surveys.delete("gone")
    store.invitations.revoke(store.invitations.destination("invited"), "1")
    store.ledger.pay_for("students", "table", "figures", Fraction(2))
    store.tokens.create("newer")

    def alive():
        return {
            "tokens": sorted(token.name for token in store.tokens.all()),
            "sessions": [secret for secret in secrets if sessions.token(secret)],
            "open": [each.survey.id for each in store.surveys.all() if each.status == "open"],
            "link": send(store, person, id="invited"),
            "charges": [charge.epsilon for charge in store.ledger.get("students").charges],
            "release": store.ledger.release("students", "table"),
        }

    return path, leaked.id, alive


def test_a_restore_lists_what_would_come_back_and_revives_nothing(store, regretted, restore):
    path, token, alive = regretted
    before, content = alive(), path.read_bytes()
    said = restore(path)
    for line in (
        f"Token {token} (leaked) stays revoked. To bring it back: --revive {token}",
        "Survey 'campus' stays closed.",
        "Survey 'gone' stays deleted.",
        "Batch 1 of 'invited' stays revoked. To bring it back: --revive invited/1",
        "Sessions that have ended stay ended (2).",
        "for release table.",
    ):
        assert line in said
    assert (alive(), path.read_bytes()) == (before, content)
    assert store.surveys.serve(named("gone")) is None


def test_only_what_is_asked_for_is_revived(store, regretted, restore):
    path, _, alive = regretted
    before = alive()
    assert "Did you mean 'gone'?" in restore(path, "--revive", "gonne", ok=False)
    assert "comes back" in restore(path, "--revive", "all", "--dry-run")
    assert alive() == before
    restore(path, "--revive", "gone")
    assert (alive(), total(store, "gone")) == (before | {"open": ["gone", "invited"]}, 1)
    restore(path, "--revive", "all")
    assert alive() == before | {
        "tokens": ["leaked", "newer", "own"],
        "open": ["campus", "gone", "invited"],
        "link": [201],
    }


def test_a_deleted_survey_stays_deleted_though_its_id_was_reused(store, backup, restore):
    send(store, ANYONE)
    path = backup()
    store.surveys.delete("campus")
    store.surveys.save(parse_survey(YES_NO), reuse_id=True)
    assert "earlier survey 'campus' stays deleted" in restore(path, "--yes")
    assert store.surveys.all() == []
    restore(path, "--revive", "campus")
    assert total(store) == 1


def test_a_restore_asks_before_it_loses_responses(store, backup, restore):
    send(store, ANYONE)
    path = backup()
    send(store, ANYONE, ANYONE)
    store.surveys.save(named("newer"))
    later = backup()
    for answer in ("", "n\n"):
        said = restore(path, input=answer, ok=False)
    assert "'campus' loses 2 responses" in said
    assert "'newer' is not in the backup" in said
    assert total(store) == 3
    restore(path, input="y\n")
    assert (total(store), len(store.surveys.all())) == (1, 1)
    send(store, ANYONE)
    assert "'campus' loses 1 response that" in restore(later, "--yes")
    assert total(store) == 3


def test_a_restore_reopens_no_open_link(store, backup, restore):
    store.surveys.save(named("strict"))
    path = backup()
    [person] = invite(store, [{}])
    store.surveys.save(named("strict", "invite_only = true"))
    restore(path)
    assert send(store, ANYONE, person) + send(store, ANYONE, id="strict") == [403, 201, 410]


def test_a_response_that_comes_while_a_restore_asks_is_not_lost(store, backup, any_db):
    path = backup()
    store.close()
    with restoring(path, any_db) as plan:
        send(store, ANYONE)
        with pytest.raises(Conflict, match="changed meanwhile"):
            plan.apply()
    assert total(store) == 1


@pytest.fixture
def saved(tmp_path):
    """A SQLite database with one response, and its backup."""
    db, path = tmp_path / "saved.db", tmp_path / "backup.db"
    with Store(db, create=True) as store:
        store.surveys.save(parse_survey(YES_NO))
        Sessions(store.database).start(store.tokens.check(store.tokens.create("analyst")))
        send(store, ANYONE)
        back_up(store, path)
    return db, path


def reports(db):
    return [row["reports"] for row in rows("survey", "list", "--db", db)]


def test_a_restore_to_a_new_database_says_what_is_live(saved, any_db):
    said = run("restore", saved[1], "--db", any_db).output
    for line in ("(analyst) works", "'campus' is open", "signs in again"):
        assert line in said
    assert reports(any_db) == [1]


def test_a_survey_that_a_new_database_was_started_with_is_replaced(saved, any_db):
    with Store(any_db, create=True) as store:
        store.surveys.serve(parse_survey(YES_NO))
    assert "is replaced" in run("restore", saved[1], "--db", any_db, "--yes").output
    assert reports(any_db) == [1]


@pytest.mark.parametrize("moved", [False, True])
def test_a_backup_put_in_place_is_served_only_after_a_restore(saved, moved):
    db, path = saved
    (shutil.move if moved else shutil.copy)(path, db)
    assert reports(db) == [1]
    assert "twocoin restore" in run("serve", "--db", db, "--port", 0, ok=False).output
    with pytest.raises(Refusal, match="is a backup"):
        create_app(db)
    assert "(analyst) works" in run("restore", db if moved else path, "--db", db).output
    assert create_app(db).test_client().get("/s/campus").status_code == 200


def test_a_backup_reaches_postgres_by_a_restore_and_not_by_a_transfer(saved, postgres):
    url, path = postgres.new_database(), saved[1]
    assert "twocoin restore" in run("transfer", url, "--db", path, ok=False).output
    assert reports(url) == []
    assert "(analyst) works" in run("restore", path, "--db", url).output
    assert reports(url) == [1]


@pytest.mark.parametrize("format", [1, 2])
def test_the_releases_backups_are_told_from_their_databases(tmp_path, format):
    with zipfile.ZipFile(ROOT / "tests" / f"format_{format}" / "written.zip") as archive:
        archive.extractall(tmp_path)
    create_app(tmp_path / "twocoin.db")
    assert reports(tmp_path / "backup.db")
    with pytest.raises(Refusal, match="is a backup"):
        create_app(tmp_path / "backup.db")


def test_a_folder_is_not_taken_for_a_damaged_database(saved, tmp_path):
    assert "is a folder" in run("restore", saved[1], "--db", tmp_path, "--yes", ok=False).output
    assert reports(saved[0]) == [1]


def test_a_restore_waits_for_the_collector_and_is_sound_after_a_crash(
    saved, serve, tmp_path, monkeypatch
):
    monkeypatch.setattr("collector.store.sqlite.LOCK_TIMEOUT", 0.1)
    db, path = saved
    server, survey = serve(db=db), parse_survey(YES_NO).survey
    for _ in range(20):
        assert fetch(f"{server.url}/api/v1/surveys/campus/reports", report(survey))[0] == 201
    assert "in use" in run("restore", path, "--db", db, "--yes", ok=False).output
    server.stop(signal.SIGKILL)
    (link := tmp_path / "link.db").symlink_to(db)
    for name in (db, link):
        assert "has a log" in run("restore", name, "--db", tmp_path / "new.db", ok=False).output
    by_hand = tmp_path / "by-hand.db"
    shutil.copy(path, by_hand)
    shutil.copy(f"{db}-wal", f"{by_hand}-wal")
    assert "loses 20 responses" in run("restore", path, "--db", db, "--yes").output
    assert "cannot be read" in run("restore", path, "--db", by_hand, "--yes").output
    assert reports(db) == reports(by_hand) == [1]


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_damaged_backup_is_refused(saved, kept):
    db, path = saved
    path.write_bytes(path.read_bytes()[:kept])
    assert "is damaged" in run("restore", path, "--db", db, "--yes", ok=False).output
    assert "itself" in run("restore", db, "--db", db, ok=False).output
    assert reports(db) == [1]


def test_a_damaged_database_is_set_aside(saved, tmp_path):
    db, path = saved
    db.write_bytes(damaged := db.read_bytes()[:5000])
    assert "cannot be read" in run("restore", path, "--db", db, ok=False).output
    run("restore", path, "--db", db, "--yes")
    [kept] = tmp_path.glob("saved.db.unreadable-*/saved.db")
    assert (reports(db), kept.read_bytes()) == ([1], damaged)
