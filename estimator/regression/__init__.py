"""Regression with a noisy answer as the outcome (logistic) or as a predictor (linear)."""

from typing import Literal

View = Literal["coefficients", "odds_ratios", "likelihood_ratios", "predictions", "clusters"]
"""The tables of a fitted model."""
