"""The collector: it stores noisy responses, serves the pages and the API, and keeps the ledger."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
