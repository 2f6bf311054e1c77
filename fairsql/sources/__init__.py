"""Files, frames and databases as typed tables in an engine."""
