"""Writers to a SQLite file queue on a file lock: SQLite's own sleep-and-retry can starve one."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from collector.store import private
from collector.store.database import PATIENCE

if sys.platform != "win32":
    import fcntl

_BUSY = "another program is writing to it"


class Turns:
    def __init__(self, database: Path) -> None:
        self._database, self._path = database, database.with_name(f"{database.name}-lock")
        self._waiter = threading.Lock()

    @contextmanager
    def take(self, patience: float = PATIENCE) -> Iterator[None]:
        """Raises TimeoutError rather than wait for a writer that is stuck or suspended."""
        if sys.platform == "win32":
            yield
            return
        descriptor = self._open()
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._wait(descriptor, time.monotonic() + patience)
            yield
        finally:
            os.close(descriptor)

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDONLY)
        except (FileNotFoundError, PermissionError) as error:
            if isinstance(error, PermissionError):  # Root left it. It holds nothing.
                self._path.unlink(missing_ok=True)
        private.create(self._path, owner=self._database)
        return os.open(self._path, os.O_RDONLY)

    def _wait(self, descriptor: int, deadline: float) -> None:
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
            raise TimeoutError(_BUSY)
        threading.Thread(target=wait, args=(duplicate,), daemon=True).start()
        if not locked.wait(deadline - time.monotonic()):
            raise TimeoutError(_BUSY)
