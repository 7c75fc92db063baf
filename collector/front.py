"""A thin asynchronous front for `twocoin serve`, in RSGI, granian's own and quickest interface.

It reads every body itself, with a size cap and a deadline, so a stalled upload holds no thread.
Reports go straight to the writer; all else goes to the Flask application.
"""

import asyncio
import io
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import lru_cache, partial
from typing import Any

from flask import Flask
from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope
from werkzeug.test import run_wsgi_app

from client import limits
from collector import replies
from collector.app import UPLOAD_BYTES
from collector.hosting import Hosting
from collector.intake import Submission
from collector.logs import log_fault
from collector.replies import Reply, problem
from collector.writer import Writer

Headers = list[tuple[str, str]]
Piece = tuple[int, Headers, bytes, bool]
"""A reply's status and headers, the next part of its body, and whether more follows."""

BODY_SECONDS = 15.0

_CHUNK_BYTES = 65_536
_DRAIN_BYTES = 16_000_000
_PAGES = ("/s/", "/x/", "/assets/")
_REPORTS = re.compile(r"/api/v1/surveys/([^/]+)/reports")
_TOO_SLOW = problem(408, "The request took too long to arrive.")
_TOO_LARGE = problem(413, "The request is too large.")


class Front:
    def __init__(self, app: Flask) -> None:
        self._flask = app
        # Pages never queue behind a researcher's report. More threads would only fight for the GIL.
        self._page_threads, self._other_threads = ThreadPoolExecutor(1), ThreadPoolExecutor(6)
        self._hosting: Hosting = app.extensions["twocoin.hosting"]
        self._writer: Writer = app.extensions["twocoin.writer"]
        self._answered: deque[tuple[asyncio.Future[Reply], Reply]] = deque()
        self._waking = False
        self._writer.start()

    async def __call__(self, scope: Scope, exchange: Any) -> None:
        path = self._hosting.local(scope.path)
        report = _REPORTS.fullmatch(path) if scope.method == "POST" else None
        body = await _read(scope, exchange, limits.REPORT_BYTES if report else _allowance(scope))
        if isinstance(body, Reply):
            reply = replies.TOO_LARGE if report and body is _TOO_LARGE else body
        elif report:
            reply = await self._take(Submission(report[1], body, self._sender(scope)))
        else:
            threads = self._page_threads if path.startswith(_PAGES) else self._other_threads
            return await _relay(_pieces(self._flask, _environ(scope, body)), threads, exchange)
        exchange.write_bytes(reply.status, _headers(reply), reply.body)

    def _sender(self, scope: Scope) -> str:
        hops = _joined_headers(scope).get("x-forwarded-for", "") if self._hosting.proxies else ""
        return self._hosting.sender(_host(scope.client), hops)

    def _take(self, submission: Submission) -> asyncio.Future[Reply]:
        future = asyncio.get_running_loop().create_future()
        self._writer.submit(submission, partial(self._answer, future))
        return future

    def _answer(self, future: asyncio.Future[Reply], reply: Reply) -> None:
        """Runs on the writer's thread, and wakes the event loop once for a whole batch."""
        self._answered.append((future, reply))
        if not self._waking:
            self._waking = True
            future.get_loop().call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._waking = False
        while self._answered:
            future, reply = self._answered.popleft()
            if not future.done():
                future.set_result(reply)


def _allowance(scope: Scope) -> int:
    """Only a caller with some credential gets to send more than a report's worth."""
    credentials = "authorization" in scope.headers or "cookie" in scope.headers
    return UPLOAD_BYTES if credentials else limits.REPORT_BYTES


async def _read(scope: Scope, exchange: Any, limit: int) -> bytes | Reply:
    """A body somewhat over the limit is read and dropped, or its sender would miss the reply."""
    declared = int(scope.headers.get("content-length", 0))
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


def _environ(scope: Scope, body: bytes) -> dict[str, Any]:
    headers = _joined_headers(scope)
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
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
    }


def _pieces(app: Flask, environ: dict[str, Any]) -> Iterator[Piece]:
    """The application's reply, in as few pieces as keep memory flat. Most replies take one."""
    reply, status, headers = run_wsgi_app(app, environ)
    head, chunk = (int(status[:3]), list(headers)), bytearray()
    try:
        for part in reply:
            chunk += part
            if len(chunk) >= _CHUNK_BYTES:
                yield *head, bytes(chunk), True
                chunk.clear()
    finally:
        getattr(reply, "close", lambda: None)()
    yield *head, bytes(chunk), False


async def _relay(pieces: Iterator[Piece], threads: Executor, exchange: Any) -> None:
    """A thread only ever makes the next piece, so a slow reader holds none."""
    step: Callable[[], Piece] = partial(copy_context().run, pieces.__next__)
    loop = asyncio.get_running_loop()
    status, headers, chunk, more = await loop.run_in_executor(threads, step)
    if not more:
        exchange.write_bytes(status, headers, chunk)
        return
    stream = exchange.writer(status, headers)
    try:
        with suppress(RSGIProtocolClosed):
            await stream.write_bytes(chunk)
            while more:
                *_, chunk, more = await loop.run_in_executor(threads, step)
                await stream.write_bytes(chunk)
    except Exception as error:
        # A download that merely ended would pass for a whole one.
        stream.abort()
        log_fault(error)
