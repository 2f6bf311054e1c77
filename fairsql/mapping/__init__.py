"""Matches, joins and interventions as an immutable plan, and a plan as SQL."""
