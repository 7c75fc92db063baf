"""The `twocoin` process."""

import atexit
import gc
import io
import os
import sys


def run() -> None:
    """Start-up is most of a command's time, so this spares it two costs that gain nothing here."""
    # NumPy and SciPy each start a pool of spinning threads, which our small matrices cannot use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, and the process's end frees everything anyway.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Redirected output on Windows is in a code page, which lacks most alphabets and the QR code.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    from collector.cli import main

    main(prog_name="twocoin")


if __name__ == "__main__":
    run()
