"""Signs of life on standard error, once a command has taken two seconds."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

import click

_DELAY_SECONDS = 2.0
_STOP = "twocoin.stop_stopwatch"


def progress(label: str, clock: Callable[[], float] = time.monotonic) -> Callable[[float], None]:
    """Shows the share done, for work that knows it: in place on a terminal."""
    make_way(sys.stderr)
    live = sys.stderr.isatty()
    due, shown = clock() + _DELAY_SECONDS, False

    def show(done: float) -> None:
        nonlocal due, shown
        if (shown and done >= 1) or (done < 1 and clock() >= due):
            due, shown = clock() + (0.2 if live else 5), True
            line = f"{label}: {int(done * 100)}%"
            click.echo(f"\r{line}" if live else line, err=True, nl=done >= 1 or not live)

    return show


@contextmanager
def stopwatch(context: click.Context) -> Iterator[None]:
    """For all other work, a terminal shows the seconds until the command has something to say."""
    start, stopped = time.monotonic(), threading.Event()

    def tick() -> None:
        line = ""
        while not stopped.wait(0.25 if line else _DELAY_SECONDS):
            line = f"Working: {time.monotonic() - start:.0f} s"
            click.echo(f"\r{line}", err=True, nl=False)
        if line:
            click.echo(f"\r{' ' * len(line)}\r", err=True, nl=False)

    def stop() -> None:
        stopped.set()
        thread.join()

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    context.meta[_STOP] = stop
    try:
        yield
    finally:
        stop()


def make_way(stream: TextIO) -> None:
    """Take the stopwatch off the terminal, if that is where this stream is about to write."""
    context = click.get_current_context(silent=True)
    if context and _STOP in context.meta and stream.isatty():
        context.meta[_STOP]()
