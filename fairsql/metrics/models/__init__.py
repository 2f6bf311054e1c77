"""Fit models to a sample, and measure how they treat the groups."""
