"""Follow each group through the user's own query."""
