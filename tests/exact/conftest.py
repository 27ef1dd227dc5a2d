import pytest

import bellmark as bm


@pytest.fixture(params=["auto", "vi", "gs", "pi", "mpi", "lp"])
def method(request):
    return request.param


@pytest.fixture
def model():
    """Build from ``{state: {action: outcomes}}``. A lone ``(next_state, reward)`` is certain."""

    def build(table, discount=1, start=None):
        def outcomes(state, action):
            listed = table[state][action]
            return [(1, *listed)] if isinstance(listed, tuple) else listed

        start = next(iter(table)) if start is None else start
        return bm.MDP.from_function(
            outcomes, start=start, actions=lambda state: table.get(state, {}), discount=discount
        )

    return build
