"""Receiving responses: validation, storing, group commit and the rate limit. No web framework."""
