"""Regression with a noisy answer as the outcome (logistic) or as a predictor (linear)."""
