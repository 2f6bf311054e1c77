"""The searches for a fairer plan."""
