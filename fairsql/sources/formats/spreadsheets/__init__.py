"""Workbooks: what their cells hold, and what the library that reads them does not tell."""
