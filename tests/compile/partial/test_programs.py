import pytest

from bellmark.compile import jit
from bellmark.models.builders.compiled import CompiledWalk
from benchmarks import programs


@pytest.mark.parametrize("seed", range(24) if jit.ENABLED else range(24, 32))
def test_random_functions_compile_and_build_the_same_model(seed, monkeypatch):
    monkeypatch.setattr(CompiledWalk, "_check", lambda *_: None)  # It would hide a fault.
    assert programs.compare(seed) == (True, None)
