"""Telling whether a write-ahead log belongs to the SQLite file beside it.

SQLite replays any log that has the right name, so a backup that is copied into place after a crash
would be corrupted by its predecessor's pages. We keep a random *stamp* in the file's header, as its
schema cookie, and begin every log with the page that holds it. The layouts are those of
https://www.sqlite.org/fileformat2.html.
"""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

LEAST_STAMP = 2**20

_MAGIC = b"SQLite format 3\0"
_HEADER, _LOG_HEADER, _FRAME_HEADER = 100, 32, 24
_DRIFT = 1000
"""SQLite adds one to the cookie at each VACUUM and each change to a table."""


def new_stamp() -> int:
    return LEAST_STAMP + secrets.randbits(30)


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def log_size(path: Path) -> int | None:
    try:
        return os.stat(f"{path}-wal").st_size
    except FileNotFoundError:
        return None


def is_stale(path: Path) -> bool:
    """Whether there is a log that was written for some other file than the one now at `path`."""
    if not log_size(path):
        return False
    logged = list(_logged_stamps(log_of(path)))
    if not (path.is_file() and fits(path, logged[0][0] if logged else None)):
        return True
    # Format 1 has no stamps, but its backup's cookie is one ahead, and no file is ahead of its log.
    current = [stamp for stamp, is_current in logged if is_current]
    return bool(current) and stamp_of(path) > max(current)


def fits(path: Path, stamp: int | None) -> bool:
    """Whether the file itself is in the mode that has a log, as no backup is, with this stamp."""
    header = _header(path)
    return header[18:20] == b"\2\2" and (stamp is None or abs(stamp - _stamp(header)) <= _DRIFT)


def stamp_of(path: Path) -> int:
    return _stamp(_header(path))


def _stamp(header: bytes) -> int:
    return int.from_bytes(header[40:44])


def _logged_stamps(path: Path) -> Iterator[tuple[int, bool]]:
    """Each stamp in the log, and whether it was written since the log last wrapped round."""
    with suppress(FileNotFoundError), path.open("rb") as log:
        head = log.read(_LOG_HEADER)
        page_size, salt = min(int.from_bytes(head[8:12]), 65536), head[16:24]
        while frame := log.read(_FRAME_HEADER + page_size):
            page = frame[_FRAME_HEADER:]
            if int.from_bytes(frame[:4]) == 1 and page.startswith(_MAGIC) and len(page) > _HEADER:
                yield _stamp(page), frame[8:16] == salt


def _header(path: Path) -> bytes:
    if sys.platform == "win32":
        with path.open("rb") as file:
            return file.read(_HEADER)
    status = path.stat()
    return os.pread(_descriptor(path, status.st_dev, status.st_ino), _HEADER, 0)


@cache
def _descriptor(path: Path, device: int, inode: int) -> int:
    """Never closed: that would drop every lock that SQLite holds on the file in this process."""
    return os.open(path, os.O_RDONLY)
