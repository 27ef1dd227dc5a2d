"""`solve`, `evaluate` and `grade` in the user's own labels, and their results."""
