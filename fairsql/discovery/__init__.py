"""How the tables fit together, and which columns hold the target."""
