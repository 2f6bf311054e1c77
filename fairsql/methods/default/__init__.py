"""fairsql's own method."""
