"""Publishing from records: the one way to make a release, and it goes through the ledger."""

import hashlib
import os
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import msgspec

from client.errors import Refusal
from collector.store import Conflict, NotFound, Store
from collector.store.ledger import today

if TYPE_CHECKING:
    from estimator.publishing.plan import Plan
    from estimator.publishing.records import ReadOptions, RecordSource

_CHECKSUMS = "release.sha256"


class Release(msgspec.Struct, frozen=True, omit_defaults=True):
    """A published release, as `publish` and `stored_release` return it.

    Attributes
    ----------
    files : dict
        The text of each public file, by its name.
    cautions : list of str
        Public warnings about the figures.
    remarks : tuple of str
        Remarks on the true records. They are never stored, so only a new release has any.
    new : bool
        Whether this call made the release and charged for it.
    """

    name: str
    day: date
    fingerprint: str
    files: dict[str, str]
    cautions: list[str]
    remarks: tuple[str, ...] = ()
    new: bool = False

    def write(self, folder: str | Path) -> list[Path]:
        """Write the files. They may replace an earlier release's, and nothing else."""
        contents = {Path(folder, name): text.encode() for name, text in self.files.items()}
        try:
            _replace_release(Path(folder), contents)
        except OSError as error:
            raise Refusal(
                f"Cannot write {error.filename or folder}: {error.strerror}. Release {self.name!r} "
                "is stored, so asking for it again, in another folder, costs nothing."
            ) from None
        return list(contents)


def publish(
    store: Store,
    plan: "Plan",
    records: "RecordSource | None" = None,
    **reading: "Unpack[ReadOptions]",
) -> Release:
    """Make the plan's release from a file or DataFrame, or return the one stored under its name.

    The noisy files leave this function only after the transaction that charges for them has stored
    them. A crash before it has released nothing, and one after it has lost nothing.

    Parameters
    ----------
    store : Store
        The open database that holds the budget.
    plan : Plan
        What `load_plan` returns.
    records : path or pandas.DataFrame, optional
        The file or the table that holds the true records. A release that is already stored needs
        none.
    **reading
        How to read a file, as in `read_table`: `encoding`, `decimal`, `sheet` and `codes`.

    Returns
    -------
    Release
        Its `write(folder)` saves the files.
    """
    budget, name = plan.entry.budget, plan.entry.name
    # Read before looking for the release, so that a twin process's charge for it is not a refusal.
    balance = store.ledger.get(budget)
    if (stored := store.ledger.release(budget, name)) is not None:
        return _of_this_plan(stored, plan)
    balance.check(f"release {name}", plan.epsilon, plan.delta)
    if records is None:
        raise Refusal(f"There is no release {name!r} yet. Give the records to make it from.")

    from estimator.publishing._release import draw

    files, cautions, remarks = draw(plan, records, reading)
    drawn = Release(name, today(), plan.fingerprint, files, cautions)
    content = msgspec.json.encode(drawn).decode()
    stored = store.ledger.pay_for(budget, name, content, plan.epsilon, plan.delta)
    release = _of_this_plan(stored, plan)
    if stored != content:
        return release
    return msgspec.structs.replace(release, remarks=tuple(remarks), new=True)


def stored_release(store: Store, budget: str, name: str) -> Release:
    """Fetch a release that has been paid for. It costs nothing.

    Parameters
    ----------
    store : Store
        The open database that holds the budget.
    budget, name : str
        The budget that paid for the release, and the name of the release.

    Returns
    -------
    Release
        The same files as when it was made.
    """
    store.ledger.get(budget)
    if (stored := store.ledger.release(budget, name)) is None:
        raise NotFound(f"The budget {budget!r} has no release {name[:70]!r}.")
    return msgspec.json.decode(stored, type=Release)


def _of_this_plan(stored: str, plan: "Plan") -> Release:
    release = msgspec.json.decode(stored, type=Release)
    if release.fingerprint != plan.fingerprint:
        raise Conflict(
            f"Release {release.name!r} was already made from a different plan, and nothing was "
            "charged now. A new release needs a new name. `twocoin budget fetch` writes out the "
            "stored one, with its plan."
        )
    return release


def _replace_release(folder: Path, contents: dict[Path, bytes]) -> None:
    """The list of checksums tells an earlier release's untouched files from the user's own."""
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / _CHECKSUMS
    listed = listing.read_bytes().splitlines(keepends=True) if listing.exists() else []
    earlier = [
        path
        for path in folder.iterdir()
        if any(line[66:].strip() == bytes(path.relative_to(folder)) for line in listed)
        and _checksum(path, path.read_bytes()) in listed
    ]
    for path, data in contents.items():
        if path.exists() and path not in earlier and path.read_bytes() != data:
            raise FileExistsError(0, "a file that no release wrote is already there", str(path))
    for path in set(earlier) - set(contents):
        path.unlink(missing_ok=True)
    sums = b"".join(_checksum(path, data) for path, data in contents.items())
    for path, data in {**contents, listing: sums}.items():
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        partial.write_bytes(data)
        partial.replace(path)


def _checksum(path: Path, data: bytes) -> bytes:
    return f"{hashlib.sha256(data).hexdigest()}  {path.name}\n".encode()
