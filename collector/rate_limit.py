"""A limit on how fast one address can add reports to a survey with an open link."""

import math
import time
from collections import Counter
from ipaddress import IPv6Address

DEFAULT_RATE_LIMIT = 2000
"""Reports a minute: room for the largest lecture hall behind one address, all at once."""


class RateLimit:
    """Counts live in memory for about a minute, under a hash keyed by this process."""

    def __init__(self, per_minute: int) -> None:
        self._limit = per_minute
        self._counts: Counter[int] = Counter()
        self._ends = 0.0

    def wait(self, survey: int, address: str) -> int:
        """0 if this report may be stored, which counts it; otherwise the seconds to wait."""
        if not self._limit:
            return 0
        self.forget()
        key = hash((survey, _network(address)))
        if self._counts[key] >= self._limit:
            return max(1, math.ceil(self._ends - time.monotonic()))
        self._counts[key] += 1
        return 0

    def forget(self) -> None:
        """Start a new minute, if the last one is over."""
        if (now := time.monotonic()) >= self._ends:
            self._counts.clear()
            self._ends = now + 60


def _network(address: str) -> str:
    """One IPv6 subscriber has a whole /64 to choose addresses from."""
    if ":" not in address:
        return address
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or int(parsed) >> 64)
