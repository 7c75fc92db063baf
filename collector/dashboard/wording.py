"""Figures and names as the pages write them."""
