"""Shares, differences, correlations and dodging, from counts or from respondents' rows."""
