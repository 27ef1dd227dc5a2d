"""Built-in problems. Each is written on the public API, and reads as an example of it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
