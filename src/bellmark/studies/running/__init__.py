"""How a study's runs get done: in batches, on any workers, and kept as they finish."""
