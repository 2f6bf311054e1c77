"""What the user asked for: frozen values, validated once."""
