"""Problems as Gymnasium environments. Importing this registers the built-in ones."""

from bellmark.export.environments import register_built_in_problems

register_built_in_problems()
