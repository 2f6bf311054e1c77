"""The shape of `summary.json`: for each verb, from what its stages found to its summary."""
