"""Bias metrics as SQL, and the objective."""
