"""Labels and predictions that are numbers: their means, their errors, and where a score is cut."""
