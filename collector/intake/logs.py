"""Logging errors without anything that a respondent sent."""

import logging
import traceback

logger = logging.getLogger("twocoin")


def log_fault(error: BaseException) -> None:
    """Log where the code failed. An exception's message can quote a request, so it is left out."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Internal error: %s\n%s", type(error).__name__, frames.rstrip())
