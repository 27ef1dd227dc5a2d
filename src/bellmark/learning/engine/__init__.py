"""The compiled loop, and the state of a run."""
