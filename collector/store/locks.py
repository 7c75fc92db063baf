"""Writers to a SQLite file queue on a file lock: SQLite's own sleep-and-retry can starve one."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from collector.store import files
from collector.store.database import LOCK_TIMEOUT

if sys.platform != "win32":
    import fcntl

_TOUCH_SECONDS = 0.25


class WriteLock:
    def __init__(self, database: Path) -> None:
        self._database, self._path = database, database.with_name(f"{database.name}-lock")
        self._waiter = threading.Lock()

    @contextmanager
    def acquire(self, timeout: float = LOCK_TIMEOUT) -> Iterator[None]:
        """Raises TimeoutError rather than wait for a writer that is stuck or suspended."""
        if sys.platform == "win32":
            yield
            return
        descriptor = self._open()
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                touched = os.fstat(descriptor).st_mtime_ns
                while not self._wait(descriptor, time.monotonic() + timeout):
                    before, touched = touched, os.fstat(descriptor).st_mtime_ns
                    if touched == before:
                        raise TimeoutError("another program is writing to it") from None
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def acquire_for_long(self) -> Iterator[None]:
        """Others wait for this holder however long it takes, unless its process is suspended.

        It shows that it is running by touching the lock file.
        """

        def touch() -> None:
            with suppress(OSError):
                while not done.wait(_TOUCH_SECONDS):
                    os.utime(self._path)

        done = threading.Event()
        with self.acquire():
            threading.Thread(target=touch, daemon=True).start()
            try:
                yield
            finally:
                done.set()

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDONLY)
        except (FileNotFoundError, PermissionError) as error:
            if isinstance(error, PermissionError):  # Root left it. It holds nothing.
                self._path.unlink(missing_ok=True)
        files.create(self._path, owner=self._database)
        return os.open(self._path, os.O_RDONLY)

    def _wait(self, descriptor: int, deadline: float) -> bool:
        """flock has no time limit, so one thread at a time waits in it, on a shared descriptor.

        The lock lasts until both descriptors are closed, so one that comes too late is let go.
        """

        def wait(duplicate: int) -> None:
            try:
                fcntl.flock(duplicate, fcntl.LOCK_EX)
                locked.set()
            finally:
                os.close(duplicate)
                self._waiter.release()

        locked, duplicate = threading.Event(), os.dup(descriptor)
        if not self._waiter.acquire(timeout=max(0, deadline - time.monotonic())):
            os.close(duplicate)
            return False
        threading.Thread(target=wait, args=(duplicate,), daemon=True).start()
        return locked.wait(deadline - time.monotonic())
