"""The collector: it stores noisy reports, serves the pages and the API, and keeps the ledger."""

from typing import TYPE_CHECKING

from client.lazy import exports

if TYPE_CHECKING:
    from collector.app import create_app
    from collector.store import Store

__all__ = ["Store", "create_app"]

__getattr__ = exports(__name__, {"Store": "store", "create_app": "app"})
