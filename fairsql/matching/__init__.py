"""Source columns to target attributes, and their values to one spelling."""
