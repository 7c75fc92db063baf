"""The researcher's API and its OpenAPI description."""
