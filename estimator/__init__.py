"""Numbers in, results out: estimates, intervals and regression for randomized response."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from estimator.analysis.difference import compare as compare
    from estimator.analysis.difference import compare_counts as compare_counts
    from estimator.analysis.dodging import dodgers as dodgers
    from estimator.analysis.dodging import dodgers_counts as dodgers_counts
    from estimator.analysis.dodging import sensitivity as sensitivity
    from estimator.analysis.dodging import sensitivity_counts as sensitivity_counts
    from estimator.analysis.prevalence import estimate as estimate
    from estimator.analysis.prevalence import estimate_counts as estimate_counts
    from estimator.answers import yes_no as yes_no
    from estimator.design import Design as Design
    from estimator.files import read_table as read_table

_HOMES = {
    "Design": "design",
    "compare": "analysis.difference",
    "compare_counts": "analysis.difference",
    "dodgers": "analysis.dodging",
    "dodgers_counts": "analysis.dodging",
    "estimate": "analysis.prevalence",
    "estimate_counts": "analysis.prevalence",
    "read_table": "files",
    "sensitivity": "analysis.dodging",
    "sensitivity_counts": "analysis.dodging",
    "yes_no": "answers",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it runs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
