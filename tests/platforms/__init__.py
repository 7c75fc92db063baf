"""Tests that need heavy programs. Only `make platforms` runs them."""
