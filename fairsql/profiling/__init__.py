"""Column statistics, keys, inclusion dependencies and inferred joins."""
