"""Rules that every stage shares, and that know no SQL."""
