"""What every layer stands on: compilation, random streams, errors and progress."""
