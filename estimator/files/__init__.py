"""Researchers' data files: CSV and TSV however they were saved, Excel, Stata and SPSS."""

from estimator.files.header import find_column
from estimator.files.mailing import read_mailing_list
from estimator.files.table import read_table

__all__ = ["find_column", "read_mailing_list", "read_table"]
