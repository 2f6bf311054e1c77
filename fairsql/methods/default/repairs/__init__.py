"""The ways to make one attribute give less away."""
