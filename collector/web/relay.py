"""Running requests through the Flask application, in pieces: on threads, or in another process.

A researcher's report can compute for seconds. On a thread it would hold the GIL, which storing
reports gives up at every SQL statement and then waits to get back. So it gets a process.
"""

import io
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple
from wsgiref.types import WSGIApplication

from client.errors import Refusal
from collector.intake.logs import log_fault
from collector.store.preloading import preload_sqlite_utils

Headers = list[tuple[str, str]]

_CHUNK_BYTES = 65_536
_RESEARCHER_THREADS = 6


class WsgiCall(NamedTuple):
    environ: dict[str, Any]
    body: bytes


class Piece(NamedTuple):
    """A reply's status and headers, the next part of its body, and whether more follows."""

    status: int
    headers: Headers
    chunk: bytes
    more: bool


class Broken(Exception):
    """The reply cannot be finished."""


class Threads:
    """A thread only ever makes a reply's next piece, so a slow reader holds none.

    A ticket names one reply: `start` it, `advance` while there is more, and `drop` it if its
    reader leaves first.
    """

    def __init__(self, app: WSGIApplication, threads: int) -> None:
        self._app, self._pool = app, ThreadPoolExecutor(threads)
        self._replies: dict[int, tuple[Context, Generator[Piece, None, None]]] = {}

    def start(self, ticket: int, request: WsgiCall) -> Future[Piece]:
        self._replies[ticket] = Context(), _pieces(self._app, request)
        return self.advance(ticket)

    def advance(self, ticket: int) -> Future[Piece]:
        return self._pool.submit(self._next, ticket)

    def drop(self, ticket: int) -> None:
        if reply := self._replies.pop(ticket, None):
            self._pool.submit(reply[0].run, reply[1].close)

    def _next(self, ticket: int) -> Piece:
        context, pieces = self._replies[ticket]
        try:
            piece = context.run(next, pieces)
        except Exception as error:
            log_fault(error)
            self._replies.pop(ticket, None)
            raise Broken from None
        if not piece.more:
            self._replies.pop(ticket, None)
        return piece


class Process:
    """`Threads` in a child process. It starts with the first request, and again if it has died."""

    def __init__(self, make_app: Callable[[], WSGIApplication]) -> None:
        self._make_app = make_app
        self._child: _Child | None = None
        self._sender = ThreadPoolExecutor(1)

    def start(self, ticket: int, request: WsgiCall) -> Future[Piece]:
        return self._ask("start", ticket, request)

    def advance(self, ticket: int) -> Future[Piece]:
        return self._ask("advance", ticket)

    def drop(self, ticket: int) -> None:
        self._sender.submit(self._send, None, "drop", ticket)

    def _ask(self, verb: str, ticket: int, *request: WsgiCall) -> Future[Piece]:
        piece = Future[Piece]()
        piece.set_running_or_notify_cancel()
        self._sender.submit(self._send, piece, verb, ticket, *request)
        return piece

    def _send(
        self, piece: Future[Piece] | None, verb: str, ticket: int, *request: WsgiCall
    ) -> None:
        """Runs on a thread, as starting a process and filling a pipe both block."""
        if verb == "start" and (self._child is None or self._child.ended):
            try:
                self._child = _Child(self._make_app)
            except OSError as error:
                log_fault(error)
        if self._child and self._child.expect(ticket, piece):
            with suppress(OSError):
                self._child.pipe.send((verb, ticket, *request))
        elif piece:
            piece.set_exception(Broken())


class _Child:
    def __init__(self, make_app: Callable[[], WSGIApplication]) -> None:
        self.ended = False
        self._waiting: dict[int, Future[Piece]] = {}
        self._lock = threading.Lock()
        spawn = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawn.Pipe()
        with theirs:
            spawn.Process(target=_work, args=(make_app, theirs), daemon=True).start()
        threading.Thread(target=self._listen, daemon=True).start()

    def expect(self, ticket: int, piece: Future[Piece] | None) -> bool:
        """Whether `piece` will get its result, or its error, from here."""
        with self._lock:
            if piece and not self.ended:
                self._waiting[ticket] = piece
            return not self.ended

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                ticket, piece = self.pipe.recv()
                waiting = self._waiting.pop(ticket)
                if piece is None:
                    waiting.set_exception(Broken())
                else:
                    waiting.set_result(piece)
        with self._lock:
            self.ended = True
        for waiting in self._waiting.values():
            waiting.set_exception(Broken())


def _work(make_app: Callable[[], WSGIApplication], pipe: Connection) -> None:
    """The child's life. Ctrl+C reaches it too, but it ends only with its worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    preload_sqlite_utils()
    sending = threading.Lock()

    def answer(ticket: int, made: Future[Piece]) -> None:
        with sending, suppress(OSError):
            pipe.send((ticket, None if made.exception() else made.result()))

    # If the database is refused, the request gets a 503 and the next one tries again.
    with suppress(EOFError, OSError, Refusal):
        threads = Threads(make_app(), _RESEARCHER_THREADS)
        while True:
            verb, ticket, *request = pipe.recv()
            if made := getattr(threads, verb)(ticket, *request):
                made.add_done_callback(partial(answer, ticket))


def whole_reply(app: WSGIApplication, request: WsgiCall) -> Piece:
    try:
        pieces = list(_pieces(app, request))
    except Exception as error:
        log_fault(error)
        raise Broken from None
    return pieces[-1]._replace(chunk=b"".join(piece.chunk for piece in pieces))


def _pieces(app: WSGIApplication, request: WsgiCall) -> Generator[Piece, None, None]:
    """The application's reply, in as few pieces as keep memory flat. Most replies take one."""
    code, head, chunk = 500, Headers(), bytearray()

    def start_response(status: str, headers: Headers, _: object = None) -> Callable[[bytes], None]:
        nonlocal code, head
        code, head = int(status[:3]), headers
        return chunk.extend

    streams = {"wsgi.input": io.BytesIO(request.body), "wsgi.errors": sys.stderr}
    reply = app(request.environ | streams, start_response)
    try:
        for part in reply:
            chunk.extend(part)
            if len(chunk) >= _CHUNK_BYTES:
                yield Piece(code, head, bytes(chunk), True)
                chunk.clear()
    finally:
        if hasattr(reply, "close"):
            reply.close()
    yield Piece(code, head, bytes(chunk), False)
