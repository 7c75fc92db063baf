"""What the collector answers, free of any framework. No reply repeats any part of a response."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

import msgspec

from client import limits
from client.surveyfile.format import Settings

ALWAYS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
"""Headers of every reply that does not set its own."""

BODY_BYTES = limits.RESPONSE_BYTES * 4 // 3 + 200
"""The longest body that is read: the longest response, once it is sealed and in base64."""

ANY_ORIGIN = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "Retry-After"}
"""For respondents' routes, which use no credentials, so that other sites can embed a survey."""


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: int = 0

    @property
    def detail(self) -> str:
        """A problem's sentence."""
        return str(msgspec.json.decode(self.body)["detail"])

    @property
    def headers(self) -> dict[str, str]:
        kind = "application/json" if self.status < 400 else "application/problem+json"
        wait = {"Retry-After": str(self.retry_after)} if self.retry_after else {}
        return {"Content-Type": kind, **wait}


def problem(status: int, detail: str, retry_after: int = 0, field: Sequence[str] = ()) -> Reply:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    if field:
        body["field"] = ".".join(field)
    return Reply(status, msgspec.json.encode(body), retry_after)


def acknowledgement(settings: Settings, *, new: bool) -> Reply:
    body = {
        "status": "stored" if new else "already stored",
        "completion_code": settings.completion_code,
        "completion_url": settings.completion_url,
    }
    given = {key: value for key, value in body.items() if value is not None}
    return Reply(201 if new else 200, msgspec.json.encode(given))


NO_SURVEY = problem(404, "There is no such survey.")
TOO_LARGE = problem(413, f"A response is at most {limits.RESPONSE_BYTES // 1000} kB.")
BUSY = problem(503, "The collector cannot use its database just now. Try again.", retry_after=2)
FAULT = problem(500, "The collector made an error, and has logged it. Tell whoever runs it.")
OUT_OF_MEMORY = problem(
    503, "The collector ran out of memory. Ask for less at once, or give its machine more."
)


def fault(error: Exception) -> Reply:
    """The reply to an exception that no code expected."""
    return OUT_OF_MEMORY if isinstance(error, MemoryError) else FAULT
