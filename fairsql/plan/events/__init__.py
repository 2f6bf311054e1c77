"""Point-in-time features: aggregates that see only what happened before a cut-off."""
