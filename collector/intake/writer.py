"""Group commit: one thread stores whatever has queued up, so many reports share one fsync."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from collector.intake import replies
from collector.intake.deciding import Intake, Submission
from collector.intake.logs import log_fault, logger
from collector.intake.replies import Reply
from collector.store import Unavailable

_BATCH = 1000
_QUEUE = 4000
_CHORES_EVERY = 15.0
_QUIET_SECONDS = 600.0

_Waiting = tuple[Submission, Callable[[Reply], None]]


class Writer:
    """The threads start with the first report, so they are made after any fork."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._queue: queue.SimpleQueue[_Waiting] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._started = False
        self._quiet_until = 0.0

    def start(self) -> None:
        with self._starting:
            if not self._started:
                threading.Thread(target=self._run, name="twocoin-writer", daemon=True).start()
                threading.Thread(
                    target=self._keep_house, name="twocoin-chores", daemon=True
                ).start()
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

    def is_healthy(self) -> bool:
        """Whether a report could be stored now. It queues one that names no survey."""
        return self.take(Submission("", b"")) == replies.NO_SURVEY

    def _run(self) -> None:
        chores_due = 0.0
        while True:
            if time.monotonic() >= chores_due:
                self._guarded(self._intake.rate_limit.forget)
                chores_due = time.monotonic() + _CHORES_EVERY
            try:
                waiting = [self._queue.get(timeout=_CHORES_EVERY)]
            except queue.Empty:
                continue
            self._store(waiting + self._queued(_BATCH - 1))
            del waiting

    def _queued(self, most: int) -> list[_Waiting]:
        return [self._queue.get() for _ in range(min(self._queue.qsize(), most))]

    def _store(self, waiting: list[_Waiting]) -> None:
        decided: list[Reply] = []
        batch = [submission for submission, _ in waiting]
        if failure := self._guarded(lambda: decided.extend(self._intake.take(batch))):
            if failure is replies.BUSY:  # Or those who came meanwhile would wait as long again.
                waiting += self._queued(_QUEUE)
            decided = [failure] * len(waiting)
        for (_, answer), reply in zip(waiting, decided, strict=True):
            answer(reply)

    def _keep_house(self) -> None:
        """On a thread of its own, as erasing one survey's order must not hold up the others."""
        while True:
            self._guarded(self._chores)
            time.sleep(_CHORES_EVERY)

    def _chores(self) -> None:
        for id in self._intake.store.surveys.close_unpaid():
            logger.error("Survey %s is closed, because its budget cannot pay for a new year.", id)
        self._intake.store.surveys.eraser.attempt()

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
