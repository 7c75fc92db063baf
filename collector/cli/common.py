"""Options and output that the commands share."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from client.errors import Refusal, worded
from collector.cli import flag
from estimator.output.rows import Row, plain, to_csv, to_json

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

FORMAT: dict[str, Any] = {
    "type": click.Choice(["table", "json", "csv"]),
    "default": "table",
    "show_default": True,
    "help": "How to print the rows.",
}
format_option = click.option("--format", "form", **FORMAT)
_CSV: dict[str, Any] = FORMAT | {"default": "csv"}
csv_format_option = click.option("--format", "form", **_CSV)

_Command = TypeVar("_Command", bound=Callable[..., Any])

DB = click.Option(
    ["--db"],
    envvar="TWOCOIN_DB",
    default="twocoin.db",
    show_default=True,
    show_envvar=True,
    metavar="FILE|URL",
    help="A SQLite file, or postgresql://...",
)


def db_option(command: _Command) -> _Command:
    vars(command).setdefault("__click_params__", []).append(DB)
    return command


def named_values(_: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """The callback for NAME=VALUE. No message repeats a value, which may be a true answer."""
    found: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in given):
        if not equals:
            raise click.BadParameter(f"write each as {(option.metavar or '').removesuffix('...')}.")
        if name in found:
            raise click.BadParameter(f"{name!r} is given twice.")
        found[name] = value
    return found


def write_output(name: str, pieces: Iterable[str], suffixes: Sequence[str], *, source: str) -> None:
    """Write a file, or standard output for "-". It replaces only another file of its own kind."""
    path = Path(name)
    if path.is_file() and path.stat().st_size:
        if Path(source).exists() and path.samefile(source):
            raise Refusal(f"{name} is what this command reads. Give the output another name.")
        if path.suffix.lower() not in suffixes:
            raise Refusal(f"{name} exists, and is no {suffixes[0]} file. Choose another name.")
    with click.open_file(name, "wb") as file:
        file.writelines(piece.encode() for piece in pieces)


def say(*messages: str) -> None:
    """Tell the user something, keeping standard output for the rows."""
    for message in messages:
        click.echo("\n".join(map(_printable, worded(message, flag).split("\n"))), err=True)


def warn(warnings: Iterable[str]) -> None:
    say(*(f"Warning: {worded(warning, flag)}" for warning in warnings))


def emit(rows: Sequence[Row], form: str, columns: Sequence[str] = ()) -> None:
    """Print rows. `columns` gives the header where there may be none."""
    if form == "json":
        click.echo(to_json(rows))
    elif form == "csv":
        click.echo(to_csv(rows, columns).encode(), nl=False)
    else:
        click.echo(_table(rows, columns))


def _table(rows: Sequence[Row], columns: Sequence[str]) -> str:
    """Aligned text that is never cut to the terminal's width, as a cut number is a wrong one."""
    from rich.cells import cell_len

    aligned = []
    for name in columns or dict.fromkeys(name for row in rows for name in row):
        values = [plain(row.get(name)) for row in rows]
        if name == "group" and not any(values):
            continue
        cells = [_printable(name), *map(_cell, values)]
        widths = list(map(len if "".join(cells).isascii() else cell_len, cells))
        pad, most = str.ljust if any(isinstance(v, str) for v in values) else str.rjust, max(widths)
        aligned.append([pad(c, len(c) + most - w) for c, w in zip(cells, widths, strict=True)])
    head, *lines = ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)] or [""]
    return "\n".join([click.style(head, bold=True), *lines])


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6f}" if value == 0 or 1e-4 <= abs(value) < 1e9 else f"{value:.2e}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
