"""Solving, evaluating and grading problems that are played rather than written down."""
