"""The saved format: a zip file of NumPy arrays, and JSON that says how they fit together."""
