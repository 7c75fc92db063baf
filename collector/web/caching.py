"""A cache of the replies that all respondents share: a page, a definition, an asset.

Flask makes every reply, and says which may be cached. An entry is found by its path, less any
invitation, and by the language and the encoding that were chosen. No query or header is kept.
"""

import math
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple
from wsgiref.types import WSGIApplication

from collector.web.http import CACHEABLE
from collector.web.relay import Piece, WsgiCall, whole_reply
from collector.web.respondent import pages

_RENEW_SECONDS, _OLDEST_SECONDS = 0.5, 0.9
"""One request renews an entry while the others go on using it. A change shows within a second."""

_QUIET_SECONDS = 0.05
"""After a pause this long there is time to ask Flask, so a researcher sees an edit at once."""

_ENTRIES, _CHOICES = 128, 4096

_Key = tuple[str, tuple[str, ...], tuple[str, bool], int]


class Visit(NamedTuple):
    """A GET request. Its path is the one within the application, and header names are lowercase."""

    path: str
    query: str
    headers: Mapping[str, str]


@dataclass(slots=True)
class _Entry:
    reply: Piece
    made: float  # Before the database was read.
    wanted: float
    renewal: float


class ReplyCache:
    """Only its own thread adds entries. More threads would fight for the GIL."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app, self._thread = app, ThreadPoolExecutor(1)
        self._languages: dict[str, tuple[str, ...]] = {}
        self._choices: dict[int, tuple[str, bool]] = {}
        self._entries: dict[_Key | None, _Entry] = {}

    def find(self, visit: Visit) -> Piece | None:
        """A reply that will do, or None if this request is to `fetch` one."""
        if (entry := self._entries.get(self._key(visit))) is None:
            return None
        now = time.monotonic()
        pause, entry.wanted = now - entry.wanted, now
        if pause > _QUIET_SECONDS or now - entry.made > _OLDEST_SECONDS:
            return None
        if now > entry.renewal:
            entry.renewal = math.inf
            return None
        return entry.reply

    def fetch(self, visit: Visit, request: WsgiCall) -> Future[Piece]:
        return self._thread.submit(self._fetch, visit, request, time.monotonic())

    def expire(self) -> None:
        """Drop what is too old to be used."""
        self._choices.clear()
        for key, entry in self._entries.copy().items():
            if time.monotonic() - entry.made > _OLDEST_SECONDS:
                self._entries.pop(key, None)

    def _fetch(self, visit: Visit, request: WsgiCall, arrived: float) -> Piece:
        entry = self._entries.get(self._key(visit))
        if entry and entry.made > arrived:  # So a crowd that finds no entry costs two replies.
            return entry.reply
        began, shared = time.monotonic(), list[tuple[str, ...]]()
        request.environ[CACHEABLE] = shared.append
        reply = whole_reply(self._app, request)
        path = pages.plain_path(visit.path)
        if reply.status != 200 or not shared:
            self._languages.pop(path, None)
            return reply
        self._languages[path] = shared[0]
        key = self._key(visit)
        if key in self._entries or len(self._entries) < _ENTRIES:
            self._entries[key] = _Entry(reply, began, time.monotonic(), began + _RENEW_SECONDS)
        return reply

    def _key(self, visit: Visit) -> _Key | None:
        path, header = pages.plain_path(visit.path), visit.headers.get
        if (languages := self._languages.get(path)) is None:
            return None
        wishes = pages.linked_language(visit.query), header("accept-language", "")
        encodings = header("accept-encoding", "")
        # Parsing headers is slow, and a rare one tells of a person, so only its hash is kept.
        asked = hash((languages, wishes, encodings))
        if (choice := self._choices.get(asked)) is None:
            tag = pages.choose_language(languages, *wishes) if languages else ""
            choice = tag, pages.takes_gzip(encodings)
            if len(self._choices) < _CHOICES:
                self._choices[asked] = choice
        return path, languages, choice, hash(header("x-forwarded-prefix", ""))
