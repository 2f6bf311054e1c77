"""Repairs worked out on one attribute's counts: merging, binning, and the test for dilution."""
