"""What can be learned of a model from its graph alone."""
