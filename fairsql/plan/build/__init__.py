"""From the discovered schema to a plan."""
