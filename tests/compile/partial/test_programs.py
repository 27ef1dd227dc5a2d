import pytest

from bellmark.compile import jit
from bellmark.models.builders.compiled import CompiledWalk
from benchmarks import programs, styles


@pytest.mark.parametrize("seed", range(24) if jit.ENABLED else range(24, 32))
def test_random_functions_compile_and_build_the_same_model(seed, monkeypatch):
    monkeypatch.setattr(CompiledWalk, "_check", lambda *_: None)  # It would hide a fault.
    assert programs.compare(seed) == (True, None)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("build", "size"),
    [
        (styles.card_game, {"top": 4, "target": 9}),
        (styles.queue_network, {"cap": 2}),
        (styles.fishery, {"capacity": 0.5}),
        (styles.schedule, {"n": 4}),
        (styles.hospital, {"beds": 3, "waiting": 3}),
        (styles.warehouse_robot, {"size": 5}),
        (styles.airline, {"seats": (1, 2, 1), "days": 3}),
    ],
)
def test_models_in_many_styles_compile_and_are_the_same(build, size):
    compiled, plain = (programs.contents(build(**size, compiled=way)) for way in (True, False))
    assert compiled == plain
