"""What an audit finds in a traced query, and which goals that misses."""
