"""How each kind of result is shown. A module has `describe` for its text and `panels` for plots.

`bellmark.display.plots` loads Matplotlib only when a plot is named, so text alone is quick.
"""
