"""From models and results to data frames and files."""
