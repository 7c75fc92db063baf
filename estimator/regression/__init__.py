"""Regression with a protected answer as the outcome, as a predictor, or as both."""

from typing import Literal

View = Literal[
    "coefficients",
    "odds_ratios",
    "likelihood_ratios",
    "joint_tests",
    "predictions",
    "differences",
    "clusters",
]
"""The tables of a fitted model."""

Errors = Literal["observed", "expected", "sandwich"]
"""The kinds of standard error."""

Penalty = Literal["none", "weak"]
"""What a logistic model adds to its log-likelihood."""
