"""Where a collector sits on the network, and what it believes of a proxy in front of it."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from client.errors import Refusal
from collector.intake.rate_limit import DEFAULT_RATE_LIMIT

ROUTES = re.compile(r"/(s|x|assets|api/v1|dashboard)/.*|/healthz|/offline\.js")
"""The shape of the application's own paths."""


@dataclass(frozen=True)
class Hosting:
    """`proxies` is how many reverse proxies in front are trusted to say who is calling."""

    public_url: str | None = None
    proxies: int = 0
    rate_limit: int = DEFAULT_RATE_LIMIT
    workers: int = 1

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.public_url or "http://host")
        except ValueError:
            url = urlsplit("")
        plain = url.path.isascii() and not (url.query or url.fragment or "%" in url.path)
        if not (url.scheme in ("http", "https") and url.hostname and plain):
            raise Refusal("The public URL must look like https://example.org or .../surveys.")

    @cached_property
    def prefix(self) -> str:
        return urlsplit(self.public_url or "").path.rstrip("/")

    def local(self, path: str) -> str:
        """The path within the application, whether or not the proxy took the prefix off.

        A prefix may look like one of the application's own paths:

        >>> [Hosting("https://example.org/s").local(path) for path in ("/s/a", "/s/s/a")]
        ['/s/a', '/s/a']
        """
        if not (self.prefix and f"{path}/".startswith(f"{self.prefix}/")):
            return path
        rest = path.removeprefix(self.prefix)
        return path if ROUTES.fullmatch(path) and not ROUTES.fullmatch(rest) else rest

    def sender(self, peer: str, forwarded_for: str) -> str:
        """The caller's address. Each trusted proxy adds one entry; earlier ones may be forged."""
        hops = forwarded_for.split(",") if forwarded_for else []
        return hops[-self.proxies].strip() if 0 < self.proxies <= len(hops) else peer
