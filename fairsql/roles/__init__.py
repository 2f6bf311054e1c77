"""Settle what `wrangle` needs before it measures: identifiers, weights, bands and the holdout."""
