"""From CSV, Parquet, xlsx and data frames to models and policies."""
