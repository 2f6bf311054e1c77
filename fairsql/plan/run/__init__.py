"""Run a compiled plan on an engine."""
