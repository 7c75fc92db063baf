"""Invited people, each of whom is their groups and their code."""

import sqlite3
from contextlib import closing

import msgspec

from client.response import new_response
from collector.intake.ingest import Intake, Submission
from collector.store.batches import NewBatch
from collector.store.counts import labels_key
from collector.store.invitations import invitation_hash


def issue(store, groups, id="campus"):
    """A working code for each person's groups, to a survey or an experiment."""
    batch = NewBatch(store.invitations.destination(id), groups)
    store.invitations.stage(batch)
    store.invitations.activate(batch)
    return list(batch.codes())


def send(store, *people, id="campus", answers=None):
    """The status of each person's response."""
    survey, batch = store.surveys.get(id).survey, []
    for groups, code in people:
        report = new_response(survey, survey.draw(answers or {"cheated": False}), groups)
        report.invitation = code
        batch.append(Submission(id, msgspec.json.encode(report)))
    return [reply.status for reply in Intake(store).take(batch)]


def read(path, people):
    """With the mail-merge file: each person's row in the backup, and its number of responses."""
    with closing(sqlite3.connect(path)) as connection:
        stored = {row[1]: row for row in connection.execute("SELECT * FROM invitations")}
        [(reports,)] = connection.execute("SELECT total(count) FROM patterns")
    hashes = (invitation_hash(labels_key(groups), code) for groups, code in people)
    return [stored.get(hash) for hash in hashes], reports
