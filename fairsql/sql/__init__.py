"""SQL as sqlglot trees."""
