"""The three kinds of `Problem`: a table, a simulator and a Gymnasium environment."""
