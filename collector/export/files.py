"""Writing an export that is not text: a database, a labelled file or a replication package."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from client.errors import Refusal, names
from collector.export.database import write_database
from collector.export.labelled import write_excel, write_spss, write_stata
from collector.export.package import write_package
from collector.export.responses import Export
from collector.screening import Busy
from collector.store import Store

WRITERS: dict[str, Callable[[Export, Path], None]] = {
    "xlsx": write_excel,
    "dta": write_stata,
    "sav": write_spss,
    "zip": write_package,
    "sqlite": write_database,
}
ENDINGS = {f".{form}": form for form in WRITERS} | {".db": "sqlite", ".sqlite3": "sqlite"}


def export_file(
    store: Store,
    id: str,
    path: str | Path,
    form: str | None = None,
    *,
    arms: bool = False,
    waves: bool = False,
    busy: Busy | None = None,
) -> None:
    """Write the noisy responses for Excel, Stata, SPSS or SQLite, or as a replication package.

    Parameters
    ----------
    store, id
        The open database, and a survey, experiment or series in it.
    path
        The file to write. It replaces an earlier file with the same ending, but never a database.
    form
        "xlsx", "dta", "sav", "zip" or "sqlite". By default, that of the file's ending.
    arms, waves
        Take all the arms of the survey's experiment, or all the waves of its series.
    busy
        "include" or "exclude" the responses from busy addresses, whatever screening finds.

    Returns
    -------
    None
    """
    path = Path(path)
    named = ENDINGS.get(path.suffix.lower())
    if (form := form or named) not in WRITERS:
        raise Refusal(f"The formats are {names(WRITERS)}. For CSV or JSON, use export_lines.")
    if path.exists() and form == "sqlite":
        raise Refusal(f"{path} exists, and no database is replaced. Choose another name.")
    if path.exists() and form != named:
        raise Refusal(f"{path} exists, and is no .{form} file. Choose another name.")
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    export = Export(store, id, arms=arms, waves=waves, busy=busy)
    with TemporaryDirectory(prefix="twocoin-partial-", dir=path.parent) as folder:
        WRITERS[form](export, partial := Path(folder, "export"))
        partial.replace(path)


def export_database(
    store: Store,
    id: str,
    path: str | Path,
    *,
    arms: bool = False,
    waves: bool = False,
    busy: Busy | None = None,
) -> None:
    """Write the noisy responses and their codebook to a new SQLite file.

    Parameters
    ----------
    store, id, path, arms, waves, busy
        As for `export_file`. The file may have any ending.

    Returns
    -------
    None
    """
    export_file(store, id, path, "sqlite", arms=arms, waves=waves, busy=busy)
