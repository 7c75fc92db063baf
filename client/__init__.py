"""What runs on the respondent's device: the coins, the survey's definition and the respondent."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
