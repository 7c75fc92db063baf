"""The one rule for output files: an ending that names a format gets that format, or a refusal."""

from collections.abc import Mapping
from pathlib import Path

from client.errors import Refusal

_FORMATS = frozenset(
    f".{ending}"
    for kind in (
        "csv tsv tab json jsonl ndjson xml yaml yml toml ini sql js css py r do sps",  # Text
        "xlsx xlsm xlsb xls ods numbers",  # Spreadsheets
        "dta sav zsav por sas7bdat xpt rds rda rdata mat jasp omv qsf",  # Statistical packages
        "db sqlite sqlite3 duckdb mdb accdb dbf parquet feather arrow h5 hdf5 pkl npy npz",  # Data
        "html htm pdf docx doc odt rtf pages md rmd qmd tex epub ipynb pptx ppt odp",  # Documents
        "png svg jpg jpeg gif webp tif tiff bmp eps ps emf",  # Pictures
        "zip gz tgz bz2 xz zst 7z rar tar",  # Archives
    )
    for ending in kind.split()
)


def output_format(name: str | Path, offered: Mapping[str, str], chosen: str | None = None) -> str:
    """The format in which to write the file `name`, of those that a command has `offered`.

    `offered` gives each ending's format, with the default first. `chosen` is that of --format.

    >>> offered = {".csv": "csv", ".json": "json"}
    >>> [output_format(name, offered) for name in ("a.JSON", "a.txt", "a.2030-01-31", "-")]
    ['json', 'csv', 'csv', 'csv']
    """
    ending = Path(name).suffix.lower()
    if ending in _FORMATS and ending not in offered:
        *others, last = offered
        choice = f"{', '.join(others)} or {last}" if others else last
        raise Refusal(f"This command cannot write a {ending} file. End the name in {choice}.")
    if chosen and offered.get(ending, chosen) != chosen:
        raise Refusal(f"A {ending} file cannot hold the format {chosen}. Omit --format.")
    return chosen or offered.get(ending) or next(iter(offered.values()))
