"""A plan of joins and unions, as plain data. The subpackages build, compile and run it."""
