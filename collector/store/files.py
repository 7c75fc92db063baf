"""Files that only their owner can read."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from client.errors import Refusal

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
        # By its full path, or Windows would look in the current folder first.
        icacls = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "icacls.exe")
        command = [icacls, str(path), "/inheritance:r", "/grant:r", *_WINDOWS_READERS]
        subprocess.run(command, check=False, capture_output=True)  # FAT has no such rights.
    else:
        path.chmod(0o600)


@contextmanager
def new_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """An empty file that only its owner can read. It becomes `path` if the block ends well."""
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(prefix=f"{path.name}.partial-", dir=path.parent) as folder:
        partial = Path(folder, "partial")
        partial.touch(0o600)
        restrict(partial)
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists() and not replace:
            raise Refusal(f"{path} was made by something else meanwhile, and was left as it is.")
        partial.replace(path)
