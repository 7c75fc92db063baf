"""A quicker start for twocoin's own processes."""

import sys
from importlib import import_module
from typing import Any, cast


def preload_sqlite_utils() -> None:
    """Import it without pandas, which it wants only to know a column type that we never use.

    Call this before other threads start: none of them could import pandas meanwhile.
    """
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = cast(Any, None)
        try:
            import_module("sqlite_utils")
        finally:
            del sys.modules["pandas"]
