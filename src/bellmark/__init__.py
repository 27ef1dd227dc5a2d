"""Solve finite decision problems exactly, learn them by trial and error, and measure the gap."""

import lazy_loader

from bellmark.base.forking import guard_forks as _guard_forks

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_guard_forks()
