"""The verbs, each a thin path through the stages."""
