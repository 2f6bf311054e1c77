"""Find the values that a result may not share, by counting the people who have them."""
