"""The method of "Fairness in Data Wrangling"."""
