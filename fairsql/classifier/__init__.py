"""A scikit-learn classifier that wrangles its training rows."""
