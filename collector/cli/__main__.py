"""The `twocoin` process."""

import atexit
import gc
import os


def run() -> None:
    """Start-up is most of a command's time, so this spares it two costs that gain nothing here."""
    # NumPy and SciPy each start a pool of spinning threads, which our small matrices cannot use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, and the process's end frees everything anyway.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)

    from collector.cli import main

    main(prog_name="twocoin")


if __name__ == "__main__":
    run()
