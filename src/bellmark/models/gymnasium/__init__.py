"""Gymnasium environments as problems, and problems as environments."""
