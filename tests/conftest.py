import signal

import pytest

from bellmark.compile import jit


def pytest_configure():
    """A job in the background ignores Ctrl-C, which some tests press."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and not jit.ENABLED:
        pytest.skip("too slow with the JIT off")
