"""Numbers in, results out: estimates, intervals and regression for randomized response."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
