"""The certificate in use, whether it was given as files or is ordered from an authority."""

import re
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509

from client.errors import Refusal
from collector.intake.logs import logger
from collector.store.files import new_file

_CHECK_SECONDS = 1.0
_RETRY_SECONDS = 1800.0  # Let's Encrypt allows five failed attempts an hour.
_COMMON_NAME = x509.NameOID.COMMON_NAME
_DOMAIN = re.compile(r"([a-z0-9-]+\.)*[a-z][a-z0-9-]*")


def domain_name(typed: str) -> str:
    """The name as it stands in a certificate.

    >>> domain_name("Umfrage.Uni-Köln.example.")
    'umfrage.xn--uni-kln-e1a.example'
    """
    try:
        name = typed.encode("idna").decode().lower().removesuffix(".")
    except UnicodeError:
        name = ""
    if not _DOMAIN.fullmatch(name):
        raise Refusal(f"A domain is a name alone, such as survey.example.org, not {typed[:70]!r}.")
    return name


class Certificate:
    """A chain and its key, in PEM files that someone else renews."""

    def __init__(self, chain: Path, key: Path) -> None:
        self.chain, self.key = chain, key
        self._in_use = b""

    def load(self) -> bool:
        """Whether the chain has changed since the last call. Refused if browsers would refuse."""
        content = self.chain.read_bytes()
        if content == self._in_use:
            return False
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.chain, self.key, "")
        except ssl.SSLError as error:
            if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise Refusal(f"{self.key} is not the key of {self.chain}.") from None
            raise Refusal(
                f"{self.chain} must be a certificate chain in PEM format, and {self.key} its "
                "private key, with no passphrase."
            ) from None
        if (end := self._leaf().not_valid_after_utc) <= datetime.now(UTC):
            raise Refusal(f"The certificate {self.chain} expired on {end:%Y-%m-%d}. Renew it.")
        self._in_use = content
        return True

    def name(self) -> str | None:
        """The first host that it is for, unless it has only wildcards."""
        leaf = self._leaf()
        names = [str(each.value) for each in leaf.subject.get_attributes_for_oid(_COMMON_NAME)]
        with suppress(x509.ExtensionNotFound):
            others = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            addresses = [
                str(ip) for ip in others.get_values_for_type(x509.IPAddress) if ip.version == 4
            ]
            names = others.get_values_for_type(x509.DNSName) or addresses
        return next((name for name in names if "*" not in name), None)

    def watch(self, reload: Callable[[], None]) -> None:
        """For ever, call `reload` whenever there is a new certificate to use."""
        complaint = ""
        while True:
            time.sleep(_CHECK_SECONDS)
            try:
                self._renew_if_due()
                if self.load():
                    reload()
                complaint = ""
            except Exception as error:  # Whatever it is, renewal must be tried again.
                if complaint != (complaint := str(error)):
                    logger.error("The old certificate stays in use. %s", complaint)

    def _renew_if_due(self) -> None:
        pass

    def _leaf(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.chain.read_bytes())


class ManagedCertificate(Certificate):
    """Kept with its key in one file. `order` gives that file's content, or is refused."""

    def __init__(self, path: Path, order: Callable[[], bytes]) -> None:
        super().__init__(path, path)
        self._order, self._next_attempt = order, 0.0

    def obtain(self) -> None:
        """Order a certificate, unless the stored one is still valid."""
        if self._life_left() <= 0:
            self._renew()

    def _renew_if_due(self) -> None:
        if self._life_left() < 1 / 3 and time.monotonic() >= self._next_attempt:
            self._next_attempt = time.monotonic() + _RETRY_SECONDS
            self._renew()
            self._next_attempt = 0

    def _renew(self) -> None:
        with new_file(self.chain, replace=True) as partial:
            partial.write_bytes(self._order())

    def _life_left(self) -> float:
        """The share of its validity that is still to come."""
        try:
            leaf = self._leaf()
        except (FileNotFoundError, ValueError):
            return 0
        start, end = leaf.not_valid_before_utc, leaf.not_valid_after_utc
        return (end - datetime.now(UTC)) / (end - start)
