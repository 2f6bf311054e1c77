"""Apply a saved plan to new sources, and compare them with the training data."""
