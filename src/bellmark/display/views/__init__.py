"""How each kind of result is shown. A module has `describe` for text, and `panels` for plots."""
