"""Numbers in, results out."""
