"""Learners, one to a file: each is its settings and a small update rule."""
