"""Taking reports: checking one, deciding, group commit and the rate limit. No web framework."""
