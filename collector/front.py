"""A thin ASGI front for `twocoin serve`.

It reads every body itself, with a size cap and a deadline, so a stalled upload holds no thread.
Reports go straight to the writer; all else goes to the Flask application.
"""

import asyncio
import io
import re
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import copy_context
from functools import lru_cache, partial
from typing import Any

from a2wsgi.wsgi import build_environ
from flask import Flask
from werkzeug.test import run_wsgi_app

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

_CHUNK_BYTES = 65_536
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

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = self._hosting.local(scope["path"])
        report = _REPORTS.fullmatch(path) if scope["method"] == "POST" else None
        body = await _read(receive, limits.REPORT_BYTES if report else _allowance(scope))
        if isinstance(body, Reply):
            reply = replies.TOO_LARGE if report and body is _TOO_LARGE else body
        elif report:
            reply = await self._take(Submission(report[1], body, self._sender(scope)))
        else:
            threads = self._page_threads if path.startswith(_PAGES) else self._other_threads
            await self._pass_on(scope, body, send, threads)
            return
        await send(_start(reply))
        await send(_body(reply.body))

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

    async def _pass_on(self, scope: Any, body: bytes, send: Send, threads: Executor) -> None:
        """A thread only ever makes the next piece of a reply, so a slow reader holds none."""
        scope["query_string"] = re.sub(rb"[^!-~]", _escaped, scope["query_string"])
        environ: Any = build_environ(scope, io.BytesIO(body))  # type: ignore[arg-type]
        environ["CONTENT_LENGTH"] = str(len(body))
        environ.pop("HTTP_TRANSFER_ENCODING", None)
        messages, context = _messages(self._flask, environ), copy_context()
        step: Callable[[], list[Message]] = partial(context.run, messages.__next__)
        finished = False
        while not finished:
            for message in await asyncio.get_running_loop().run_in_executor(threads, step):
                await send(message)
            finished = not message["more_body"]


def _messages(app: Flask, environ: Any) -> Iterator[list[Message]]:
    """The application's reply, in as few steps as keep memory flat. Most replies take one."""
    reply, status, headers = run_wsgi_app(app, environ)
    head, chunk = [_head(int(status[:3]), headers)], bytearray()
    try:
        for piece in reply:
            chunk += piece
            if len(chunk) >= _CHUNK_BYTES:
                yield [*head, _body(chunk, more=True)]
                head, chunk = [], bytearray()
    finally:
        getattr(reply, "close", lambda: None)()
    yield [*head, _body(chunk)]


def _body(data: bytes | bytearray, *, more: bool = False) -> Message:
    return {"type": "http.response.body", "body": bytes(data), "more_body": more}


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
    return _head(reply.status, headers.items())


def _head(status: int, headers: Iterable[tuple[str, str]]) -> Message:
    pairs = [(name.lower().encode(), value.encode("latin-1")) for name, value in headers]
    return {"type": "http.response.start", "status": status, "headers": pairs}
