"""Researchers' data files: CSV and TSV however they were saved, Excel, Stata and SPSS."""

from estimator.files.header import find_column
from estimator.files.table import read_table

__all__ = ["find_column", "read_table"]
