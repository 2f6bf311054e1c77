"""The target, and the source columns that its expressions read."""
