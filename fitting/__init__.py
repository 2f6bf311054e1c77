"""Scripts that fit the weights in fairsql/discovery/weights."""
