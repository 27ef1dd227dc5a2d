"""Transition counts, the empirical model that they give, and planning on it."""
