import gc
import signal

import pytest

from bellmark.compile import jit


def pytest_configure():
    """A job in the background ignores Ctrl-C, which some tests press."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """Compiling makes millions of objects, and each collection would search all that is loaded."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and not jit.ENABLED:
        pytest.skip("too slow with the JIT off")
    if item.get_closest_marker("uncompiled") and jit.ENABLED:
        pytest.skip("runs with the JIT off")
