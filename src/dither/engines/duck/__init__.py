"""Embedded DuckDB, over files and data frames."""
