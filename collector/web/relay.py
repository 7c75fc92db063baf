"""Running requests through the Flask application, in pieces: on threads, or in another process.

A researcher's report can compute for seconds. On a thread it would hold the GIL, which storing
responses gives up at every SQL statement and then waits to get back. So it gets a process.
"""

import io
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, cast
from wsgiref.types import WSGIApplication

from client.errors import Refusal
from collector.intake import replies
from collector.intake.logs import log_fault, logger
from collector.intake.replies import Reply, problem
from collector.store.preloading import preload_sqlite_utils
from collector.web.signals import ignore_terminal

Headers = list[tuple[str, str]]

_CHUNK_BYTES = 65_536
_RESEARCHER_THREADS = 12  # Twice what the front lets compute, so downloads never wait.
_NO_DATABASE = 75  # The child's exit status.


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
    """The reply cannot be finished. `reply` says why."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self.reply = reply


class Threads:
    """A thread only ever makes a reply's next piece, so a slow reader holds none.

    A ticket names one reply: `start` it, `advance` while there is more, and `drop` it at the end.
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
            raise Broken(replies.fault(error)) from None
        if not piece.more:
            self._replies.pop(ticket, None)
        return piece


class Process:
    """`Threads` in a child process. It starts with the first request, and again if it has died.

    A thread cannot be stopped. So if a reply is dropped while it is being computed, later requests
    go to a new child, and the old one is killed once it has nothing else to finish.
    """

    def __init__(self, make_app: Callable[[], WSGIApplication]) -> None:
        self._make_app = make_app
        self._current: _Child | None = None
        self._owners: dict[int, _Child] = {}
        self._sender = ThreadPoolExecutor(1)  # Starting a process and filling a pipe both block.

    def start(self, ticket: int, request: WsgiCall) -> Future[Piece]:
        return self._ask("start", ticket, request)

    def advance(self, ticket: int) -> Future[Piece]:
        return self._ask("advance", ticket)

    def drop(self, ticket: int) -> None:
        self._sender.submit(self._drop, ticket)

    def _ask(self, verb: str, ticket: int, *request: WsgiCall) -> Future[Piece]:
        piece = Future[Piece]()
        piece.set_running_or_notify_cancel()
        self._sender.submit(self._send, piece, verb, ticket, *request)
        return piece

    def _send(self, piece: Future[Piece], verb: str, ticket: int, *request: WsgiCall) -> None:
        if verb == "start" and (self._current is None or self._current.ended):
            try:
                self._current = _Child(self._make_app)
            except OSError as error:
                detail = f"The collector cannot start a process for researchers: {error}."
                return piece.set_exception(Broken(problem(503, detail)))
        child = self._owners.setdefault(ticket, cast(_Child, self._current))
        child.expect(ticket, piece)
        child.send(verb, ticket, *request)

    def _drop(self, ticket: int) -> None:
        if (child := self._owners.pop(ticket, None)) is None:
            return
        if ticket not in child.waiting:
            child.send("drop", ticket)
        elif child is self._current:
            self._current = None
        if child is not self._current and child not in self._owners.values():
            child.kill()


class _Child:
    def __init__(self, make_app: Callable[[], WSGIApplication]) -> None:
        self.ended: Reply | None = None
        self.waiting: dict[int, Future[Piece]] = {}
        self._lock, self._wanted = threading.Lock(), True
        spawn = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawn.Pipe()
        self._process = spawn.Process(target=_work, args=(make_app, theirs), daemon=True)
        with theirs:
            self._process.start()
        threading.Thread(target=self._listen, daemon=True).start()

    def expect(self, ticket: int, piece: Future[Piece]) -> None:
        with self._lock:
            if self.ended:
                piece.set_exception(Broken(self.ended))
            else:
                self.waiting[ticket] = piece

    def send(self, *message: object) -> None:
        with suppress(OSError):
            self._pipe.send(message)

    def kill(self) -> None:
        self._wanted = False
        self._process.kill()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                ticket, made = self._pipe.recv()
                waiting = self.waiting.pop(ticket)
                (waiting.set_result if isinstance(made, Piece) else waiting.set_exception)(made)
        self._process.join()
        with self._lock:
            self.ended = _cause_of_exit(self._process.exitcode)
        if self.waiting and self._wanted and self.ended != replies.BUSY:
            logger.error("%s", self.ended.detail)
        for waiting in self.waiting.values():
            waiting.set_exception(Broken(self.ended))


def _cause_of_exit(status: int | None) -> Reply:
    if status == _NO_DATABASE:
        return replies.BUSY
    how = "was killed, which usually means that the machine ran out of memory"
    if status != -9:
        how = f"crashed with status {status}"
    detail = f"The process that serves researchers {how}. Responses are not affected. Try again."
    return problem(503, detail, retry_after=2)


def _work(make_app: Callable[[], WSGIApplication], pipe: Connection) -> None:
    """The child's main function. Ctrl+C reaches it too, but it ends only with its worker."""
    ignore_terminal()
    preload_sqlite_utils()
    sending = threading.Lock()

    def answer(ticket: int, made: Future[Piece]) -> None:
        with sending, suppress(OSError):
            pipe.send((ticket, made.exception() or made.result()))

    try:
        threads = Threads(make_app(), _RESEARCHER_THREADS)
    except Refusal:
        sys.exit(_NO_DATABASE)
    with suppress(EOFError, OSError):
        while True:
            verb, ticket, *request = pipe.recv()
            if made := getattr(threads, verb)(ticket, *request):
                made.add_done_callback(partial(answer, ticket))
    os._exit(0)  # Without waiting for analyses that nobody is left to read.


def whole_reply(app: WSGIApplication, request: WsgiCall) -> Piece:
    try:
        pieces = list(_pieces(app, request))
    except Exception as error:
        log_fault(error)
        raise Broken(replies.fault(error)) from None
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
