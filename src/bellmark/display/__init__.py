"""Results for people to read: descriptions, plots and reports."""

from bellmark.display import plots as plots  # It loads Matplotlib only when a plot is named.
