"""Source columns to target attributes."""
