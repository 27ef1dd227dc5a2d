"""How each kind of result is shown.

A module has `describe` for text and `panels` for plots. If describing may take long, it also has
a quick `preview`.
"""
