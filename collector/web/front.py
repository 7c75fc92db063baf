"""A thin asynchronous front for `twocoin serve`, in RSGI, granian's own and quickest interface.

It reads every body itself, with a size cap and a deadline, so a stalled upload holds no thread.
Reports go straight to the writer; all else goes to the Flask application, which serves
researchers from a process of its own, so that respondents never wait for them.
"""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from typing import Any

from flask import Flask
from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope
from werkzeug.exceptions import HTTPException

from client import limits
from collector.intake import replies
from collector.intake.deciding import Submission
from collector.intake.hosting import Hosting
from collector.intake.replies import Reply, problem
from collector.intake.writer import Writer
from collector.web.app import UPLOAD_BYTES
from collector.web.relay import Broken, Headers, Process, Request, Threads

BODY_SECONDS = 15.0

_DRAIN_BYTES = 16_000_000
_PAGES = ("/s/", "/x/", "/assets/")
_RESPONDENTS = ("pages.", "public.")
_REPORTS = re.compile(r"/api/v1/surveys/([^/]+)/reports")
_TOO_SLOW = problem(408, "The request took too long to arrive.")
_TOO_LARGE = problem(413, "The request is too large.")


class Front:
    """`make_app` makes the same application as `app`, in the researchers' process."""

    def __init__(self, app: Flask, make_app: Callable[[], Flask]) -> None:
        self._routes, self._tickets = app.url_map.bind(""), count()
        # Pages never queue behind a health check. More threads would only fight for the GIL.
        self._pages, self._public = Threads(app, 1), Threads(app, 6)
        self._researchers = Process(make_app)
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
            runner, request = self._runner(path, scope.method), Request(_environ(scope, body), body)
            return await _relay(runner, next(self._tickets), request, exchange)
        exchange.write_bytes(reply.status, _headers(reply), reply.body)

    def _runner(self, path: str, method: str) -> Threads | Process:
        if path.startswith(_PAGES):
            return self._pages
        try:
            endpoint, _ = self._routes.match(path, method)
        except HTTPException:
            return self._public
        return self._public if endpoint.startswith(_RESPONDENTS) else self._researchers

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
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
    }


async def _relay(runner: Threads | Process, ticket: int, request: Request, exchange: Any) -> None:
    try:
        piece = await asyncio.wrap_future(runner.start(ticket, request))
    except Broken:
        exchange.write_bytes(replies.BUSY.status, _headers(replies.BUSY), replies.BUSY.body)
        return
    if not piece.more:
        exchange.write_bytes(piece.status, piece.headers, piece.chunk)
        return
    try:
        stream = exchange.writer(piece.status, piece.headers)
        await stream.write_bytes(piece.chunk)
        while piece.more:
            piece = await asyncio.wrap_future(runner.advance(ticket))
            await stream.write_bytes(piece.chunk)
    except RSGIProtocolClosed:
        pass
    except Broken:
        # A download that merely ended would pass for a whole one.
        stream.abort()
    finally:
        runner.drop(ticket)
