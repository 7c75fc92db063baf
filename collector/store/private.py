"""Files that only their owner can read, and that root leaves usable by the collector's account."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# The file's owner, the system and the administrators, named so that any language's Windows knows.
_WINDOWS_READERS = ("*S-1-3-4:F", "*S-1-5-18:F", "*S-1-5-32-544:F")


def create(path: Path, owner: Path) -> None:
    """Make an empty file if there is none. Root gives it to whoever owns the path `owner`."""
    try:
        descriptor = os.open(path, os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return
    try:
        if sys.platform != "win32" and os.geteuid() == 0:
            with suppress(PermissionError):  # Some file systems have no owners.
                os.fchown(descriptor, owner.stat().st_uid, owner.stat().st_gid)
    finally:
        os.close(descriptor)


def restrict(path: Path) -> None:
    """Windows ignores a file's mode, and lets in whoever may read its folder."""
    if sys.platform == "win32":
        command = ["icacls", str(path), "/inheritance:r", "/grant:r", *_WINDOWS_READERS]
        subprocess.run(command, check=False, capture_output=True)  # FAT has no such rights.
    else:
        path.chmod(0o600)
