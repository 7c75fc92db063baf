"""Sealed responses at the intake, and their key through backups, restores and transfers."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric import ec

from client import limits, parse_survey
from collector import create_app
from collector.store import Store
from tests.support import YES_NO, report, run

FILE = parse_survey(f"shared_device = true{YES_NO}")
URL = "/api/v1/surveys/campus"


def ask(db, method, path="", **options):
    app = create_app(db)
    with app.extensions["twocoin.store"]:
        return getattr(app.test_client(), method)(URL + path, **options)


def new_database(path):
    with Store(path, create=True) as store:
        store.surveys.save(FILE)
    return path


def sealed(db, body=None, survey="campus"):
    """As docs/reference/definition.md tells a device to do it."""
    point = base64.b64decode(ask(db, "get").json["sealing_key"])
    key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    suite = hpke.Suite(hpke.KEM.P256, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
    body = body or json.dumps(report(FILE.survey)).encode()
    secret = suite.encrypt(body, key, info=f"twocoin {survey}".encode())
    return {"sealed": base64.b64encode(secret).decode()}


def status(db, body):
    return ask(db, "post", "/reports", json=body).status_code


def test_a_sealed_response_counts_once_and_a_damaged_one_never(tmp_path):
    db, other = new_database(tmp_path / "db"), new_database(tmp_path / "other")
    longest = sealed(db, json.dumps(report(FILE.survey)).encode().ljust(limits.RESPONSE_BYTES))
    assert [status(db, longest), status(db, longest)] == [201, 200]
    good = sealed(db)
    for bad in [
        {"sealed": good["sealed"][:-8]},
        {"sealed": "A" + good["sealed"][1:]},
        {"sealed": ""},
        {"sealed": "not base64"},
        sealed(other),
        sealed(db, survey="another"),
        sealed(db, json.dumps(good).encode()),
    ]:
        assert status(db, bad) == 400
    with Store(db) as store:
        store.surveys.save(parse_survey(YES_NO))
    assert "sealing_key" not in ask(db, "get").json
    assert status(db, good) == 201, "What waits on a tablet counts after sharing is turned off."


def test_a_backup_from_before_the_first_start_holds_the_key(tmp_path):
    db, backup, restored = new_database(tmp_path / "db"), tmp_path / "backup", tmp_path / "restored"
    run("backup", backup, "--db", db)
    run("restore", backup, "--db", restored, "--yes")
    assert status(restored, sealed(db)) == 201


def test_restoring_a_backup_with_another_key_keeps_both(tmp_path):
    db, other = new_database(tmp_path / "db"), new_database(tmp_path / "other")
    waiting = [sealed(db), sealed(other)]
    run("backup", tmp_path / "backup", "--db", other)
    run("restore", tmp_path / "backup", "--db", db, "--yes")
    assert [status(db, body) for body in (*waiting, sealed(db))] == [201] * 3


@pytest.mark.parametrize("any_db", ["postgres"], indirect=True)
def test_the_key_moves_with_a_transfer(tmp_path, any_db):
    db = new_database(tmp_path / "source")
    waiting = sealed(db)
    run("transfer", any_db, "--db", db)
    assert status(any_db, waiting) == 201
