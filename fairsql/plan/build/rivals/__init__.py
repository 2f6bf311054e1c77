"""Stops for a plan that reads one table where another may be meant, or meant as well."""
