"""``python -m bellmark``."""

from bellmark.cli import main

main()
