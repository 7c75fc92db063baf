"""Results as tables, plots and words."""
