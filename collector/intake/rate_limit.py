"""Counting the responses that each address sends to an open link, in memory and for a while."""

import math
import secrets
import time
from collections import Counter
from hashlib import blake2b
from ipaddress import IPv6Address

DEFAULT_RATE_LIMIT = 2000
"""Responses a minute: room for the largest lecture hall behind one address, all at once."""

BUSY_AFTER = 30
"""An address that has sent this many responses is busy. Its later ones are counted apart."""

_MEMORY_SECONDS = 55 * 60  # With the waits for the minute's end and for `forget`, under an hour.
_SLOTS = 2**22


class RateLimit:
    """Holds no address, only counts under a keyed hash. The key goes when the counts do.

    The hour's counts take a fixed 4 MB however many addresses come. Two addresses share a slot
    with a chance of one in four million, which only makes them busy sooner. `workers` processes
    cannot see each other's counts, so each allows its share of `BUSY_AFTER`.
    """

    def __init__(self, per_minute: int, workers: int = 1) -> None:
        self._limit = per_minute
        self._allowance = math.ceil(BUSY_AFTER / workers)
        self._minute: Counter[int] = Counter()
        self._hour = bytearray()
        self._key = b""
        self._minute_ends = self._hour_ends = -math.inf

    def count(self, survey: int, address: str) -> tuple[int, bool]:
        """The seconds that this response must wait, and whether its address is busy.

        A response that need not wait is counted.
        """
        if not self._limit:
            return 0, False
        self.forget()
        sender = f"{survey} {_network(address)}".encode(errors="replace")
        key = int.from_bytes(blake2b(sender, digest_size=8, key=self._key).digest())
        if self._minute[key] >= self._limit:
            return max(1, math.ceil(self._minute_ends - time.monotonic())), True
        self._minute[key] += 1
        if self._hour[key % _SLOTS] >= self._allowance:
            return 0, True
        self._hour[key % _SLOTS] += 1
        return 0, False

    def forget(self) -> None:
        """Start a new minute if the last one is over, and with it a new hour if that is."""
        if self._limit and (now := time.monotonic()) >= self._minute_ends:
            self._minute.clear()
            if now >= self._hour_ends:
                self._hour, self._key = bytearray(_SLOTS), secrets.token_bytes(16)
                self._hour_ends = now + _MEMORY_SECONDS
            # Last, or another thread could count before there is a key.
            self._minute_ends = now + 60


def _network(address: str) -> str:
    """One IPv6 subscriber has a whole /64 to choose addresses from."""
    if ":" not in address:
        return address
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or int(parsed) >> 64)
