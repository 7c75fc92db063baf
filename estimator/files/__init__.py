"""Researchers' data files: CSV and TSV however they were saved, Excel, Stata and SPSS."""
