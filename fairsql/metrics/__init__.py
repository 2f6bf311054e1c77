"""Who is in a table, and how it treats each group."""
