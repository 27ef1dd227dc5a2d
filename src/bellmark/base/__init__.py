"""What every layer stands on: errors, checks of settings and progress."""
