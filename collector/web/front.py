"""A thin front for `twocoin serve`, in RSGI, granian's own and quickest interface.

It reads every body itself, with a size cap and a deadline, so a stalled upload holds no thread.
Responses go straight to the writer; all else is answered by the Flask application, which serves
researchers from a process of its own, so that respondents never wait for them.
"""

import asyncio
import re
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from itertools import count
from typing import Any

from flask import Flask
from granian.rsgi import HTTPProtocol, RSGIProtocolClosed, RSGIReadError, Scope
from granian.rsgi.impl import AsyncIORSGIApp
from werkzeug.exceptions import HTTPException

from client import limits
from client.errors import Refusal
from collector.intake import replies
from collector.intake.hosting import Hosting
from collector.intake.ingest import Submission
from collector.intake.logs import logger
from collector.intake.replies import Reply, problem
from collector.intake.writer import Writer
from collector.web.app import UPLOAD_BYTES
from collector.web.caching import ReplyCache, Visit
from collector.web.relay import Broken, Headers, Piece, Process, Threads, WsgiCall
from collector.web.signals import ignore_terminal

BODY_SECONDS = 15.0
STALLED_SECONDS = 5.0
"""A researcher in the queue gets 503 once no request has finished for this long."""
ABANDONED_SECONDS = 2.0
"""How long a request may go on computing after its reader has left."""

_RESEARCHERS_AT_ONCE = 6
_DRAIN_BYTES = 16_000_000
_RESPONDENTS = ("pages.", "public.")
_SHARED = re.compile(r"/(s|x|assets)/.*|/offline\.js|/api/v1/surveys/[^/]+")
_INTAKE = re.compile(r"/api/v1/surveys/([^/]+)/reports")
_TOO_SLOW = problem(408, "The request took too long to arrive.")
_TOO_LARGE = problem(413, "The request is too large.")
_TOO_LARGE_FOR_A_FORM = problem(
    413,
    f"This file is over the limit of {UPLOAD_BYTES // 10**6} MB, or you are signed out. "
    "Go back, and divide it or sign in.",
)
_OVERLOADED = problem(
    503, "The collector is busy with other analyses. Try again shortly.", retry_after=10
)


class Front:
    """`make_app` is called here, and again in the researchers' process.

    While it is refused, as when the database is down, every request gets 503.
    """

    def __init__(self, make_app: Callable[[], Flask]) -> None:
        self._make_app, self._researchers = make_app, Process(make_app)
        self._tickets, self._finished = count(), 0
        self._slots = asyncio.Semaphore(_RESEARCHERS_AT_ONCE)
        self._deadlines: dict[HTTPProtocol, tuple[float, Any]] = {}
        self._is_open = False
        try:
            self._open()
        except Refusal as refusal:
            logger.error("%s Requests get 503 until it recovers.", refusal)
        threading.Thread(target=self._tick, name="twocoin-clock", daemon=True).start()

    def _open(self) -> None:
        app = self._make_app()
        self._routes = app.url_map.bind("")
        # The cache has a thread of its own, so pages never queue behind a health check.
        self._cache, self._public = ReplyCache(app), Threads(app, 6)
        self._hosting: Hosting = app.extensions["twocoin.hosting"]
        self._writer: Writer = app.extensions["twocoin.writer"]
        self._writer.start()
        self._is_open = True

    def __rsgi_init__(self) -> None:
        """Granian calls this after setting its signal handlers. Only the main process stops us."""
        ignore_terminal()

    async def __call__(self, scope: Scope, exchange: Any) -> None:
        path, headers = self._hosting.local(scope.path), _joined_headers(scope)
        intake = _INTAKE.fullmatch(path) if scope.method == "POST" else None
        body = await _read(scope, exchange, replies.BODY_BYTES if intake else _allowance(scope))
        if body is _TOO_LARGE and path.startswith("/dashboard/"):
            return _write_as_text(exchange, _TOO_LARGE_FOR_A_FORM)
        if isinstance(body, Reply):
            return _write(exchange, replies.TOO_LARGE if intake and body is _TOO_LARGE else body)
        if intake:
            reply = Future[Reply]()
            reply.set_running_or_notify_cancel()
            submission = Submission(intake[1], body, self._sender(scope))
            self._writer.submit(submission, reply.set_result)
            return _write(exchange, await asyncio.wrap_future(reply))
        request = WsgiCall(_environ(scope, headers, body), body)
        try:
            if scope.method == "GET" and _SHARED.fullmatch(path):
                visit = Visit(path, scope.query_string, headers)
                piece = await asyncio.wrap_future(self._cache.fetch(visit, request))
                exchange.write_bytes(piece.status, piece.headers, piece.chunk)
            else:
                await self._relay(self._runner(path, scope.method), request, exchange)
        except Broken as broken:
            (_write_as_text if path.startswith("/dashboard/") else _write)(exchange, broken.reply)

    async def _relay(self, runner: Threads | Process, request: WsgiCall, exchange: Any) -> None:
        ticket = next(self._tickets)
        try:
            if runner is self._public:
                piece = await asyncio.wrap_future(runner.start(ticket, request))
            else:
                piece = await self._ask_researchers(ticket, request, exchange)
            if piece.more:
                await _stream(piece, partial(runner.advance, ticket), exchange)
            else:
                exchange.write_bytes(piece.status, piece.headers, piece.chunk)
        finally:
            runner.drop(ticket)

    async def _ask_researchers(self, ticket: int, request: WsgiCall, exchange: Any) -> Piece:
        """A reply's first piece, a few at a time. A read is given up soon after its reader."""
        is_read = request.environ["REQUEST_METHOD"] in ("GET", "HEAD")
        left = asyncio.ensure_future(exchange.watch()) if is_read else asyncio.Future()
        try:
            async with self._slot():
                if left.done():
                    raise TimeoutError
                piece = asyncio.wrap_future(self._researchers.start(ticket, request))
                await asyncio.wait([piece, left], return_when=asyncio.FIRST_COMPLETED)
                return await asyncio.wait_for(piece, ABANDONED_SECONDS)
        except TimeoutError:
            raise Broken(_OVERLOADED) from None
        finally:
            left.cancel()

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        """Raises TimeoutError if the queue for one has stalled."""
        while True:
            finished = self._finished
            try:
                await asyncio.wait_for(self._slots.acquire(), STALLED_SECONDS)
                break
            except TimeoutError:
                if finished == self._finished:
                    raise
        try:
            yield
        finally:
            self._finished += 1
            self._slots.release()

    def take_shortcut(self, scope: Scope, protocol: HTTPProtocol) -> bool:
        """Handle a cached reply or a response of known length by callbacks. False for others."""
        if not self._is_open:
            _write(protocol, replies.BUSY)
            return True
        path = self._hosting.local(scope.path)
        if scope.method == "GET":
            if piece := self._cache.find(Visit(path, scope.query_string, _joined_headers(scope))):
                protocol.write_bytes(piece.status, piece.headers, piece.chunk)
            return piece is not None
        intake = _INTAKE.fullmatch(path) if scope.method == "POST" else None
        length = 0 if "transfer-encoding" in scope.headers else _length(scope)
        if not (intake and 0 < length <= replies.BODY_BYTES):
            return False
        arrived = partial(self._arrived, protocol, intake[1], self._sender(scope))
        # The callbacks run on this thread, so neither can come before the deadline is noted.
        stop_reading = protocol.read(arrived, partial(self._give_up, protocol))
        self._deadlines[protocol] = time.monotonic() + BODY_SECONDS, stop_reading
        return True

    def _arrived(self, protocol: HTTPProtocol, survey: str, sender: str, body: bytes) -> None:
        if self._deadlines.pop(protocol, None):
            self._writer.submit(Submission(survey, body, sender), partial(_write, protocol))

    def _give_up(self, protocol: HTTPProtocol) -> None:
        if pending := self._deadlines.pop(protocol, None):
            _write(protocol, _TOO_SLOW)
            if stop_reading := pending[1]:
                stop_reading()

    def _tick(self) -> None:
        while not self._is_open:
            time.sleep(0.5)
            with suppress(Refusal):
                self._open()
        while True:
            time.sleep(1)
            self._cache.expire()
            for protocol, (deadline, _) in self._deadlines.copy().items():
                if deadline < time.monotonic():
                    self._give_up(protocol)

    def _runner(self, path: str, method: str) -> Threads | Process:
        try:
            endpoint, _ = self._routes.match(path, method)
        except HTTPException:
            return self._public
        return self._public if endpoint.startswith(_RESPONDENTS) else self._researchers

    def _sender(self, scope: Scope) -> str:
        hops = scope.headers.get_all("x-forwarded-for")  # type: ignore[attr-defined]
        return self._hosting.sender(_host(scope.client), ",".join(hops))


class Dispatcher(AsyncIORSGIApp):
    """Granian's own gives each request an asyncio task, which costs more than storing its body."""

    def __init__(self, front: Front, *others: Any) -> None:
        super().__init__(front, *others)  # type: ignore[no-untyped-call]
        self._front = front

    def on_request(self, proto: HTTPProtocol, scope: Scope) -> None:
        if not self._front.take_shortcut(scope, proto):
            super().on_request(proto, scope)


def _write(exchange: Any, reply: Reply) -> None:
    """Any thread may call this."""
    exchange.write_bytes(reply.status, _headers(reply), reply.body)


def _write_as_text(exchange: Any, reply: Reply) -> None:
    """A problem as a sentence, because a person's browser shows the reply as it is."""
    headers = dict(_headers(reply)) | {"Content-Type": "text/plain; charset=utf-8"}
    exchange.write_bytes(reply.status, list(headers.items()), reply.detail.encode())


def _length(scope: Scope) -> int:
    return int(scope.headers.get("content-length", 0))


def _allowance(scope: Scope) -> int:
    """Only a caller with some credential gets to send more than a response's worth."""
    credentials = "authorization" in scope.headers or "cookie" in scope.headers
    return UPLOAD_BYTES if credentials else limits.RESPONSE_BYTES


async def _read(scope: Scope, exchange: Any, limit: int) -> bytes | Reply:
    """A body somewhat over the limit is read and dropped, or its sender would miss the reply."""
    declared = _length(scope)
    if declared > limit + _DRAIN_BYTES:
        return _TOO_LARGE
    try:
        async with asyncio.timeout(BODY_SECONDS):
            if declared <= limit and "transfer-encoding" not in scope.headers:
                return bytes(await exchange.read()) if declared else b""
            body, size = bytearray(), 0
            async for chunk in exchange.reader():
                size += len(chunk)
                if size <= limit:
                    body += chunk
                elif size > limit + _DRAIN_BYTES:
                    break
            return bytes(body) if size <= limit else _TOO_LARGE
    except (TimeoutError, RSGIReadError, RSGIProtocolClosed):
        return _TOO_SLOW


@lru_cache(maxsize=256)
def _headers(reply: Reply) -> Headers:
    unread = {"Connection": "close"} if reply.status in (408, 413) else {}
    return list((replies.ALWAYS | replies.ANY_ORIGIN | reply.headers | unread).items())


def _host(address: str) -> str:
    return address.rpartition(":")[0].strip("[]")


def _joined_headers(scope: Scope) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in scope.headers.items():
        joined[name] = f"{joined[name]},{value}" if name in joined else value
    return joined


def _environ(scope: Scope, headers: dict[str, str], body: bytes) -> dict[str, Any]:
    headers.pop("transfer-encoding", None)
    return {
        f"HTTP_{k.upper().replace('-', '_')}": v for k, v in headers.items() if "_" not in k
    } | {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "CONTENT_TYPE": headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(body)),
        "SERVER_NAME": _host(scope.server),
        "SERVER_PORT": scope.server.rpartition(":")[2],
        "wsgi.url_scheme": scope.scheme,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
    }


async def _stream(piece: Piece, advance: Callable[[], Future[Piece]], exchange: Any) -> None:
    try:
        stream = exchange.writer(piece.status, piece.headers)
        await stream.write_bytes(piece.chunk)
        while piece.more:
            piece = await asyncio.wrap_future(advance())
            await stream.write_bytes(piece.chunk)
    except RSGIProtocolClosed:
        pass
    except Broken:
        # A download that merely ended would pass for a whole one.
        stream.abort()
