import pytest

from bellmark.base import jit


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and not jit.ENABLED:
        pytest.skip("too slow with the JIT off")
