"""What the verbs return and save."""
