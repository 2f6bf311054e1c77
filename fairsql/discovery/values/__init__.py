"""One type and one spelling for each attribute's values."""
