"""Results of a survey that twocoin collected, from its counts."""

from typing import TYPE_CHECKING

from client.lazy import exports

if TYPE_CHECKING:
    from estimator.collected.adjusted import sensitivity_results as sensitivity_results
    from estimator.collected.adjusted import weighted_results as weighted_results
    from estimator.collected.cells import cell_shares as cell_shares
    from estimator.collected.cells import mean_score as mean_score
    from estimator.collected.comparison import experiment_results as experiment_results
    from estimator.collected.comparison import group_difference as group_difference
    from estimator.collected.cross import cross_results as cross_results
    from estimator.collected.results import Results as Results
    from estimator.collected.summary import survey_results as survey_results

_HOMES = {
    "Results": "results",
    "cell_shares": "cells",
    "cross_results": "cross",
    "experiment_results": "comparison",
    "group_difference": "comparison",
    "mean_score": "cells",
    "sensitivity_results": "adjusted",
    "survey_results": "summary",
    "weighted_results": "adjusted",
}

__all__ = list(_HOMES)
__getattr__ = exports(__name__, _HOMES)
