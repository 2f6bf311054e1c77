"""Identifiers, tables about the same entities, and lookups."""
