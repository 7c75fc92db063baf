"""The researcher's pages, rendered on the server from the same calls as the command line."""

from collector.dashboard.frame import blueprint
from collector.dashboard.signing_in import first_sign_in

__all__ = ["blueprint", "first_sign_in"]
