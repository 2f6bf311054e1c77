"""Databases that are read through Arrow's ADBC drivers."""
