"""The rows that each aggregate runs over, and their way to the entities."""
