"""Intervals, tests and likelihoods, which know nothing of surveys."""
