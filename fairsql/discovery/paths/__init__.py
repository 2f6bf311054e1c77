"""The ways from one table to another through lookups, and their SQL."""
