"""Which source to draw from next."""
