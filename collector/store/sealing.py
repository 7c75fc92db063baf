"""The collector's key pair. A shared device seals responses to it, so its disk keeps none readable.

The scheme is HPKE (RFC 9180) in its base mode; client/web/seal.js is the other half. A restore can
bring two databases' keys together, so there may be several, and any of them opens a response.
"""

from collections.abc import Iterable
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from collector.store.database import Connection, Database

PrivateKey = ec.EllipticCurvePrivateKey

_SUITE = hpke.Suite(hpke.KEM.P256, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)


def ensure_key(database: Database) -> None:
    """Make the key pair, unless there is one."""
    if public_key(database) is None:
        key = ec.generate_private_key(ec.SECP256R1())
        public = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        private = key.private_numbers().private_value.to_bytes(32)
        with database.writing() as connection:
            connection.insert("sealing_keys", [(public, private)])


def public_key(database: Database) -> bytes | None:
    """An uncompressed point of P-256."""
    with database.reading() as connection:
        found = connection.run("SELECT public_key FROM sealing_keys ORDER BY 1 LIMIT 1")
    return bytes(found[0][0]) if found else None


def private_keys(connection: Connection) -> list[PrivateKey]:
    records = connection.run("SELECT private_key FROM sealing_keys")
    return [ec.derive_private_key(int.from_bytes(key), ec.SECP256R1()) for (key,) in records]


def unseal(sealed: bytes, survey_id: str, keys: Iterable[PrivateKey]) -> bytes | None:
    """None unless it was sealed for this survey to one of these keys, and is unaltered."""
    for key in keys:
        with suppress(InvalidTag):
            return _SUITE.decrypt(sealed, key, info=f"twocoin {survey_id}".encode())
    return None
