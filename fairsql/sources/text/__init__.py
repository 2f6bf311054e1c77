"""From the text of a file to typed columns."""
