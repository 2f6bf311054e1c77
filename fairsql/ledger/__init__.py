"""Rows by group after each step of a plan or of a user's query."""
