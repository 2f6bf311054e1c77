"""What differs between the SQL of the engines."""
