"""The mathematics of publishing from records that a researcher already holds.

Nothing here makes a release: `collector.releases.publish` does, and charges it to a budget.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
