"""A survey's results as one HTML file, with plots and a methods paragraph."""

from collector.report.page import html_report

__all__ = ["html_report"]
