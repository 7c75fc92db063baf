"""Numbers in, results out: estimates, intervals and regression for randomized response."""

from typing import TYPE_CHECKING

from client.lazy import exports

if TYPE_CHECKING:
    from estimator.analysis.correlation import correlate as correlate
    from estimator.analysis.difference import compare as compare
    from estimator.analysis.difference import compare_counts as compare_counts
    from estimator.analysis.dodging import dodgers as dodgers
    from estimator.analysis.dodging import dodgers_counts as dodgers_counts
    from estimator.analysis.dodging import sensitivity as sensitivity
    from estimator.analysis.dodging import sensitivity_counts as sensitivity_counts
    from estimator.analysis.options import estimate_option_counts as estimate_option_counts
    from estimator.analysis.options import estimate_options as estimate_options
    from estimator.analysis.options import estimate_question as estimate_question
    from estimator.analysis.prevalence import estimate as estimate
    from estimator.analysis.prevalence import estimate_counts as estimate_counts
    from estimator.answers import yes_no as yes_no
    from estimator.design import Design as Design
    from estimator.files import read_table as read_table
    from estimator.planning.sample_size import Comparison as Comparison
    from estimator.planning.sample_size import Detection as Detection
    from estimator.planning.sample_size import Margin as Margin
    from estimator.planning.simulation import simulate as simulate
    from estimator.planning.survey_simulation import simulate_survey as simulate_survey
    from estimator.planning.survey_tuning import tune_survey as tune_survey
    from estimator.planning.tuning import Fieldwork as Fieldwork
    from estimator.planning.tuning import choose_coins as choose_coins
    from estimator.planning.tuning import tune as tune
    from estimator.regression.linear import regress_linear as regress_linear
    from estimator.regression.logistic import regress as regress

_HOMES = {
    "Comparison": "planning.sample_size",
    "Design": "design",
    "Detection": "planning.sample_size",
    "Fieldwork": "planning.tuning",
    "Margin": "planning.sample_size",
    "choose_coins": "planning.tuning",
    "compare": "analysis.difference",
    "compare_counts": "analysis.difference",
    "correlate": "analysis.correlation",
    "dodgers": "analysis.dodging",
    "dodgers_counts": "analysis.dodging",
    "estimate": "analysis.prevalence",
    "estimate_counts": "analysis.prevalence",
    "estimate_option_counts": "analysis.options",
    "estimate_options": "analysis.options",
    "estimate_question": "analysis.options",
    "read_table": "files",
    "regress": "regression.logistic",
    "regress_linear": "regression.linear",
    "sensitivity": "analysis.dodging",
    "sensitivity_counts": "analysis.dodging",
    "simulate": "planning.simulation",
    "simulate_survey": "planning.survey_simulation",
    "tune": "planning.tuning",
    "tune_survey": "planning.survey_tuning",
    "yes_no": "answers",
}

__all__ = list(_HOMES)
__getattr__ = exports(__name__, _HOMES)
