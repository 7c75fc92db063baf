"""A thin ASGI front for `twocoin serve`.

It reads every body itself, with a size cap and a deadline, so a stalled upload holds no thread.
Reports go straight to the writer; all else goes to the Flask application.
"""

import asyncio
import re
from collections import deque
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from typing import Any

from a2wsgi import WSGIMiddleware
from flask import Flask

from client import limits
from collector import replies
from collector.app import UPLOAD_BYTES
from collector.hosting import Hosting
from collector.intake import Submission
from collector.replies import Reply, problem
from collector.writer import Writer

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

BODY_SECONDS = 15.0

_REPORTS = re.compile(r"/api/v1/surveys/([^/]+)/reports")
_TOO_SLOW = problem(408, "The request took too long to arrive.")
_TOO_LARGE = problem(413, "The request is too large.")


class Front:
    def __init__(self, app: Flask) -> None:
        self._flask: Any = WSGIMiddleware(app, workers=16)  # type: ignore[arg-type]
        self._hosting: Hosting = app.extensions["twocoin.hosting"]
        self._writer: Writer = app.extensions["twocoin.writer"]
        self._answered: deque[tuple[asyncio.Future[Reply], Reply]] = deque()
        self._waking = False
        self._writer.start()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = self._hosting.local(scope["path"])
        report = _REPORTS.fullmatch(path) if scope["method"] == "POST" else None
        body = await _read(receive, limits.REPORT_BYTES if report else _allowance(scope))
        if isinstance(body, Reply):
            reply = replies.TOO_LARGE if report and body is _TOO_LARGE else body
        elif report:
            reply = await self._take(Submission(report[1], body, self._sender(scope)))
        else:
            await self._pass_on(scope, body, send)
            return
        await send(_start(reply))
        await send({"type": "http.response.body", "body": reply.body})

    def _sender(self, scope: Message) -> str:
        peer: str = scope["client"][0]
        if not self._hosting.proxies:
            return peer
        hops = b",".join(value for name, value in scope["headers"] if name == b"x-forwarded-for")
        return self._hosting.sender(peer, hops.decode("latin-1"))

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

    async def _pass_on(self, scope: Message, body: bytes, send: Send) -> None:
        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        framing = (b"content-length", b"transfer-encoding")
        headers = [pair for pair in scope["headers"] if pair[0] not in framing]
        scope["headers"] = [*headers, (b"content-length", b"%d" % len(body))]
        scope["query_string"] = re.sub(rb"[^!-~]", _escaped, scope["query_string"])
        await self._flask(scope, replay, send)


def _escaped(byte: re.Match[bytes]) -> bytes:
    return b"%%%02X" % ord(byte[0])


def _allowance(scope: Message) -> int:
    """Only a caller with some credential gets to send more than a report's worth."""
    credentials = any(name in (b"authorization", b"cookie") for name, _ in scope["headers"])
    return UPLOAD_BYTES if credentials else limits.REPORT_BYTES


async def _read(receive: Receive, limit: int) -> bytes | Reply:
    chunks, size = [], 0
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                if size > limit:
                    return _TOO_LARGE
                if not message.get("more_body"):
                    return b"".join(chunks)
    except TimeoutError:
        pass
    return _TOO_SLOW


@lru_cache(maxsize=256)
def _start(reply: Reply) -> Message:
    headers = replies.ALWAYS | replies.ANY_ORIGIN | reply.headers
    if reply.status in (408, 413):
        headers["Connection"] = "close"
    pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    return {"type": "http.response.start", "status": reply.status, "headers": pairs}
