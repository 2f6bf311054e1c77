"""An immutable plan of joins and unions, and running it."""
