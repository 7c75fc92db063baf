"""A study as files: its noisy responses and their codebook, as text or for other programs."""

from collector.export.columns import codebook
from collector.export.files import export_database, export_file
from collector.export.lines import export_lines

__all__ = ["codebook", "export_database", "export_file", "export_lines"]
