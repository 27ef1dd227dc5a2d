"""The command line. Commands import their work only when run, so that ``--help`` is quick."""

from bellmark.cli.app import main

__all__ = ["main"]
