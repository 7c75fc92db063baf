"""Group commit: a thread stores whatever has queued up, so many responses share one fsync.

Where the database can count several surveys at once, each has a queue of its own.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from collector.intake import replies
from collector.intake.ingest import Intake, Submission
from collector.intake.logs import log_fault, logger
from collector.intake.replies import Reply
from collector.store import Unavailable

_BATCH = 1000
_QUEUE = 4000
_MAINTENANCE_EVERY = 15.0
_QUIET_SECONDS = 600.0
_TRIAL_EVERY = 0.1  # Anyone may ask for a health check.
_REFUSING = "Responses get 503 until it recovers."

_Waiting = tuple[Submission, Callable[[Reply], None]]


class Writer:
    """The threads start with the first response, so they are made after any fork."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._threads = intake.store.database.counts_at_once
        self._lock = threading.Lock()
        self._queues: dict[str, list[_Waiting]] = {}
        self._ready: SimpleQueue[str] = SimpleQueue()  # The queues that no thread has taken.
        self._queued = 0
        self._started = False
        self._next_trial = 0.0
        self._quiet_until: dict[str, float] = {}

    def start(self) -> None:
        with self._lock:
            if not self._started:
                for work in [self._run] * self._threads + [self._maintain]:
                    threading.Thread(target=work, name="twocoin-writer", daemon=True).start()
                self._started = True

    def submit(self, submission: Submission, answer: Callable[[Reply], None]) -> None:
        """Queue a response. `answer` is called, on any thread, after the commit or refusal."""
        if not self._started:
            self.start()
        if self._queued >= _QUEUE:
            return answer(replies.BUSY)
        name = submission.survey if self._threads > 1 else ""
        with self._lock:
            if name not in self._queues:
                self._queues[name] = []
                self._ready.put(name)
            self._queues[name].append((submission, answer))
            self._queued += 1

    def take(self, submission: Submission) -> Reply:
        """Queue a response and wait for its reply."""
        reply: Future[Reply] = Future()
        self.submit(submission, reply.set_result)
        return reply.result()

    def is_healthy(self) -> bool:
        """Whether a response could be stored now: the queue moves, and the database has room."""
        if self.take(Submission("", b"")) != replies.NO_SURVEY:
            return False
        if time.monotonic() >= self._next_trial:
            try:
                self._intake.store.database.check_space()
            except Unavailable as outage:
                self._log_outage(outage, _REFUSING)
                return False
            self._next_trial = time.monotonic() + _TRIAL_EVERY
        return True

    def _run(self) -> None:
        while True:
            self._intake.rate_limit.forget()
            with suppress(Empty):
                self._store(self._ready.get(timeout=_MAINTENANCE_EVERY))

    def _store(self, name: str) -> None:
        waiting = self._dequeue(name, _BATCH)
        try:
            decided = self._intake.take([submission for submission, _ in waiting])
        except Unavailable as outage:
            self._next_trial = 0
            self._log_outage(outage, _REFUSING)
            # Those who came meanwhile are told too, or they would wait as long again.
            waiting += self._dequeue(name, _QUEUE) + self._dequeue_untaken()
            decided = [replies.BUSY] * len(waiting)
        except Exception as error:
            log_fault(error)
            decided = [replies.fault(error)] * len(waiting)
        for (_, answer), reply in zip(waiting, decided, strict=True):
            answer(reply)
        self._release(name)

    def _dequeue(self, name: str, most: int) -> list[_Waiting]:
        with self._lock:
            queue = self._queues[name]
            taken, self._queues[name] = queue[:most], queue[most:]
            self._queued -= len(taken)
        return taken

    def _dequeue_untaken(self) -> list[_Waiting]:
        taken = []
        with suppress(Empty):
            for _ in range(self._ready.qsize()):
                name = self._ready.get_nowait()
                taken += self._dequeue(name, _QUEUE)
                self._release(name)
        return taken

    def _release(self, name: str) -> None:
        with self._lock:
            if self._queues[name]:
                self._ready.put(name)
            else:
                del self._queues[name]

    def _maintain(self) -> None:
        """On a thread of its own, as erasing one survey's order must not hold up the others."""
        while True:
            self._run_maintenance()
            time.sleep(_MAINTENANCE_EVERY)

    def _run_maintenance(self) -> None:
        surveys = self._intake.store.surveys
        try:
            for id in surveys.close_unpaid():
                logger.error(
                    "Survey %s is closed, because its budget cannot pay for a new year.", id
                )
            surveys.eraser.attempt()
        except Unavailable as outage:
            self._log_outage(outage, "Any erasing has to wait.")
        except Exception as error:
            log_fault(error)

    def _log_outage(self, outage: Unavailable, consequence: str) -> None:
        """Now and then, as a line for each refused response would record when it came."""
        if (now := time.monotonic()) >= self._quiet_until.get(consequence, 0):
            self._quiet_until[consequence] = now + _QUIET_SECONDS
            logger.error("%s %s", outage, consequence)
