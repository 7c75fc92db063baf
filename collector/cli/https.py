"""Setting up HTTPS from the options of `twocoin serve`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import click
import platformdirs

from client.errors import Refusal
from collector.cli.common import say
from collector.web import server
from collector.web.https.certificates import Certificate, ManagedCertificate, domain_name
from collector.web.https.redirect import redirecting


class _NoCertificate(click.ClickException):
    """The systemd unit does not restart on this status, which would use up the rate limit."""

    exit_code = 78


@dataclass(frozen=True)
class Https:
    domain: str | None
    acme_directory: str
    cert: Path | None
    key: Path | None
    http_port: int | None

    def url(self, port: int) -> str:
        """Where people reach the collector, unless --public-url says otherwise."""
        name = domain_name(self.domain) if self.domain else self._given().name()
        if name is None:
            raise Refusal(f"{self.cert} names no single host. Give the name with --domain.")
        return f"https://{name}" if port == 443 else f"https://{name}:{port}"

    @contextmanager
    def running(self, db: str, address: str, port: int, url: str) -> Iterator[Certificate]:
        """A certificate that is ready for use, while the plain port redirects to `url`."""
        answers: dict[str, bytes] = {}
        with ExitStack() as stack:
            if self.http_port or port == 443 or self._orders:
                listener = server.listen(address, self.http_port or 80, "http_port")
                origin = "://".join(urlsplit(url)[:2])
                stack.enter_context(redirecting(listener, origin, answers))
            yield self._ordered(db, answers) if self._orders else self._given()

    @property
    def _orders(self) -> bool:
        return not (self.cert or self.key)

    def _given(self) -> Certificate:
        if not (self.cert and self.key):
            raise Refusal("--cert and --key go together.")
        certificate = Certificate(self.cert, self.key)
        certificate.load()
        return certificate

    def _ordered(self, db: str, answers: dict[str, bytes]) -> Certificate:
        from collector.web.https.ordering import Authority

        root = Path(f"{db}-certificates")
        if "://" in db:
            root = platformdirs.user_state_path("twocoin") / "certificates"
        authority = Authority(self.acme_directory, root, answers, say)
        domain = domain_name(self.domain or "")
        path = authority.folder / f"{domain}.pem"
        certificate = ManagedCertificate(path, partial(authority.order, domain))
        try:
            certificate.obtain()
        except Refusal as refusal:
            raise _NoCertificate(str(refusal)) from None
        certificate.load()
        say(f"The certificate is in {path}, and is renewed by itself.")
        return certificate
