"""Solving, evaluating and grading, each with a proven bound on its error."""
