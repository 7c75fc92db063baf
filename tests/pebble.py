"""Pebble, an ACME authority for tests, with a DNS server of its own. Both stay on loopback."""

import json
import os
import socket
import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import fetch, free_port, program, wait_until


def self_signed(folder, name="localhost", days=1):
    """The paths of a new certificate for this name and 127.0.0.1, and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    names = [x509.DNSName(name), x509.IPAddress(ip_address("127.0.0.1"))]
    times = now - timedelta(days=9), now + timedelta(days=days)
    certificate = (
        x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), *times
        )
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    folder.mkdir(exist_ok=True)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    return folder / "cert.pem", folder / "key.pem"


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Pebble:
    """To it, every name is at 127.0.0.1 unless `dns` says otherwise. It checks `http_port`."""

    def __init__(self, folder, **settings):
        pebble = program("pebble")
        port, management, dns, self._dns_management, self.http_port = (
            free_port() for _ in range(5)
        )
        self.certificate, key = self_signed(folder)
        self.directory, self.log = f"https://127.0.0.1:{port}/dir", folder / "log"
        settings |= {
            "listenAddress": f"127.0.0.1:{port}",
            "managementListenAddress": f"127.0.0.1:{management}",
            "certificate": str(self.certificate),
            "privateKey": str(key),
            "httpPort": self.http_port,
        }
        (folder / "config.json").write_text(json.dumps({"pebble": settings}))
        unused = ["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="]
        addresses = [f"-dns01=127.0.0.1:{dns}", f"-management=127.0.0.1:{self._dns_management}"]
        commands = [
            [f"{pebble}-challtestsrv", *unused, *addresses],
            [pebble, "-config", folder / "config.json", "-dnsserver", f"127.0.0.1:{dns}"],
        ]
        quick = os.environ | {"PEBBLE_VA_NOSLEEP": "1"}
        with self.log.open("wb") as log:
            self._processes = [
                subprocess.Popen(command, env=quick, stdout=log, stderr=log) for command in commands
            ]
        wait_until(lambda: all(map(_is_listening, (port, management, self._dns_management))))
        own = ssl.create_default_context(cafile=self.certificate)
        root = fetch(f"https://127.0.0.1:{management}/roots/0", context=own)[2]
        self.trust = ssl.create_default_context(cadata=root.decode())

    def options(self, domain="localhost"):
        """For `twocoin serve`, which also needs `environment`."""
        where = ["--host", "127.0.0.1", "--http-port", self.http_port]
        return ["--domain", domain, "--acme-directory", self.directory, *where]

    @property
    def environment(self):
        trusted = dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], str(self.certificate))
        return os.environ | trusted | {"no_proxy": "*"}

    def dns(self, action, **record):
        assert fetch(f"http://127.0.0.1:{self._dns_management}/{action}", record)[0] == 200

    def issued(self):
        return self.log.read_text().count("Issued certificate")

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
