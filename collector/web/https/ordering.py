"""Ordering a certificate with certbot's ACME client, by the http-01 challenge."""

import hashlib
import os
import ssl
from collections.abc import Callable, MutableMapping
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from client.errors import Refusal
from collector.store.files import new_file

try:
    import requests
    from acme import challenges, client, crypto_util, errors, messages
    from josepy.errors import Error as JoseError
    from josepy.jwa import ES256
    from josepy.jwk import JWKEC
except ImportError:
    raise Refusal(
        '--domain needs the `https` extra. In twocoin\'s folder, run: pip install ".[https]"'
    ) from None

_BINDING = "TWOCOIN_ACME_BINDING"
_ATTEMPTS = 4

_NO_RECORD = (
    "The authority found no DNS record for {domain}. Add an A record with this machine's public "
    "address, wait until it has spread, and try again."
)
_OTHER_MACHINE = (
    "Another server answered for {domain}. Point its DNS records, both A and AAAA, at this "
    "machine's public address, and try again."
)
# By the error types of RFC 8555, section 6.7.
_ADVICE = {
    "dns": _NO_RECORD,
    "unknownHost": _NO_RECORD,
    "unauthorized": _OTHER_MACHINE,
    "incorrectResponse": _OTHER_MACHINE,
    "connection": (
        "The authority could not reach port 80 of {domain}. Open ports 80 and 443 in this "
        "machine's firewall and in your provider's, and check that the name's DNS records, both A "
        "and AAAA, give this machine's public address."
    ),
    "rateLimited": (
        "The authority's rate limit is reached, and trying again now will not help. Wait until "
        "the time that it gives, or use another name or authority."
    ),
    "caa": (
        "A CAA record in the DNS forbids this authority for {domain}. Ask whoever runs the domain "
        "which one to give as --acme-directory, or for a certificate to give as --cert and --key."
    ),
    "rejectedIdentifier": "The authority does not certify {domain}. Use a public name of yours.",
    "externalAccountRequired": (
        f"The authority needs an account binding. Set {_BINDING} to the KEY_ID:HMAC_KEY that it "
        "gave you."
    ),
}


class Authority:
    """An ACME authority. `folder` keeps our account's key and the certificates that it issued.

    During an order, `answers` holds what port 80 must reply to each challenge's path.
    """

    def __init__(
        self,
        directory: str,
        root: Path,
        answers: MutableMapping[str, bytes],
        say: Callable[[str], None],
    ) -> None:
        self._directory, self._answers, self._say = directory, answers, say
        self.folder = root / hashlib.sha256(directory.encode()).hexdigest()[:12]
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def order(self, domain: str) -> bytes:
        """A new chain and its key, in PEM format."""
        self._say(f"Ordering a certificate for {domain} from {self._directory}")
        try:
            for _ in range(_ATTEMPTS - 1):
                try:
                    return self._order(domain)
                except messages.Error as error:
                    if error.code != "badNonce":  # The library retries that only once.
                        raise
            return self._order(domain)
        except (errors.Error, JoseError, requests.RequestException, KeyError, ValueError) as error:
            raise Refusal(f"No certificate was issued. {_explain(error, domain)}") from None
        finally:
            self._answers.clear()

    def _order(self, domain: str) -> bytes:
        acme, key = self._sign_in(), _new_key()
        order = acme.new_order(crypto_util.make_csr(key, [domain]))
        for authorization in order.authorizations:
            if authorization.body.status != messages.STATUS_PENDING:
                continue
            for offer in authorization.body.challenges:
                if isinstance(offer.chall, challenges.HTTP01):
                    response, answer = offer.chall.response_and_validation(acme.net.key)
                    self._answers[offer.chall.path] = answer.encode()
                    acme.answer_challenge(offer, response)
        return str(acme.poll_and_finalize(order).fullchain_pem).encode() + b"\n" + key

    def _sign_in(self) -> client.ClientV2:
        if not (path := self.folder / "account.key").exists():
            with new_file(path) as partial:
                partial.write_bytes(_new_key())
        key = JWKEC.load(path.read_bytes())
        network = client.ClientNetwork(key, alg=ES256, user_agent="twocoin")
        # A university's own root is in the system's store, which requests does not read.
        roots = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
        network.verify_ssl = roots or True  # type: ignore[assignment]
        directory = client.ClientV2.get_directory(self._directory, network)
        if terms := directory.meta.terms_of_service:
            self._say(f"Ordering accepts the authority's terms: {terms}")
        binding = None
        if given := os.environ.get(_BINDING):
            id, _, secret = given.rpartition(":")
            binding = messages.ExternalAccountBinding.from_data(
                key.public_key(), id, secret, directory
            )
        acme = client.ClientV2(directory, network)
        account = messages.NewRegistration.from_data(
            terms_of_service_agreed=True, external_account_binding=binding
        )
        try:
            acme.new_account(account)
        except errors.ConflictError as existing:
            network.account = messages.RegistrationResource(uri=existing.location)
        return acme


def _new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _explain(error: Exception, domain: str) -> str:
    if isinstance(error, errors.ValidationError):
        error = next(
            offer.error for offer in error.failed_authzrs[0].body.challenges if offer.error
        )
    elif isinstance(error, errors.IssuanceError):
        error = error.error
    if isinstance(error, messages.Error):
        # Some authorities call a failed look-up a failed connection.
        code = "dns" if "could not resolve" in (error.detail or "") else error.code
        advice = _ADVICE.get(code or "", "").format(domain=domain)
        return f"{advice} It said: {error.detail or error.description}".lstrip()
    if isinstance(error, errors.TimeoutError):
        return "The authority did not finish within 90 seconds. Try again later."
    if isinstance(error, requests.exceptions.SSLError):
        return (
            "This machine does not trust the authority's own certificate. Add its root to the "
            "system's store, or name the root's file in SSL_CERT_FILE."
        )
    if isinstance(error, requests.RequestException):
        return "The authority cannot be reached. Check its URL and this machine's connection."
    return "The reply was not that of an ACME authority. Check --acme-directory."
