"""How much an attribute gives a group away."""
