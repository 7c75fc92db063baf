"""Results of a survey that twocoin collected, from its counts."""

from estimator.collected.cells import cell_shares, mean_score
from estimator.collected.cross import cross_results
from estimator.collected.results import Results
from estimator.collected.summary import survey_results

__all__ = ["Results", "cell_shares", "cross_results", "mean_score", "survey_results"]
