"""Group commit: one thread stores whatever has queued up, so many reports share one fsync."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from collector import replies
from collector.intake import Intake, Submission
from collector.logs import log_fault, logger
from collector.replies import Reply
from collector.store import Unavailable

_BATCH = 1000
_QUEUE = 4000
_CHORES_EVERY = 15.0
_QUIET_SECONDS = 600.0


class Writer:
    """The thread starts with the first report, so it is made after any fork."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._queue: queue.SimpleQueue[tuple[Submission, Callable[[Reply], None]]]
        self._queue = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._started = False
        self._quiet_until = 0.0

    def start(self) -> None:
        with self._starting:
            if not self._started:
                threading.Thread(target=self._run, name="twocoin-writer", daemon=True).start()
                self._started = True

    def submit(self, submission: Submission, answer: Callable[[Reply], None]) -> None:
        """Queue a report. `answer` is called, on any thread, once its fate is on disk."""
        if not self._started:
            self.start()
        if self._queue.qsize() < _QUEUE:
            self._queue.put((submission, answer))
        else:
            answer(replies.BUSY)

    def take(self, submission: Submission) -> Reply:
        """Queue a report and wait for its reply."""
        reply: Future[Reply] = Future()
        self.submit(submission, reply.set_result)
        return reply.result()

    def _run(self) -> None:
        chores_due = 0.0
        while True:
            if time.monotonic() >= chores_due:
                self._guarded(self._chores)
                chores_due = time.monotonic() + _CHORES_EVERY
            try:
                waiting = [self._queue.get(timeout=_CHORES_EVERY)]
            except queue.Empty:
                continue
            waiting += [self._queue.get() for _ in range(min(self._queue.qsize(), _BATCH - 1))]
            self._store(waiting)
            del waiting

    def _store(self, waiting: list[tuple[Submission, Callable[[Reply], None]]]) -> None:
        decided: list[Reply] = []
        batch = [submission for submission, _ in waiting]
        if failure := self._guarded(lambda: decided.extend(self._intake.take(batch))):
            decided = [failure] * len(waiting)
        for (_, answer), reply in zip(waiting, decided, strict=True):
            answer(reply)

    def _chores(self) -> None:
        self._intake.rate_limit.forget()
        for id in self._intake.store.surveys.close_unpaid():
            logger.error("Survey %s is closed, because its budget cannot pay for a new year.", id)
        self._intake.store.surveys.rebuild_closed()

    def _guarded(self, work: Callable[[], None]) -> Reply | None:
        """The reply for those waiting if the work fails. An outage is logged now and then."""
        try:
            work()
        except Unavailable as outage:
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _QUIET_SECONDS
                logger.error("%s Reports get 503 until it recovers.", outage)
            return replies.BUSY
        except Exception as error:
            log_fault(error)
            return replies.FAULT
        return None
