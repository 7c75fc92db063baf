"""A study as files: its noisy reports, their codebook, and a SQLite database of both."""

from collector.export.columns import codebook
from collector.export.database import export_database
from collector.export.lines import export_lines

__all__ = ["codebook", "export_database", "export_lines"]
