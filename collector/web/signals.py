"""Ctrl+C and a closing terminal reach every process. Only the main one acts on them."""

import ctypes
import signal
import sys
import time
from collections.abc import Callable

_CTRL_CLOSE_EVENT = 2
_handlers: list[object] = []  # Windows keeps only their addresses.


def on_terminal_event(action: Callable[[object], None]) -> None:
    """Call `action` when the terminal is closed, and on Windows for Ctrl+C too.

    Python's own handlers cannot wake a waiting thread there.
    """
    if sys.platform == "win32":

        def handle(event: int) -> bool:
            action(event)
            if event >= _CTRL_CLOSE_EVENT:
                time.sleep(60)  # The process is ended when this returns, or after five seconds.
            return True

        _handlers.append(ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(handle))
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_handlers[-1], True)
    else:
        signal.signal(signal.SIGHUP, lambda number, _: action(number))


def is_detached() -> bool:
    """Whether we run under nohup."""
    return sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def ignore_hangup() -> None:
    if sys.platform == "win32":
        on_terminal_event(lambda _: None)
    else:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Unlike a handler, children inherit this.


def ignore_terminal() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ignore_hangup()
