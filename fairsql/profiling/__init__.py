"""Counts that describe the loaded tables: statistics, keys, overlaps and dependencies."""
