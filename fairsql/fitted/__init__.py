"""A plan made ready for new rows: how it is fitted, saved, vetted and applied."""
