"""The search for a fairer plan."""
