"""From a plan to SQL."""
